// The near-copies that come with an item. Its label goes to those that are ticked.

import { button, h, plural } from "./dom.js";
import { briefView, labelsView, readInFull } from "./items.js";
import { tabMemory } from "./session.js";

const WORDS = /[\p{L}\p{N}]+/gu;
const MOST_WORDS = 40;

// The choice outlasts a change of view and a reload, so that no later key answers a copy that was unticked.
const apart = tabMemory("apart", []);
const isApart = (copy) => apart.read().includes(copy.id);

export const tickedCopies = (card) => (card.copies ?? []).filter((copy) => !isApart(copy)).map(({ id }) => id);

export const answeredCopyView = ({ answered_copy: copy }) =>
  copy && h("p.again", {}, "Nearly the same as ", h("bdi", {}, copy.id), ", whose answer is ", labelsView(copy.label));

export function copiesView(card) {
  if (!card.copies) return null;
  const row = (copy) => {
    // The keys must go on giving answers, so the box does not keep the focus.
    const onchange = ({ target }) => (apart.write(target.checked ? apart.read().filter((id) => id !== copy.id) : [...apart.read(), copy.id]), target.blur());
    const box = h("input", { type: "checkbox", checked: !isApart(copy), onchange });
    const label = h("label", {}, box, h("bdi", {}, `The same answer for ${copy.id}`));
    const news = newWords(copy, card);
    const summary = news.length > 0 && h("p", { dir: "auto" }, "New words: ", h("mark", {}, news.slice(0, MOST_WORDS).join(" "), news.length > MOST_WORDS && " …"));
    return h("li", {}, h(".row", {}, label, button("Read all", () => readInFull(copy), { kind: "link" })), summary, h(".copy", {}, briefView(copy)));
  };
  return h(".copies", {}, h("p.hint", {}, `Nearly the same: ${plural(card.copies.length, "item")}`), h("ul", {}, card.copies.map(row)));
}

function newWords(copy, card) {
  const known = new Set(card.text?.toLowerCase().match(WORDS));
  return [...new Set(copy.text?.match(WORDS))].filter((word) => !known.has(word.toLowerCase()));
}
