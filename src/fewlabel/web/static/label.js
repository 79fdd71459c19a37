// One item at a time. A blind check looks the same, but shows no suggestion.

import { answer, likeLink, noteSuggested, wasSuggested } from "./answers.js";
import { button, empty, fill, h, isTyping, number, percent } from "./dom.js";
import { goalBar } from "./goal.js";
import { className } from "./items.js";
import { picker } from "./picker.js";
import { Queue } from "./queue.js";
import { act, classes, hasGoal, isNumeric, session, undo } from "./session.js";

const KEYS = [..."1234567890"];

// With few classes each keeps its key, so that the fingers can learn it. With many, the likeliest get the keys.
function keyed(card) {
  const all = classes();
  if (all.every((name) => KEYS.includes(name))) return all.sort().map((name) => ({ key: name, name }));
  const likeliest = card.suggestions.map(([name]) => name);
  const counts = new Map(Object.entries(session.state.labels_by_class));
  const commonest = () => all.sort((a, b) => (counts.get(b) ?? 0) - (counts.get(a) ?? 0)).slice(0, 9);
  const names = all.length <= KEYS.length ? all : card.blind || !session.state.has_model ? commonest() : likeliest;
  return names.map((name, place) => ({ key: KEYS[place], name }));
}

const blindMark = () => h("span.blind", { title: "Your answer checks the model, so nothing is suggested." }, "Blind check: no suggestion");

