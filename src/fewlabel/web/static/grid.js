// Many items that the model puts in one class: fix the odd ones, and confirm the rest at a stroke.

import { post } from "./api.js";
import { control } from "./controls.js";
import { button, empty, fill, h, load, plural } from "./dom.js";
import { isSameAnswer, itemView, labelsView } from "./items.js";
import { act, classOnceCalled, classes, session } from "./session.js";

export function gridView(root, { query, on }) {
  const holder = `${session.holder}-grid`;
  const { grid: rules, pause } = control();
  if (classes().length < rules.fewestClasses) return void fill(root, empty("Too early for the grid", rules.tooEarly));
  const body = h("");
  const names = classes().sort((a, b) => a.localeCompare(b));
  const select = h("select", { id: "grid-class", onchange: show }, [...names, ...rules.others].map((name) => h("option", { value: name }, name)));
  select.value = [query.get("class"), classOnceCalled(query.get("class") ?? "")].find((name) => [...names, ...rules.others].includes(name)) ?? names[0];
  let isWaiting = false; // After a change of classes, the model takes a moment to learn again.
  let confirm = () => {};
  fill(root, h(".row.heading", {}, h("label", { for: "grid-class" }, "Items that the model takes for"), select), body);

  function show() {
    const name = select.value;
    confirm = () => {};
    isWaiting = false;
    history.replaceState(null, "", `#grid?${new URLSearchParams({ class: name })}`);
    load(body, async () => {
      const found = await post("grid", { name, holder }).catch((error) => {
        isWaiting = true;
        throw error;
      });
      const cards = found.filter((card) => rules.label(card, name));
      const readyAt = performance.now() + pause;
      if (!cards.length) return empty("None just now", "The model puts no unanswered item in this class.");
      const labels = new Map(cards.map((card) => [card.id, rules.label(card, name)]));
      const confirmButton = button("", () => confirm(), { kind: "primary" });
      const count = () => fill(confirmButton, `Confirm ${plural(labels.size, control().answerNoun)}`, h("kbd", { "aria-hidden": true }, "Ctrl+Enter"));
      confirm = async () => {
        if (!labels.size || name !== select.value || performance.now() < readyAt) return;
        confirm = () => {};
        const fields = { kind: "label", ids: [...labels.keys()], labels: [...labels.values()], how: "grid", seen: cards[0].seen, names_at: cards[0].seen, suggested: true };
        await act(fields, { says: `Labelled ${plural(labels.size, "item")}.` });
        show();
      };
      count();
      return [
        h("p.hint", {}, rules.hint),
        h("ul.tiles.compact", {}, cards.map((card) => cell(card, labels, count))),
        h(".row.end.sticky", {}, confirmButton),
      ];
    });
  }

  on(document, "keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || document.querySelector("dialog").open) return;
    event.preventDefault();
    if (!event.repeat) confirm();
  });
  // A page of labels must not mix the names from before and after a rename, so it starts again.
  on(session.changes, "renamed", () => (document.querySelector("dialog").close(), dispatchEvent(new Event("hashchange"))));
  on(session.changes, "tick", () => isWaiting && show());
  for (const change of ["undone", "first model"]) on(session.changes, change, show);
  show();
  return () => post("next", { holder, count: 0 }, true).catch(() => {});
}

function cell(card, labels, count) {
  const { ask, questions, grid: rules } = control();
  const guess = labels.get(card.id);
  const mark = h(".mark", {}, rules.showsGuess && labelsView(guess));
  const element = h("button.tile", { type: "button", "data-id": card.id, onclick: correct }, itemView(card, true), mark);

  async function correct() {
    const options = { withoutClass: "Leave it out", start: labels.get(card.id) ?? guess, also: [...labels.values()].flat() };
    const label = (await ask(questions.grid, h(".tile", {}, itemView(card, true)), options))?.name;
    if (label === undefined) return;
    if (label === null) labels.delete(card.id);
    else labels.set(card.id, label);
    const isChanged = label === null || !isSameAnswer(label, guess);
    element.classList.toggle("changed", isChanged);
    fill(mark, label === null ? "Left out" : (isChanged || rules.showsGuess) && labelsView(label));
    count();
  }

  return h("li", {}, element);
}
