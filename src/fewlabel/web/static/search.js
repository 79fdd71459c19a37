// Finding items by their words, or by likeness to one item: the way to a rare class.

import { tile, tiles } from "./answers.js";
import { get } from "./api.js";
import { control } from "./controls.js";
import { empty, fill, h, load } from "./dom.js";
import { session } from "./session.js";

export function searchView(root, { query }) {
  const input = h("input", { type: "search", dir: "auto", "aria-label": "Words to find", placeholder: "Words that an item contains" });
  const [results, like] = [h(""), query.get("like")];
  input.value = query.get("words") ?? "";

  function onsubmit(event) {
    event.preventDefault();
    location.hash = `search?${new URLSearchParams({ words: input.value })}`;
  }

  fill(root, h("form.row.heading", { role: "search", onsubmit }, input, h("button.primary", {}, "Search")), results);
  if (like === null) input.focus();
  if (like === null && !input.value.trim()) {
    const next = session.state.has_features && " Label one hit, then choose “More like this”.";
    fill(results, empty("Looking for a rare class?", "Search for words that it would use.", next));
    return;
  }
  load(results, async () => {
    const cards = await get("search", like === null ? { words: input.value } : { like });
    if (!cards.length) return empty("No item has all of those words", "Try fewer or shorter words.");
    // Likeness suggests the label of the item that the search began from.
    const model = like !== null && cards[0].answer?.label;
    const { guess } = control();
    const offers = (card) => (card.answer ? [] : model ? [[model, ""]] : guess(card) ? [[guess(card), "Accept"]] : []);
    return [
      like !== null && h("p.hint", {}, "The first item, then the unanswered items most like it."),
      tiles(cards.map((card) => tile(card, { how: "search", offers: offers(card) }))),
    ];
  });
}
