// A box that finds a class by any part of its name, or makes a new one. In regression it takes a number.

import { ask, button, fill, h } from "./dom.js";
import { className } from "./items.js";
import { classOnceCalled, classes, isNumeric, session } from "./session.js";

const SHOWN = 8;
const fold = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replace(/[\s_-]+/g, " ").trim();
// The number is shown as it was understood before it is taken. A comma before exactly three digits marks thousands.
const asNumber = (typed) => String(Number(typed.replace(/(?<=[1-9]\d*),(?=\d{3}$)/, "").replace(",", ".")));
let made = 0;

function optionsFor(typed, listAll) {
  if (isNumeric()) return /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(typed.trim()) ? [{ name: asNumber(typed) }] : [];
  const wanted = fold(typed);
  const rank = (name) => (name === typed.trim() ? 0 : fold(name) === wanted ? 1 : fold(name).startsWith(wanted) ? 2 : 3);
  const matches = wanted || listAll ? classes().filter((name) => wanted.split(" ").every((word) => fold(name).includes(word))) : [];
  const options = matches.sort((a, b) => rank(a) - rank(b)).slice(0, wanted ? SHOWN : Infinity).map((name) => ({ name }));
  const exists = classes().some((name) => name.toLowerCase() === typed.trim().toLowerCase());
  const renamed = !exists && classOnceCalled(typed.trim());
  if (renamed) return [{ name: renamed, was: typed.trim() }, ...options.filter(({ name }) => name !== renamed)];
  return typed.trim() && !exists ? [...options, { name: typed.trim(), isNew: true }] : options;
}

// `objection` gives the reason why a name cannot be a new class, if there is one.
export function picker(choose, { listAll = false, noun = "class", objection = () => null } = {}) {
  const id = `classes-${made++}`;
  const list = h("ul.options", { id, role: "listbox", "aria-label": "Classes" });
  const input = h("input", {
    role: "combobox",
    placeholder: isNumeric() ? "Type a number" : `Type to find a ${noun} or make one`,
    inputmode: isNumeric() && "decimal",
    dir: "auto",
    maxlength: 200,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    "aria-label": isNumeric() ? "Number" : "Class",
    "aria-controls": id,
    "aria-autocomplete": "list",
    oninput: () => show(0),
    onkeydown,
  });
  const refusal = h("p.refusal", { role: "alert" });
  let options = [];
  let active = 0;
  let namesAt; // the revision at which the options were read

  function show(index) {
    const why = objection(input.value.trim());
    options = optionsFor(input.value, listAll).filter(({ isNew }) => !(isNew && why));
    namesAt = session.state.revision;
    active = options.length ? (index + options.length) % options.length : 0;
    const row = ({ name, isNew, was }, place) =>
      h(
        "li",
        { id: `${id}-${place}`, role: "option", "aria-selected": String(place === active), onclick: () => take(name) },
        isNew ? [`New ${noun}: `, h("bdi.new", {}, name)] : className(name),
        was && h("small.hint", { dir: "auto" }, ` was “${was}”`),
      );
    fill(list, options.map(row)).hidden = !options.length;
    fill(refusal, why).hidden = !why || options.length > 0;
    input.setAttribute("aria-expanded", options.length > 0);
    input.setAttribute("aria-activedescendant", options.length ? `${id}-${active}` : "");
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  function take(name) {
    const readAt = namesAt;
    input.value = "";
    show(0);
    input.blur();
    if (name) choose(name, readAt);
  }

  function onkeydown(event) {
    if (event.isComposing) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") show(active + (event.key === "ArrowUp" ? -1 : 1));
    else if (event.key === "Enter" && options.length) take(options[active].name);
    else if (event.key === "Escape" && !listAll) take(null);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  show(0);
  return { element: h(".picker", {}, input, list, refusal), input };
}

// Resolves to { name, namesAt }, with a null name for the `withoutClass` button, or to undefined if the person cancels.
export const askForClass = (title, preview, { withoutClass = "Not usable" } = {}) =>
  ask(title, (finish) => {
    const { element, input } = picker((name, namesAt) => finish({ name, namesAt }), { listAll: true });
    input.autofocus = true;
    return [preview, element, waysOut(finish, withoutClass)];
  });

export const waysOut = (finish, withoutClass) =>
  h(".row.end", {}, withoutClass && button(withoutClass, () => finish({ name: null })), button("Cancel", () => finish()));
