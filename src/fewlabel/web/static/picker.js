// A box that finds a class by any part of its name, or makes a new one.

import { ask, button, fill, h } from "./dom.js";
import { className, describedClass } from "./items.js";
import { keyed } from "./keys.js";
import { numberBox } from "./numbers.js";
import { classOnceCalled, classes, isNumeric, session } from "./session.js";

const SHOWN = 8;
const UNCLEAR = "No class has just that name. Choose one with ↓ or Tab, or make it with ↑, and press Enter.";
const fold = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replace(/[\s_-]+/g, " ").trim();
let made = 0;

// Whether a letter is added, lost, changed or swapped with the next, or only the spaces differ.
function isOneSlip(...names) {
  let [one, other] = names.map((name) => name.replaceAll(" ", ""));
  if (Math.min(one.length, other.length) < 3) return false;
  while (one && one[0] === other[0]) [one, other] = [one.slice(1), other.slice(1)];
  while (one && one.at(-1) === other.at(-1)) [one, other] = [one.slice(0, -1), other.slice(0, -1)];
  return !/\d/.test(one + other) && (Math.max(one.length, other.length) < 2 || (one.length === 2 && one[1] + one[0] === other));
}

// Enter takes the option that `isMeant` without a further key. A class that only has the words in its name never is.
function optionsFor(typed, listAll, current) {
  const wanted = fold(typed);
  if (!typed) return listAll ? classes().map((name) => ({ name, isMeant: name === current })) : [];
  const rank = (name) => (name === typed ? 0 : fold(name) === wanted ? 1 : fold(name).startsWith(wanted) ? 2 : 3);
  const matches = classes().filter((name) => wanted.split(" ").every((word) => fold(name).includes(word)) || isOneSlip(wanted, fold(name)));
  const options = matches.sort((a, b) => rank(a) - rank(b)).slice(0, SHOWN).map((name) => ({ name, isMeant: rank(name) < 2 }));
  const exists = classes().some((name) => name.toLowerCase() === typed.toLowerCase());
  const renamed = !exists && classOnceCalled(typed);
  if (renamed) return [{ name: renamed, was: typed, isMeant: true }, ...options.filter(({ name }) => name !== renamed)];
  // A digit that is a class's key means that class, as it does outside the box.
  const ofKey = !exists && keyed(() => []).find(({ key }) => key === typed && !classes().some((name) => /^\d/.test(name)));
  if (ofKey) return [{ name: ofKey.name, isMeant: true }, { name: typed, isNew: true }];
  return exists ? options : [...options, { name: typed, isNew: true, isMeant: !options.length }];
}

// `objection` gives the reason why a name cannot be a new class, if there is one.
export function picker(choose, { listAll = false, noun = "class", objection = () => null, current } = {}) {
  if (isNumeric()) return numberBox(choose, current);
  const id = `classes-${made++}`;
  const list = h("ul", { id, role: "listbox", "aria-label": "Classes" });
  const input = h("input", {
    role: "combobox",
    placeholder: `Type to find a ${noun} or make one`,
    dir: "auto",
    maxlength: 200,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    "aria-label": "Class",
    "aria-controls": id,
    "aria-autocomplete": "list",
    oninput: () => show(),
    onkeydown,
  });
  const [refusal, advice] = [h("p.refusal", { role: "alert" }), h("p.hint", { role: "alert" })];
  const popup = h(".options", {}, advice, list);
  let options = [];
  let active = -1;
  let namesAt; // the revision at which the options were read

  function show(step = 0) {
    const why = objection(input.value.trim());
    options = optionsFor(input.value.trim(), listAll, current).filter(({ isNew }) => !(isNew && why));
    namesAt = session.state.revision;
    active = step && options.length ? (Math.max(active, step > 0 ? -1 : 0) + step + options.length) % options.length : options.findIndex(({ isMeant }) => isMeant);
    const row = ({ name, isNew, was }, place) =>
      h(
        "li",
        { id: `${id}-${place}`, role: "option", "aria-selected": String(place === active), onclick: () => take(name) },
        isNew ? [`New ${noun}: `, h("bdi.new", {}, name)] : was ? className(name) : describedClass(name),
        was && h("small.hint", { dir: "auto" }, ` was “${was}”`),
      );
    fill(list, options.map(row));
    [popup.hidden, advice.hidden] = [!options.length, true];
    fill(refusal, why).hidden = !why || options.length > 0;
    input.setAttribute("aria-expanded", options.length > 0);
    input.setAttribute("aria-activedescendant", active < 0 ? "" : `${id}-${active}`);
    if (step) list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  function take(name) {
    const readAt = namesAt;
    input.value = "";
    show();
    input.blur();
    if (name) choose(name, readAt);
  }

  function onkeydown(event) {
    if (event.isComposing) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") show(event.key === "ArrowUp" ? -1 : 1);
    else if (event.key === "Enter" && active >= 0) take(options[active].name);
    else if (event.key === "Enter" && options.length) fill(advice, input.value.trim() ? UNCLEAR : "Choose one with ↓, or type its name.").hidden = false;
    // A Tab that left the box would put a class's button under the next Enter.
    else if (event.key === "Tab" && !event.shiftKey && input.value.trim()) (input.value = options[Math.max(active, 0)]?.name ?? input.value), show();
    else if (event.key === "Escape" && !listAll) take(null);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  show();
  return { element: h(".picker", {}, input, popup, refusal), input, clear: () => ((input.value = ""), show()) };
}

// Resolves to { name, namesAt }, with a null name for the `withoutClass` button, or to undefined if the person cancels.
export const askForClass = (title, preview, { withoutClass = "Not usable", start } = {}) =>
  ask(title, (finish) => {
    const { element, input } = picker((name, namesAt) => finish({ name, namesAt }), { listAll: true, current: start });
    input.autofocus = true;
    return [preview, element, waysOut(finish, withoutClass)];
  });

export const waysOut = (finish, withoutClass) =>
  h(".row.end", {}, withoutClass && button(withoutClass, () => finish({ name: null })), button("Cancel", () => finish()));
