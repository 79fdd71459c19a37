// Giving an answer, and the tiles through which any item can be answered again.

import { control } from "./controls.js";
import { button, fill, h, quoted } from "./dom.js";
import { briefView, inWords, isSameAnswer, itemView, labelsView, readInFull } from "./items.js";
import { answerOf, follow, noteCards, personsAnswerOf } from "./known.js";
import { session } from "./session.js";
import { wasSuggested } from "./suggested.js";
import { perform } from "./undo.js";

// A label of null means "not usable". `suggested` says whether the caller had a suggestion on show, and `namesAt` at
// which revision the class's name was read, since someone may have renamed it. The rest is as for any step.
export function answer(card, label, { how, suggested, namesAt = session.state.revision, copies, was, ...step }) {
  const context = { ids: [card.id], how, seen: card.seen, suggested: suggested || wasSuggested(card), names_at: namesAt, was };
  const fields = label === null ? { kind: "unusable", ...context } : { kind: "label", labels: [label], copies, ...context };
  return perform({ about: `${inWords(label)} for item ${card.id}`, fields, ...step });
}

export const likeLink = (card) =>
  session.state.has_features && !card.blind && h("a.quiet", { href: `#search?${new URLSearchParams({ like: card.id })}` }, "More like this");

// Why an item's earlier answer may lack a label, if it may.
export function whyIncomplete({ unasked, chose_one: choseOne } = {}) {
  if (!unasked) return null;
  const more = unasked.length > 6 ? ` and ${unasked.length - 6} more` : "";
  const news = unasked.length ? `New since this answer: ${quoted(unasked.slice(0, 6))}${more}.` : "";
  return choseOne ? `Only one label could be given then. ${news}` : news;
}

export const previewOf = (card) => h(".whole", { tabindex: 0 }, itemView(card));

// An item with its answer and a way to change it. `offers` are [label, note] pairs that take one click. They were made
// for the answer that came with the card, and go when that changes.
export function tile(card, { how = "history", offers = [], note } = {}) {
  noteCards([card]);
  const [footer, first] = [h(".row"), card.answer];
  const suggested = (offers.length > 0 && !card.blind) || Boolean(first?.outside);
  let given = false; // whether this tile has given an answer that still stands

  function give(label, namesAt, shown) {
    // A first answer to a blind check must not be logged as a second look, or the audit could not count it.
    const way = card.blind && !shown ? "audit" : shown && how === "search" ? "history" : how;
    const was = shown && !shown.outside ? { label: shown.label } : false;
    const seen = offered(shown).length ? card.seen : Math.max(card.seen, Math.floor(session.answers.get(card.id).revision));
    answer({ ...card, seen }, label, { how: way, suggested, namesAt, was, apply: () => (given = true), takeBack: () => ((given = false), redraw()) });
    redraw();
    footer.querySelector("button").focus();
  }

  function offered(shown) {
    const isAsItCame = !shown === !first && (!shown || (isSameAnswer(shown.label, first.label) && shown.who === first.who && shown.is_disputed === first.is_disputed));
    return card.blind || given || !isAsItCame ? [] : offers;
  }

  function draw(shown) {
    const choose = async () => {
      const chosen = await control().ask(control().questions.tile, previewOf(card), { start: shown?.label ?? undefined });
      const isUnchanged = chosen && shown && personsAnswerOf(card.id) && !shown.unasked && how !== "review" && isSameAnswer(chosen.name, shown.label);
      if (chosen && !isUnchanged) give(chosen.name, chosen.namesAt, shown);
    };
    const quick = offered(shown).map(([label, why]) => button([labelsView(label), h("small", {}, why)], () => give(label, card.seen, shown)));
    const current = shown && !quick.length;
    const change = current ? [labelsView(shown.label), h("small", {}, "Change")] : quick.length ? "Other…" : "Label…";
    const origin = shown?.outside && h("span.hint", { dir: "auto" }, `${quoted([shown.label].flat()) || "This"} is from ${shown.who}`);
    const [gap, hadFocus] = [whyIncomplete(shown ?? undefined), footer.contains(document.activeElement)];
    fill(footer, quick, button(change, choose, { kind: current ? "plain.given" : "plain" }), origin, gap && h("span.hint", { dir: "auto" }, gap));
    if (hadFocus) footer.querySelector("button:last-of-type").focus();
  }

  const redraw = () => draw(answerOf(card.id));
  const links = h(".row", {}, button("Read all", () => readInFull(card), { kind: "link" }), likeLink(card));
  const element = h("li.tile", { "data-id": card.id }, briefView(card), footer, h(".row.small-print", {}, h("span.hint", { dir: "auto" }, note ?? `Item ${card.id}`), links));
  return follow(element, card.id, draw);
}

export const tiles = (children) => h("ul.tiles", {}, children);
