// How items and classes look.

import { get } from "./api.js";
import { ask, button, fill, h, plural, quoted, toast } from "./dom.js";
import { classes, descriptionOf, session } from "./session.js";

const BRIEF_TEXT = 600;
const BRIEF_FIELDS = 8;

export function colourOf(name, names = classes()) {
  const index = names.indexOf(name);
  return index < 0 ? "#9aa0ab" : `oklch(${index % 2 ? 72 : 60}% 0.15 ${(262 + index * 137.5) % 360})`;
}

export const className = (name) =>
  h("span.class-name", {}, h("i", { style: { background: colourOf(name) } }), h("bdi", {}, name ?? "Not usable"));

export const classLink = (name) =>
  h("a.quiet.class-link", { href: session.state.has_features && `#grid?${new URLSearchParams({ class: name })}` }, className(name));

export const describedClass = (name) =>
  h("span.described", {}, className(name), descriptionOf(name).text && h("span.meaning", { dir: "auto" }, descriptionOf(name).text));

// A whole answer: a class, a number, or a list of labels.
export const labelsView = (label) =>
  Array.isArray(label) ? h("span.class-names", {}, label.length ? label.map(className) : h("em", {}, "No label applies")) : className(label);

// The incomplete answer for which an item is asked again. A blind check shows nothing of it.
export const earlierAnswer = (card) => (card?.again && !card.blind ? card.answer : undefined);

const spelt = (label) => JSON.stringify([label].flat().sort());
export const isSameAnswer = (one, other) => spelt(one) === spelt(other);

// How to name an answer in a sentence.
export const inWords = (label) => (label === null ? "“not usable”" : [label].flat().length ? quoted([label].flat()) : "“no label applies”");

// The start of an item, with a sign where it is cut.
export function briefView(card) {
  const fields = card.fields ?? [];
  const more = fields.length > BRIEF_FIELDS && h("span.hint", {}, `and ${plural(fields.length - BRIEF_FIELDS, "more column")}`);
  const text = card.text?.length > BRIEF_TEXT ? `${card.text.slice(0, BRIEF_TEXT)}…` : card.text;
  return partsView({ ...card, text, fields: fields.slice(0, BRIEF_FIELDS) }, 320, more);
}

// All of an item, with its other columns. What is too long to come with every card is fetched at a click.
export function itemView(card, side = 1200) {
  const showAll = () => get("item", { id: card.id }).then((whole) => view.replaceWith(itemView(whole, side)), (error) => toast(error.message));
  const rest = [card.others && fieldsView(card.others, ".others"), card.is_cut && h(".row", {}, button("This is cut. Show all of it", showAll))];
  const view = partsView(card, side, ...rest);
  view.querySelector(".picture")?.append(button("Enlarge", () => enlarge(card), { kind: "plain.enlarge" }));
  return view;
}

export const readInFull = (card) =>
  ask(`Item ${card.id}`, (finish) => [h(".whole", { tabindex: 0, autofocus: true }, itemView(card)), h(".row.end", {}, button("Close", () => finish()))], "wide");

function enlarge(card) {
  const picture = pictureView(card, 4000);
  const zoom = button("Zoom in", () => fill(zoom, picture.classList.toggle("zoomed") ? "Zoom out" : "Zoom in"));
  ask(card.id, (finish) => [picture, h(".row.end", {}, zoom, button("Close", () => finish()))], "enlarged");
}

function partsView(card, side, ...rest) {
  const text = card.text !== undefined && h("p.text", { dir: "auto" }, card.text || "(empty)");
  const parts = ["image" in card && pictureView(card, side), text, card.fields?.length && fieldsView(card.fields)].filter(Boolean);
  return h(".parts", {}, parts.length || card.others ? parts : h("p.text", {}, `Row ${card.id}${card.fields ? "" : " of the features"}`), rest);
}

const fieldsView = (fields, kind = "") =>
  h(`dl.fields${kind}`, {}, fields.map(([name, value]) => h(value.length > 40 ? ".long" : "", {}, h("dt", { dir: "auto" }, name), h("dd", { dir: "auto" }, value || "–"))));

function pictureView(card, side) {
  const image = h("img", { src: `api/image?${new URLSearchParams({ id: card.id, side, v: card.image, project: session.state.project })}`, alt: card.id });
  image.addEventListener("error", () => frame.replaceChildren(h("p.hint", {}, `The picture ${card.id} cannot be shown.`)));
  const frame = h(".picture", {}, image);
  return frame;
}
