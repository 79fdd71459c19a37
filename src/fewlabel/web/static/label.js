// One item at a time. A blind check looks the same, but shows no suggestion.

import { answer, likeLink, whyIncomplete } from "./answers.js";
import { control } from "./controls.js";
import { answeredCopyView, copiesView, tickedCopies } from "./copies.js";
import { button, empty, fill, h, number } from "./dom.js";
import { goalBar } from "./goal.js";
import { earlierAnswer, labelsView } from "./items.js";
import { pressKey } from "./keys.js";
import { Queue } from "./queue.js";
import { act, hasGoal, isSearch, session, undo } from "./session.js";
import { wasSuggested } from "./suggested.js";

const blindMark = () => h("span.blind", { title: "Your answer checks the model, so nothing is suggested." }, "Blind check: no suggestion");

export function labelView(root, { mode = "strategy", on }) {
  const isAudit = mode === "audit";
  const queue = new Queue(mode, show);
  const [stage, last, guidance] = [h("section.stage"), h("p.last", { role: "status" }), h("p.guidance")];
  const pad = control().pad(give, root);
  const moves = { ArrowLeft: () => undo(), ArrowRight: skip, Delete: () => give(null) };
  const controls = h(
    "section.controls",
    { "aria-label": "Your answer" },
    pad.parts,
    h(
      ".row",
      {},
      button("Undo", moves.ArrowLeft, { key: "←" }),
      button("Skip for now", moves.ArrowRight, { key: "→" }),
      button("Not usable", moves.Delete, { key: "Del" }),
    ),
    last,
  );
  const reason = h("p.again");
  let shown; // the card on the screen
  let shownBlind;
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

  function give(label, namesAt) {
    advance((card, takeBack) => answer(card, label, { how: mode, namesAt, takeBack, copies: tickedCopies(card) }), ["Last answer: ", labelsView(label)]);
  }

  function skip() {
    advance((card, takeBack) => act({ kind: "skip", ids: [card.id, ...tickedCopies(card)] }, { takeBack }), "Skipped. It will come back later.");
  }

  function show() {
    const card = current();
    const isSame = card && card === shown && isBlind(card) === shownBlind;
    if (!isSame) fill(stage, card ? itemStage(card) : nothingLeft());
    [shown, shownBlind] = [card, isBlind(card)];
    pad.show(card, isSame);
    const earlier = earlierAnswer(card);
    fill(reason, earlier && ["Asked again. The answer was: ", labelsView(earlier.label), h("br"), whyIncomplete(earlier)]).hidden = !earlier;
  }

  // In a search, to know that an item is a random draw would make a person quicker to reject it.
  const itemStage = (card) => [
    h(".item", { tabindex: 0, role: "group", "aria-label": "The item to label", "data-id": card.id }, card.view),
    copiesView(card),
    answeredCopyView(card),
    reason,
    h(".row.about", {}, h("span.hint", { dir: "auto" }, card.image ? card.id : `Item ${card.id}`), !isSearch() && (isBlind(card) ? blindMark() : likeLink(card))),
  ];

  function nothingLeft() {
    if (hasEnded()) return empty(...session.state.ending, hasGoal() && h("a.onward", { href: "#progress" }, "Download the labels"));
    if (!queue.loaded) return h(".empty", {}, h("p", {}, isAudit ? "Drawing a random sample…" : "Loading…"));
    if (queue.problem) return empty(isAudit ? "No audit just now" : "No item just now", queue.problem);
    const done = session.state.advice.next === "stop" && !session.state.handed_out;
    return empty(done ? "Every item has an answer" : "Nothing is free just now", h("a", { href: "#progress" }, "See the progress and download the labels"));
  }

  function guide() {
    const { advice, audit, audit_sentence: sentence, encoded, items } = session.state;
    // The Audit view goes on with the last audit. If that is of an older model, Progress offers a new one.
    const link = session.state.has_model && { audit: [audit?.older_model ? "#progress" : "#audit", "Audit"], stop: ["#progress", "Download"] }[advice.next];
    const intro = "These items are a random sample, shown with no suggestion. Your answers measure the model's accuracy. ";
    if (isAudit) fill(guidance, audit ? [sentence, " ", h("a", { href: "#progress" }, "See what it can promise")] : intro);
    else if (encoded < items && !(isSearch() && session.state.has_text)) fill(guidance, `Reading the items: ${number(encoded)} of ${number(items)}. You can label in the meantime.`);
    else if (hasGoal()) fill(guidance, !hasEnded() && [goalBar(session.state), session.state.goal.sentence]);
    else fill(guidance, advice.reason, " ", link && h("a", { href: link[0] }, link[1]));
  }

  on(document, "keydown", (event) => document.querySelector("dialog").open || pressKey(event, pad, moves));
  let [trained, hadEnded] = [session.state.trained, hasEnded()];
  on(session.changes, "state", () => {
    guide();
    if (hasEnded() && !hadEnded) queue.cards = [];
    if (hasEnded() !== hadEnded) queue.loaded = false;
    if (hasEnded() || hadEnded || current()) show();
    if (trained !== session.state.trained || hasEnded() !== hadEnded) queue.refill(); // also for fresh suggestions
    [trained, hadEnded] = [session.state.trained, hasEnded()];
  });
  on(session.changes, "renamed", () => {
    for (const card of queue.cards) Object.assign(card, { suggestions: [], chosen: undefined }); // they have the old names, and come again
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
