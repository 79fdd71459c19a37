// Giving an answer, and the tiles through which any item can be answered again.

import { control } from "./controls.js";
import { button, fill, h, quoted } from "./dom.js";
import { itemView, labelsView } from "./items.js";
import { act, session } from "./session.js";
import { wasSuggested } from "./suggested.js";

// A label of null means "not usable". `suggested` says whether the caller had a suggestion on show, and `namesAt` at
// which revision the class's name was read, since someone may have renamed it.
export function answer(card, label, { how, suggested, namesAt = session.state.revision, takeBack, copies }) {
  const context = { ids: [card.id], how, seen: card.seen, suggested: suggested || wasSuggested(card), names_at: namesAt };
  return act(label === null ? { kind: "unusable", ...context } : { kind: "label", labels: [label], copies, ...context }, { takeBack });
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
      const chosen = await control().ask(control().questions.tile, h(".tile", {}, itemView(card, true)), { start: given?.label ?? offers[0]?.[0] });
      if (chosen) give(chosen.name, chosen.namesAt);
    };
    const quick = offers.map(([label, why]) => button([labelsView(label), h("small", {}, why)], () => give(label, card.seen)));
    const current = given && !quick.length;
    const change = current ? [labelsView(given.label), h("small", {}, "Change")] : quick.length ? "Other…" : "Label…";
    const origin = given?.outside && h("span.hint", { dir: "auto" }, `${quoted([given.label].flat()) || "This"} is from ${given.who}`);
    const gap = whyIncomplete(given);
    fill(footer, quick, button(change, choose, { kind: current ? "plain.given" : "plain" }), origin, gap && h("span.hint", { dir: "auto" }, gap));
  };
  show(card.answer);
  return h("li.tile", {}, itemView(card, true), footer, h(".row.small-print", {}, h("span.hint", { dir: "auto" }, note ?? `Item ${card.id}`), likeLink(card)));
}

export const tiles = (children) => h("ul.tiles", {}, children);
