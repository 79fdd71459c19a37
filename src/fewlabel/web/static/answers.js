// Giving an answer, and the tiles through which any item can be answered again.

import { button, fill, h } from "./dom.js";
import { className, itemView } from "./items.js";
import { askForClass } from "./picker.js";
import { act, session } from "./session.js";

// The items that this tab has asked with a suggestion. It stays seen after a skip, an undo or a reload.
const storageKey = () => `fewlabel-suggested/${session.state.project}`;
const suggestedIds = () => JSON.parse(sessionStorage.getItem(storageKey()) ?? "[]");
const REMEMBERED = 2000;
export const wasSuggested = (card) => suggestedIds().includes(card.id);
export function noteSuggested(card) {
  if (!wasSuggested(card)) sessionStorage.setItem(storageKey(), JSON.stringify([...suggestedIds().slice(-REMEMBERED), card.id]));
}

// A label of null means "not usable". `suggested` says whether the caller had a suggestion on show, and `namesAt` at
// which revision the class's name was read, since someone may have renamed it.
export function answer(card, label, { how, suggested, namesAt = session.state.revision, takeBack }) {
  const context = { ids: [card.id], how, seen: card.seen, suggested: suggested || wasSuggested(card), names_at: namesAt };
  return act(label === null ? { kind: "unusable", ...context } : { kind: "label", labels: [label], ...context }, { takeBack });
}

export const likeLink = (card) =>
  session.state.has_features && !card.blind && h("a.quiet", { href: `#search?${new URLSearchParams({ like: card.id })}` }, "More like this");

// An item with its answer and a way to change it. `offers` are [label, note] pairs that take one click.
export function tile(card, { how = "history", offers = [], note } = {}) {
  const footer = h(".row");
  if (card.blind) offers = [];
  const suggested = offers.length > 0 || Boolean(card.answer?.outside);
  const show = (given) => {
    const give = (label, namesAt) => {
      // A first answer to a blind check must not be logged as a second look, or the audit could not count it.
      const way = card.blind && !given ? "audit" : given && how === "search" ? "history" : how;
      answer(card, label, { how: way, suggested, namesAt, takeBack: () => show(given) });
      offers = [];
      show({ label });
      footer.querySelector("button").focus();
    };
    const choose = async () => {
      const chosen = await askForClass("What is the right label?", h(".tile", {}, itemView(card, true)));
      if (chosen) give(chosen.name, chosen.namesAt);
    };
    const quick = offers.map(([label, why]) => button([className(label), h("small", {}, why)], () => give(label, card.seen)));
    const current = given && !quick.length;
    const change = current ? [className(given.label), h("small", {}, "Change")] : quick.length ? "Other…" : "Label…";
    const origin = given?.outside && h("span.hint", { dir: "auto" }, `“${given.label}” is from ${given.who}`);
    fill(footer, quick, button(change, choose, { kind: current ? "plain.given" : "plain" }), origin);
  };
  show(card.answer);
  return h("li.tile", {}, itemView(card, true), footer, h(".row.small-print", {}, h("span.hint", { dir: "auto" }, note ?? `Item ${card.id}`), likeLink(card)));
}

export const tiles = (children) => h("ul.tiles", {}, children);
