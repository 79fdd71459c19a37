// Finding items by their words, or by likeness to one item: the way to a rare class.

import { tile, tiles } from "./answers.js";
import { get } from "./api.js";
import { control } from "./controls.js";
import { empty, fill, h, load, number, plural } from "./dom.js";
import { announce, session } from "./session.js";

const PAGE = 48;

export function searchView(root, { query, on }) {
  const input = h("input", { type: "search", dir: "auto", "aria-label": "Words to find", placeholder: "Words that an item contains" });
  const [results, like] = [h(""), query.get("like")];
  const offset = Number(query.get("from")) || 0;
  input.value = query.get("words") ?? "";

  function onsubmit(event) {
    event.preventDefault();
    const hash = `#search?${new URLSearchParams({ words: input.value })}`;
    if (hash === location.hash) announce("restart");
    else location.hash = hash;
  }

  fill(root, h("form.row.heading", { role: "search", onsubmit }, input, h("button.primary", {}, "Search")), results);
  on(session.changes, "renamed", () => document.activeElement === input || announce("restart")); // The offers have the old names.
  if (like === null && !offset) input.focus();
  if (like === null && !input.value.trim()) {
    const next = session.state.has_features && " Label one hit, then choose “More like this”.";
    fill(results, empty("Looking for a rare class?", "Search for words that it would use.", next));
    return;
  }
  load(results, async () => {
    const words = input.value;
    const cards = await get("search", like === null ? { words, offset } : { like });
    const { count } = like === null ? await get("count", { words }) : {};
    const page = (text, from) => h("a", { href: `#search?${new URLSearchParams({ words, from })}` }, text);
    const pages = () => h(".row.end", {}, offset > 0 && page("Previous", Math.max(offset - PAGE, 0)), offset + PAGE < count && page("Next", offset + PAGE));
    const part = count > PAGE ? `. These are ${number(offset + 1)} to ${number(offset + cards.length)}` : "";
    if (!cards.length) return empty("No item has all of those words", "Try fewer or shorter words.");
    // Likeness suggests the label of the item that the search began from.
    const model = like !== null && cards[0].answer?.label;
    const { guess } = control();
    const offers = (card) => (card.answer ? [] : model ? [[model, ""]] : guess(card) ? [[guess(card), "Accept"]] : []);
    return [
      h("p.hint", { role: "status" }, like === null ? `Found ${plural(count, "item")}${part}.` : "The first item, then the unanswered items most like it."),
      tiles(cards.map((card) => tile(card, { how: "search", offers: offers(card) }))),
      pages(),
    ];
  });
}
