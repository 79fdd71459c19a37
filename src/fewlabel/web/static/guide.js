// What the classes on offer mean, by examples, beside the item that is being labelled.

import { post } from "./api.js";
import { button, fill, h } from "./dom.js";
import { briefView, className, readInFull } from "./items.js";
import { follow, noteCards } from "./known.js";
import { descriptionOf, session } from "./session.js";

const FETCHED = 2; // The server gives this many of each class's labelled items.

// Returns the element, and a function that takes the classes to show and the item on show, which is no example.
export function classGuide() {
  const list = h("ul.guide");
  const element = h("details.panel", { open: true, hidden: true }, h("summary", {}, "Examples of the classes"), list);
  const fetched = new Map(); // for each class, its items and how many it had then
  let drawn;
  let turn = 0;

  function example(card, name) {
    const tile = button(briefView(card), () => readInFull(card), { kind: "example" });
    return follow(tile, card.id, (answer) => (tile.hidden = ![answer?.label].flat().includes(name)));
  }

  function row(name, shownId) {
    const typed = descriptionOf(name).examples.map((text) => h("p.example", { dir: "auto" }, text));
    const items = typed.length ? [] : (fetched.get(name)?.cards ?? []).filter(({ id }) => id !== shownId).map((card) => example(card, name));
    return typed.length + items.length > 0 && h("li", {}, className(name), typed, items);
  }

  async function show(names, shownId) {
    const [mine, count] = [++turn, (name) => Math.min(session.state.labels_by_class[name] || 0, FETCHED)];
    const wanted = names.filter((name) => count(name) !== (fetched.get(name)?.count ?? 0));
    for (const [name, cards] of wanted.length ? await post("examples", { names: wanted }).catch(() => []) : []) fetched.set(name, { cards: noteCards(cards), count: count(name) });
    const look = JSON.stringify(names.map((name) => [name, descriptionOf(name), fetched.get(name)?.cards.map(({ id }) => id !== shownId && id)]));
    if (mine !== turn || look === drawn) return;
    drawn = look;
    element.hidden = !fill(list, names.map((name) => row(name, shownId))).children.length;
  }

  return { element, show };
}
