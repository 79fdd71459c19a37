// Many items that the model puts in one class: fix the odd ones, and confirm the rest at a stroke.

import { previewOf } from "./answers.js";
import { post } from "./api.js";
import { control } from "./controls.js";
import { button, empty, fill, h, isAsking, load, options, plural, toast } from "./dom.js";
import { briefView, inWords, isSameAnswer, labelsView } from "./items.js";
import { follow, noteCards, personsAnswerOf } from "./known.js";
import { holderFor, release } from "./queue.js";
import { announce, classOnceCalled, classes, present, session, tabMemory } from "./session.js";
import { forget, perform } from "./undo.js";

const UNSEEN_MS = 400; // Nobody has looked through a page in this time.
// The corrections that are not confirmed yet, as { id, page, label, typed }. A label of null leaves the item out in this tab.
const memory = tabMemory("corrections", []);
let returning = null; // the page to show again, after an undo or a change of the classes, as { page, ids }

function correct(id, correction) {
  memory.write([...memory.read().filter((one) => one.id !== id), ...(correction ? [correction] : [])]);
  announce("corrections");
}

// A correction has today's names, and leaves its item out if its one class is gone.
function correctionOf(id) {
  const found = memory.read().find((one) => one.id === id);
  if (!found || found.label === null) return found;
  const names = present([found.label].flat(), found.typed);
  return Array.isArray(found.label) ? { ...found, label: names } : names.length ? { ...found, label: names[0] } : { ...found, label: null };
}

export function gridView(root, { query, on }) {
  const [holder, rules] = [holderFor("grid"), control().grid];
  if (classes().length < rules.fewestClasses) {
    on(session.changes, "state", () => classes().length >= rules.fewestClasses && announce("restart"));
    return void fill(root, empty("Too early for the grid", rules.tooEarly));
  }
  const names = [...classes().sort((a, b) => a.localeCompare(b)), ...rules.others];
  const listed = (name) => [name, classOnceCalled(name ?? "")].find((one) => names.includes(one));
  const wanted = listed(query.get("class"));
  const [body, select] = [h(""), h("select", { id: "grid-class", onchange: show }, options(names.map((name) => [name, name]), wanted))];
  let page = null; // what is on show, with functions to redraw and to confirm it
  let isWaiting = false; // After a change of classes, the model takes a moment to learn again.
  let emptyAt; // the model that had no item for this class, if that is what is on show
  fill(root, h(".row.heading", {}, h("label", { for: "grid-class" }, "Items that the model takes for"), select), body);

  function show() {
    const again = returning && listed(returning.page);
    const only = again ? returning.ids : undefined;
    if (again) select.value = again;
    const [name, corrections] = [select.value, memory.read()];
    const keep = [...(only ?? []), ...corrections.filter((one) => one.label !== null && present([one.page])[0] === name).map(({ id }) => id)];
    const without = corrections.filter(({ id, label }) => label === null && !keep.includes(id)).map(({ id }) => id);
    [page, isWaiting, emptyAt] = [null, false, undefined];
    forget((step) => step.view === "grid" && !step.fields && step.page !== name); // Those corrections are out of sight.
    history.replaceState(null, "", `#grid?${new URLSearchParams({ class: name })}`);
    const turn = load(fill(body), async () => {
      const { trained } = session.state;
      const found = await post("grid", { name, holder, keep, without }).catch((error) => {
        isWaiting = true;
        throw error;
      });
      if (body.turn !== turn || !root.isConnected) return void (root.isConnected || session.view === "grid" || release(holder));
      returning = null;
      const all = noteCards(found).filter((card) => rules.label(card, name));
      // A page that the person has looked through gets no further items.
      const cards = all.some(({ id }) => only?.includes(id)) ? all.filter(({ id }) => only.includes(id)) : all;
      if (!cards.length) emptyAt = trained;
      if (!cards.length) return empty("None just now", "The model puts no item in this class that is unanswered, and neither left out nor with someone else.");
      scrollTo(0, 0);
      return (page = gridPage(name, cards)).parts;
    }).turn;
  }

  on(document, "keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || isAsking()) return;
    event.preventDefault();
    page?.confirm();
  });
  // A page of labels must not mix the names from before and after a rename, so it starts again.
  on(session.changes, "renamed", () => {
    if (page) toast("The classes have changed. Look through this page again before you confirm it.");
    returning ??= page && { page: select.value, ids: page.ids };
    announce("restart");
  });
  on(session.changes, "tick", () => (isWaiting || ![undefined, session.state.trained].includes(emptyAt)) && show());
  for (const change of ["corrections", "answers"]) on(session.changes, change, () => page?.draw());
  for (const change of ["grid saved", "undone"]) on(session.changes, change, () => page || show());
  on(session.changes, "grid sent", () => ((page = null), (body.turn = null), fill(body, h("p.hint", {}, "Saving. The next items come once the server has these."))));
  on(window, "pagehide", () => release(holder));
  show();
  return () => release(holder);
}

