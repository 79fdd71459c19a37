// The near-copies that come with an item. Its answer goes to those that are ticked.

import { h, plural } from "./dom.js";
import { itemView } from "./items.js";

const WORDS = /([\p{L}\p{N}]+)/u;

export const settledBy = (card) => [card, ...(card.copies ?? []).filter((copy) => !copy.isApart)].map(({ id }) => id);

export function copiesView(card) {
  if (!card.copies) return null;
  const row = (copy) => {
    // The keys must go on giving answers, so the box does not keep the focus.
    const onchange = ({ target }) => ((copy.isApart = !target.checked), target.blur());
    const box = h("input", { type: "checkbox", checked: !copy.isApart, onchange });
    return h("li", {}, h("label", {}, box, h("bdi", {}, `The same answer for ${copy.id}`)), differences(copy, card));
  };
  return h(".copies", {}, h("p.hint", {}, `${plural(card.copies.length, "item")} nearly the same, with any new words marked:`), h("ul", {}, card.copies.map(row)));
}

function differences(copy, card) {
  const view = itemView(copy, copy.text === undefined);
  const known = new Set(card.text?.toLowerCase().split(WORDS));
  const marked = (part, place) => (place % 2 && !known.has(part.toLowerCase()) ? h("mark", {}, part) : part);
  const text = view.matches("p.text") ? view : view.querySelector("p.text");
  if (copy.text) text.replaceChildren(...copy.text.split(WORDS).map(marked));
  return h(".copy", { tabindex: 0 }, view);
}
