// Answering with several labels: a key switches one on or off, and Enter confirms those that are on.

import { ask, fill, h, number, percent } from "./dom.js";
import { className, describedClass, earlierAnswer, labelsView } from "./items.js";
import { KEYS, PAUSE_MS, commonest, digitOf, keyed, pressKey } from "./keys.js";
import { picker, waysOut } from "./picker.js";
import { classes, present, session } from "./session.js";
import { noteSuggested } from "./suggested.js";

const MOST_CHIPS = 50;
const byName = (a, b) => a.localeCompare(b);

// The server would find these only once the whole set is confirmed, or would misread them.
function objection(name) {
  if (name.includes(";")) return "No label can contain “;”. Type one label at a time.";
  const parts = name.toLowerCase().split(/\s*[,|]\s*/);
  const isKnown = (part) => classes().some((known) => known.toLowerCase() === part);
  if (parts.length > 1 && parts.every(isKnown)) return "Those are several labels. Type one at a time.";
  return /^(\(none\)|none|no labels?|-)\.?$/i.test(name) && "If no label applies, clear this box and confirm with nothing switched on.";
}

// A card keeps its draft, so it comes back from an undo as it was left. `typed` has the labels that may not exist yet.
// Once an item is on show, only the person switches its labels: a suggestion that comes later is shown, but stays off.
function draftOf(card) {
  const earlier = earlierAnswer(card)?.label;
  const draft = (card.draft ??= { on: [earlier ?? [], card.chosen ?? []].flat(), typed: [], chances: [] });
  if (earlier || card.chosen) noteSuggested(card);
  if (card.chosen && !draft.chances.length) draft.chances = card.suggestions;
  return draft;
}

