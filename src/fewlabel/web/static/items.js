// How items and classes look.

import { h } from "./dom.js";
import { classes } from "./session.js";

export function colourOf(name, names = classes()) {
  const index = names.indexOf(name);
  return index < 0 ? "#9aa0ab" : `oklch(${index % 2 ? 72 : 60}% 0.15 ${(262 + index * 137.5) % 360})`;
}

export const className = (name) =>
  h("span.class-name", {}, h("i", { style: { background: colourOf(name) } }), h("bdi", {}, name ?? "Not usable"));

// A whole answer: a class, a number, or a list of labels.
export const labelsView = (label) =>
  Array.isArray(label) ? h("span.class-names", {}, label.length ? label.map(className) : h("em", {}, "No label applies")) : className(label);

// The incomplete answer for which an item is asked again. A blind check shows nothing of it.
export const earlierAnswer = (card) => (card?.again && !card.blind ? card.answer : undefined);

const spelt = (label) => JSON.stringify([label].flat().sort());
export const isSameAnswer = (one, other) => spelt(one) === spelt(other);

export function itemView(card, small = false) {
  const parts = [card.image && pictureView(card, small), card.text !== undefined && textView(card, small), card.fields?.length && fieldsView(card)].filter(Boolean);
  return parts.length > 1 ? h(".parts", {}, parts) : (parts[0] ?? h("p.text", {}, `Row ${card.id}${card.fields ? "" : " of the features"}`));
}

const textView = (card, small) => h("p.text", { dir: "auto" }, card.text.slice(0, small ? 600 : Infinity) || "(empty)");

const fieldsView = (card) =>
  h("dl.fields", {}, card.fields.map(([name, value]) => h("", {}, h("dt", { dir: "auto" }, name), h("dd", { dir: "auto" }, value || "–"))));

function pictureView(card, small) {
  const image = h("img", { src: `api/image?${new URLSearchParams({ id: card.id, side: small ? 320 : 1200, v: card.image })}`, alt: card.id });
  image.addEventListener("error", () => frame.replaceChildren(h("p.hint", {}, `The picture ${card.id} cannot be read.`)));
  const frame = h(".picture", {}, image);
  return frame;
}