function gridPage(name, cards) {
  const { grid: rules, answerNoun } = control();
  const [readyAt, confirmButton] = [performance.now() + UNSEEN_MS, button("", confirm, { kind: "primary" })];
  const labelOf = (card) => (correctionOf(card.id) ?? { label: rules.label(card, name) }).label;
  const chosen = () => cards.filter((card) => labelOf(card) !== null && !personsAnswerOf(card.id));
  const cells = cards.map((card) => cell(card, name, labelOf, () => cards.flatMap((one) => labelOf(one) ?? [])));

  function draw() {
    for (const one of cells) one.draw();
    const text = `Confirm ${plural(chosen().length, answerNoun)}`;
    if (confirmButton.firstChild?.textContent !== text) fill(confirmButton, text, h("kbd", { "aria-hidden": true }, "Ctrl+Enter"));
  }

  function confirm() {
    const some = chosen();
    if (!some.length || performance.now() < readyAt) return;
    const [ids, corrections] = [some.map(({ id }) => id), some.map(({ id }) => correctionOf(id)).filter(Boolean)];
    const fields = { kind: "label", ids, labels: some.map(labelOf), how: "grid", seen: cards[0].seen, names_at: session.state.revision, suggested: true };
    const apply = (step) => {
      returning = null;
      forget((other) => other.view === "grid" && !other.fields);
      announce("grid sent");
      for (const { id } of corrections) correct(id, null);
      step.saved.then((outcome) => outcome && announce("grid saved"));
    };
    const takeBack = ({ isRefused }) => {
      returning = { page: name, ids: cards.map(({ id }) => id) };
      announce("grid sent");
      for (const one of corrections) correct(one.id, one);
      if (isRefused) announce("undone");
    };
    perform({ about: `${plural(ids.length, answerNoun)} on the page for “${name}”`, fields, apply, takeBack, reports: true });
  }

  draw();
  const parts = [h("p.hint", {}, rules.hint), h("ul.tiles.compact", {}, cells.map(({ element }) => element)), h(".row.end.sticky", {}, confirmButton)];
  return { parts, draw, confirm, ids: cards.map(({ id }) => id) };
}

function cell(card, name, labelOf, allLabels) {
  const { ask, questions, grid: rules } = control();
  const mark = h(".mark");
  const tile = h("button.tile", { type: "button", "data-id": card.id, onclick }, briefView(card), mark);

  function draw() {
    const [label, answer] = [labelOf(card), personsAnswerOf(card.id)];
    const isChanged = label === null || !isSameAnswer(label, rules.label(card, name));
    const look = JSON.stringify([label, answer]);
    if (look === mark.look) return;
    [mark.look, tile.disabled] = [look, Boolean(answer)];
    tile.classList.toggle("changed", isChanged);
    fill(mark, answer ? [`${answer.who} has answered: `, labelsView(answer.label)] : label === null ? "Left out" : (isChanged || rules.showsGuess) && labelsView(label));
  }

  async function onclick() {
    const before = correctionOf(card.id);
    const label = (await ask(questions.grid, previewOf(card), { withoutClass: "Leave it out", start: labelOf(card) ?? rules.label(card, name), also: allLabels() }))?.name;
    if (label === undefined || isSameAnswer(label, labelOf(card))) return;
    const about = label === null ? `leaving out item ${card.id}` : `the correction of item ${card.id} to ${inWords(label)}`;
    const typed = [label ?? []].flat().filter((one) => !classes().includes(one));
    perform({ about, page: name, apply: () => correct(card.id, { id: card.id, page: name, label, typed }), takeBack: () => correct(card.id, before) });
  }

  return { element: follow(h("li", {}, tile), card.id, draw), draw };
}