export function togglePad(give, root) {
  const search = picker(switchOn, { noun: "label", objection });
  const [choices, chips] = [h(".choices"), h(".chips")];
  const confirmButton = h("button.confirm", { type: "button", onclick: confirm, "aria-keyshortcuts": "Enter", "aria-live": "polite" });
  const element = h(".toggles", { tabindex: -1, role: "group", "aria-label": "Labels" }, search.element, choices, chips, confirmButton);
  let card, draft, drawn;
  let on = []; // the labels that the screen shows as switched on, which are what Enter stores
  let options = [];
  let namesAt; // the revision at which their names were read
  let readyAt = 0;

  function show(next, isSame) {
    card = next;
    for (const part of [choices, chips, confirmButton]) part.hidden = !card;
    if (!card) return;
    const before = on;
    draft = draftOf(card);
    on = present(draft.on, draft.typed);
    if (!isSame || on.join(";") !== before.join(";")) readyAt = performance.now() + PAUSE_MS;
    if (!isSame) options = keyed(foremost);
    // On a small screen the button stays in sight while the item has scrolled away, and nobody should confirm unseen.
    if (!isSame && root) scrollTo(0, 0);
    // Enter must not press a button that was clicked for the last item.
    if (!isSame && document.activeElement.matches(".controls button")) takeFocus();
    draw();
  }

  function foremost() {
    const unasked = earlierAnswer(card)?.unasked.slice(0, 4) ?? [];
    return present([...on, ...unasked, ...draft.chances.map(([name]) => name), ...commonest()], draft.typed).slice(0, Math.max(on.length, 9));
  }

  // Keys never move under the person's fingers: while an item is on show, its switches are only added to.
  function addOption(name) {
    if (options.some((option) => option.name === name)) return;
    const free = KEYS.filter((key) => !options.some((option) => option.key === key));
    const own = keyed(() => []).find((option) => option.name === name)?.key ?? name;
    options.push({ key: free.includes(own) ? own : free[0], name });
  }

  function draw() {
    const all = classes();
    const unkeyed = () => all.filter((name) => !options.some((option) => option.name === name));
    const isListed = unkeyed().length <= MOST_CHIPS;
    if (all.length <= KEYS.length) all.forEach(addOption);
    present([...on, ...draft.typed, ...(card.chosen ?? [])], draft.typed).filter((name) => !isListed || !all.includes(name)).forEach(addOption);
    const rest = unkeyed();
    const look = JSON.stringify([options, draft.chances, rest, session.state.descriptions]);
    if (look !== drawn) {
      if (document.activeElement.matches(".toggle")) takeFocus();
      const hint = !options.length && h("p.hint", {}, "There are no labels yet. Type each one that applies, and press Enter.");
      fill(choices, hint, options.map((option) => toggle("choice", option))).classList.toggle("many", all.length > KEYS.length);
      fill(chips, isListed ? rest.sort(byName).map((name) => toggle("chip", { name })) : h("p.hint", {}, `Type to find any of the other ${number(rest.length)} labels.`));
    }
    [drawn, namesAt] = [look, session.state.revision];
    for (const one of element.querySelectorAll(".toggle")) one.setAttribute("aria-pressed", on.includes(one.value));
    // The button is a live region, and a click is lost if its content changes under the pointer.
    if (confirmButton.value === JSON.stringify(on)) return;
    confirmButton.value = JSON.stringify(on);
    fill(confirmButton, h("strong", {}, "Confirm"), labelsView(on), h("kbd", { "aria-hidden": true }, "Enter"));
  }

  function toggle(kind, { key, name }) {
    const chance = new Map(draft.chances).get(name) ?? 0;
    const onclick = (event) => (flip(name), event.detail && takeFocus());
    return h(
      `button.toggle.${kind}`,
      { type: "button", value: name, onclick, style: { "--fill": percent(chance) }, "aria-keyshortcuts": key },
      key && h("kbd", { "aria-hidden": true }, key),
      kind === "chip" ? className(name) : describedClass(name),
      chance >= 0.005 && h("small", {}, percent(chance)),
    );
  }

  function set(names) {
    draft.on = on = names;
    readyAt = 0;
    draw();
  }

  const flip = (name) => set(on.includes(name) ? on.filter((other) => other !== name) : [...on, name]);
  const takeFocus = () => element.focus({ preventScroll: true });

  // Typing never switches a label off, since the person may not have noticed that it was on.
  function switchOn(typed) {
    takeFocus();
    if (!card) return;
    const name = draft.typed.find((known) => known.toLowerCase() === typed.toLowerCase()) ?? typed;
    if (!classes().includes(name)) draft.typed.push(name);
    set([...new Set([...on, name])]);
  }

  function confirm() {
    if (search.input.value.trim()) return search.input.focus();
    if (!card || performance.now() < readyAt) return;
    set(on);
    give([...on].sort(byName), namesAt);
  }

  function moveFor(event) {
    if (event.key === "Enter") return event.target.matches("a, button:not(.confirm)") ? undefined : confirm;
    const option = card && options.find(({ key }) => key === digitOf(event));
    return option ? () => (flip(option.name), takeFocus(), () => (flip(option.name), () => flip(option.name))) : undefined;
  }

  search.input.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && event.defaultPrevented) takeFocus();
    // An Enter that the box has used for a label does not confirm as well.
    if (event.key !== "Enter" || event.defaultPrevented || event.repeat || event.isComposing || search.input.value.trim()) return;
    event.preventDefault();
    event.stopPropagation();
    takeFocus();
    confirm();
  });
  return { parts: element, input: search.input, clear: search.clear, show, moveFor, offered: () => options.map(({ name }) => name) };
}

// Resolves as `askForClass` does, with a list for the name. `also` has labels to offer that may not be stored yet.
export async function askForLabels(title, preview, { withoutClass = "Not usable", start = [], also = [] } = {}) {
  const listeners = new AbortController();
  const on = (target, type, listener) => target.addEventListener(type, listener, { signal: listeners.signal });
  const chosen = await ask(title, (finish, dialog) => {
    const pad = togglePad((name, namesAt) => finish({ name, namesAt }));
    const card = { draft: { on: start, typed: [...new Set(also)].filter((name) => !classes().includes(name)), chances: [] } };
    pad.show(card, false);
    pad.parts.autofocus = true;
    on(session.changes, "state", () => pad.show(card, true));
    on(session.changes, "renamed", () => pad.show(card, false));
    on(dialog, "keydown", (event) => pressKey(event, pad));
    return [preview, pad.parts, waysOut(finish, withoutClass)];
  });
  listeners.abort();
  return chosen;
}
