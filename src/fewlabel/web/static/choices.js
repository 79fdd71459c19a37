// Answering with one class or one number: a key gives it at once.

import { fill, h, percent } from "./dom.js";
import { describedClass } from "./items.js";
import { PAUSE_MS, commonest, digitOf, keyed } from "./keys.js";
import { picker } from "./picker.js";
import { classes, isNumeric, session } from "./session.js";
import { noteSuggested } from "./suggested.js";

const offerFor = (card) => keyed(() => (card.blind || !session.state.has_model ? commonest() : card.suggestions.map(([name]) => name)));

export function choicePad(give, root) {
  const [search, choices] = [picker(giveByEnter), h(".choices")];
  let options = [];
  let optionsAt; // the revision at which their names were read
  let favourite, described;
  let readyAt = 0;

  function giveByEnter(name, namesAt) {
    readyAt = performance.now() + PAUSE_MS;
    give(name, namesAt);
  }

  function show(card, isSame) {
    // Keys never move under the person's fingers: while an item is on show, its choices may only be added to.
    if (isSame && !offersMore(card)) return void (described === JSON.stringify(session.state.descriptions) || draw(card));
    options = card ? offerFor(card).map((option) => ({ ...option, probability: new Map(card.suggestions).get(option.name) })) : [];
    optionsAt = session.state.revision;
    favourite = card?.suggestions[0]?.[0];
    if (favourite) noteSuggested(card);
    draw(card);
  }

  function draw(card) {
    described = JSON.stringify(session.state.descriptions);
    const hadFocus = choices.contains(document.activeElement);
    const why = classes().length ? "There are no suggestions yet." : "There are no classes yet.";
    const hint = card && !options.length && !isNumeric() && h("p.hint", {}, `${why} Type a name for this item's class and press Enter.`);
    fill(choices, hint, options.map(choice));
    if (hadFocus) root.focus({ preventScroll: true });
  }

  function offersMore(card) {
    const offer = offerFor(card);
    const keepsKeys = options.every(({ key, name }) => offer.some((other) => other.key === key && other.name === name));
    return keepsKeys && (offer.length > options.length || (!favourite && card.suggestions.length > 0));
  }

  const choice = ({ key, name, probability }) =>
    h(
      name === favourite ? "button.choice.favourite" : "button.choice",
      { type: "button", onclick: () => (search.clear(), give(name, optionsAt)), style: { "--fill": percent(probability ?? 0) }, "aria-keyshortcuts": key },
      h("kbd", { "aria-hidden": true }, key),
      describedClass(name),
      name === favourite && h("kbd.enter", { "aria-hidden": true }, "Enter"),
      probability >= 0.005 && h("small", {}, percent(probability)),
    );

  function moveFor(event) {
    const accepts = event.key === "Enter" && !event.target.matches("a, button");
    if (accepts) return favourite && (() => performance.now() > readyAt && giveByEnter(favourite, optionsAt));
    const name = options.find(({ key }) => key === digitOf(event))?.name;
    return name ? () => give(name, optionsAt) : undefined;
  }

  return { parts: [search.element, choices], input: search.input, clear: search.clear, show, moveFor, offered: () => options.map(({ name }) => name) };
}