export function labelView(root, { mode = "strategy", on }) {
  const isAudit = mode === "audit";
  const queue = new Queue(mode, show);
  const [stage, choices, last, guidance] = [h("section.stage"), h(".choices"), h("p.last", { role: "status" }), h("p.guidance")];
  const search = picker(give);
  const moves = { ArrowLeft: () => undo(), ArrowRight: skip, Delete: () => give(null) };
  const controls = h(
    "section.controls",
    { "aria-label": "Your answer" },
    search.element,
    choices,
    h(
      ".row",
      {},
      button("Undo", moves.ArrowLeft, { key: "←" }),
      button("Skip for now", moves.ArrowRight, { key: "→" }),
      button("Not usable", moves.Delete, { key: "Del" }),
    ),
    last,
  );
  let shown; // the card on the screen
  let shownBlind;
  let options = [];
  let optionsAt; // the revision at which their names were read
  let favourite;
  fill(root, h(".labelling", {}, stage, controls), guidance);

  const hasEnded = () => !isAudit && Boolean(session.state.ending);
  const current = () => (hasEnded() ? undefined : queue.cards[0]);
  // An audit may draw an item whose suggestion the person has seen, and then the check is not blind.
  const isBlind = (card) => Boolean(card?.blind) && !wasSuggested(card);

  function advance(send, outcome) {
    if (!current()) return;
    const card = queue.shift();
    const takeBack = () => (queue.putBack(card), fill(last, "Undone."), show());
    send(card, takeBack).then(() => queue.settled(card));
    fill(last, outcome);
    show();
  }

  function give(label, namesAt = optionsAt) {
    advance((card, takeBack) => answer(card, label, { how: mode, namesAt, takeBack }), ["Last answer: ", className(label)]);
  }

  function skip() {
    advance((card, takeBack) => act({ kind: "skip", ids: [card.id] }, { takeBack }), "Skipped. It will come back later.");
  }

  function show() {
    const card = current();
    const isSame = card && card === shown && isBlind(card) === shownBlind;
    // Keys never move under the person's fingers: while an item is on show, its choices may only be added to.
    if (isSame && !offersMore(card)) return;
    if (!isSame) fill(stage, card ? itemStage(card) : nothingLeft());
    [shown, shownBlind] = [card, isBlind(card)];
    options = card ? keyed(card) : [];
    optionsAt = session.state.revision;
    favourite = card?.suggestions[0]?.[0];
    if (favourite) noteSuggested(card);
    const hadFocus = choices.contains(document.activeElement);
    const why = classes().length ? "There are no suggestions yet." : "There are no classes yet.";
    const hint = card && !options.length && !isNumeric() && h("p.hint", {}, `${why} Type a name for this item's class and press Enter.`);
    fill(choices, hint, options.map((option) => choice(option, new Map(card.suggestions).get(option.name))));
    if (hadFocus) root.focus();
  }

  function offersMore(card) {
    const offer = keyed(card);
    const keepsKeys = options.every(({ name }, place) => offer[place]?.name === name);
    return keepsKeys && (offer.length > options.length || (!favourite && card.suggestions.length > 0));
  }

  const itemStage = (card) => [
    h(".item", { tabindex: 0, role: "group", "aria-label": "The item to label", "data-id": card.id }, card.view),
    h(".row.about", {}, h("span.hint", { dir: "auto" }, card.image ? card.id : `Item ${card.id}`), isBlind(card) ? blindMark() : likeLink(card)),
  ];

  function nothingLeft() {
    if (hasEnded()) return empty(...session.state.ending, hasGoal() && h("a.onward", { href: "#progress" }, "Download the labels"));
    if (!queue.loaded) return h(".empty", {}, h("p", {}, isAudit ? "Drawing a random sample…" : "Loading…"));
    if (queue.problem) return empty(isAudit ? "No audit just now" : "No item just now", queue.problem);
    const done = session.state.advice.next === "stop" && !session.state.handed_out;
    return empty(done ? "Every item has an answer" : "Nothing is free just now", h("a", { href: "#progress" }, "See the progress and download the labels"));
  }

  const choice = ({ key, name }, probability) =>
    h(
      name === favourite ? "button.choice.favourite" : "button.choice",
      { type: "button", onclick: () => give(name), style: { "--fill": percent(probability ?? 0) }, "aria-keyshortcuts": key },
      h("kbd", { "aria-hidden": true }, key),
      className(name),
      name === favourite && h("kbd.enter", { "aria-hidden": true }, "Enter"),
      probability >= 0.005 && h("small", {}, percent(probability)),
    );

  function guide() {
    const { advice, audit, audit_sentence: sentence, encoded, items } = session.state;
    // The Audit view goes on with the last audit. If that is of an older model, Progress offers a new one.
    const link = session.state.has_model && { audit: [audit?.older_model ? "#progress" : "#audit", "Audit"], stop: ["#progress", "Download"] }[advice.next];
    const intro = "These items are a random sample, shown with no suggestion. Your answers measure the model's accuracy. ";
    if (isAudit) fill(guidance, audit ? [sentence, " ", h("a", { href: "#progress" }, "See what it can promise")] : intro);
    else if (encoded < items) fill(guidance, `Reading the items: ${number(encoded)} of ${number(items)}. You can label in the meantime.`);
    else if (hasGoal()) fill(guidance, !hasEnded() && [goalBar(session.state), session.state.goal.sentence]);
    else fill(guidance, advice.reason, " ", link && h("a", { href: link[0] }, link[1]));
  }

  on(document, "keydown", (event) => {
    if (isTyping(event) || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog").open) return;
    const option = options.find(({ key }) => key === event.key);
    const accepts = event.key === "Enter" && favourite && !event.target.matches("a, button");
    const move = option ? () => give(option.name) : accepts ? () => give(favourite) : moves[event.key];
    if (move || event.key === "/") event.preventDefault();
    if (move && !event.repeat) move();
    else if (!move && event.key.length === 1 && event.key !== " ") search.input.focus();
  });
  let [trained, hadEnded] = [session.state.trained, hasEnded()];
  on(session.changes, "state", () => {
    guide();
    if (hasEnded() && !hadEnded) queue.cards = [];
    if (hasEnded() !== hadEnded) queue.loaded = false;
    if (hasEnded() || hadEnded) show();
    if (trained !== session.state.trained || hasEnded() !== hadEnded) queue.refill(); // also for fresh suggestions
    [trained, hadEnded] = [session.state.trained, hasEnded()];
  });
  on(session.changes, "renamed", () => {
    for (const card of queue.cards) card.suggestions = []; // they have the old names, and come again
    shown = undefined;
    show();
    queue.refill();
  });
  on(session.changes, "tick", () => !hasEnded() && (queue.problem || !queue.cards.length) && queue.refill());
  on(window, "pagehide", () => queue.close());
  guide();
  show();
  queue.refill();
  return () => queue.close();
}
