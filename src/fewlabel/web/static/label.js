// One item at a time, until the goal is met. A blind check looks the same, but shows no suggestion.

import { answer, likeLink, whyIncomplete } from "./answers.js";
import { control } from "./controls.js";
import { answeredCopyView, copiesView, tickedCopies } from "./copies.js";
import { button, empty, fill, h, hideToast, isAsking, isTyping, number } from "./dom.js";
import { goalBar } from "./goal.js";
import { classGuide } from "./guide.js";
import { earlierAnswer, inWords, itemView, labelsView } from "./items.js";
import { pressKey } from "./keys.js";
import { queueFor } from "./queue.js";
import { resultScreen } from "./results.js";
import { announce, classes, hasGoal, isNumeric, isSearch, offersThemes, session } from "./session.js";
import { wasSuggested } from "./suggested.js";
import { perform, redo, undo } from "./undo.js";

const UNREAD_MS = 700; // An item that is refused within this time can come back at once, since the next is still unread.
const blindMark = () => h("span.blind", { title: "Your answer checks the model, so nothing is suggested." }, "Blind check: no suggestion");

export function labelView(root, { mode = "strategy", on }) {
  const [isAudit, queue] = [mode === "audit", queueFor(mode)];
  const [stage, last, guidance, reason, result] = [h("section.stage"), h("p.last", { role: "status" }), h("p.guidance"), h("p.again"), h("")];
  const [pad, guide] = [control().pad(give, root), classGuide()];
  const unusable = () => give(null);
  const moves = { ArrowLeft: () => undo(), ArrowRight: skip, Delete: unusable, Backspace: unusable };
  const themes = h("a", { href: "#themes" }, "No classes in mind? Let fewlabel propose themes.");
  // Enter must take the suggestion, and not press again a button that was clicked.
  const action = (text, move, key) => button(text, () => (root.focus({ preventScroll: true }), pad.clear(), move()), { key });
  const actions = [action("Undo", moves.ArrowLeft, "←"), action("Redo", () => redo()), action("Skip for now", skip, "→"), action("Not usable", unusable, "Del")];
  const work = h("", {}, guidance, h(".labelling", {}, stage, h("section.controls", { "aria-label": "Your answer" }, pad.parts, themes, h(".row", {}, actions), last), guide.element));
  let shown; // the card on the screen
  let shownBlind, updateResult;
  fill(root, work, result);

  const hasEnded = () => !isAudit && Boolean(session.state.ending) && !session.outbox.some(({ kind }) => kind === "undo");
  const current = () => (hasEnded() ? undefined : queue.first);
  // An audit may draw an item whose suggestion the person has seen, and then the check is not blind.
  const isBlind = (card) => Boolean(card?.blind) && !wasSuggested(card);

  // `send` performs the step for the card on show. This returns a function that takes it back unsaid.
  function advance(send, outcome) {
    const [card, at] = [shown, performance.now()];
    if (!card) return;
    const takeBack = ({ isRefused, quietly }) => {
      queue.last = !quietly && `${isRefused ? "Not saved" : "Taken back"}: ${outcome} for item ${card.id}.`;
      queue.putBack(card, isRefused && performance.now() - at > UNREAD_MS ? 1 : 0);
    };
    const apply = ({ saved, isRefused }) => {
      queue.last = `${isRefused ? "Not undone" : "Last"}: ${outcome} for item ${card.id}.`;
      // The card on show stays, since the next key would land on another.
      if (isRefused && queue.first === card) return announce("queue");
      queue.remove(card);
      saved.then(() => queue.settled(card));
    };
    if (document.querySelector("#toast button")) hideToast(); // Its button is about an earlier step.
    const step = send(card, { apply, takeBack });
    return () => undo(step, { quietly: true });
  }

  function give(label, namesAt) {
    const isNew = typeof label === "string" && !isNumeric() && !classes().includes(label);
    return advance((card, step) => answer(card, label, { how: card.how ?? mode, namesAt, copies: tickedCopies(card), ...step }), isNew ? `the new class ${inWords(label)}` : inWords(label));
  }

  function skip() {
    advance((card, step) => perform({ about: `the skip of item ${card.id}`, fields: { kind: "skip", ids: [card.id, ...tickedCopies(card)] }, ...step }), "a skip");
  }

  function show() {
    const card = current();
    const isSame = card && card === shown && isBlind(card) === shownBlind;
    if (!isSame) fill(stage, card ? itemStage(card) : !hasEnded() && nothingLeft());
    [shown, shownBlind] = [card, isBlind(card)];
    pad.show(card, isSame);
    const earlier = earlierAnswer(card);
    fill(reason, earlier && ["Asked again. The answer was: ", labelsView(earlier.label), h("br"), whyIncomplete(earlier)]).hidden = !earlier;
    fill(last, queue.last && h("bdi", {}, queue.last));
    [work.hidden, themes.hidden] = [hasEnded(), classes().length > 0 || !offersThemes()];
    if (hasEnded()) (updateResult ??= resultScreen(result))();
    else if (updateResult) (updateResult = undefined), fill(result);
    if (card) setTimeout(() => guide.show(pad.offered(), card.id), 100); // The next item must not wait for this.
  }

  // In a search, to know that an item is a random draw would make a person quicker to reject it.
  const itemStage = (card) => [
    h(".item", { tabindex: 0, role: "group", "aria-label": "The item to label", "data-id": card.id }, (card.view ??= itemView(card))),
    copiesView(card),
    answeredCopyView(card),
    card.has_drifted && h("p.again", {}, "This item is from an added batch that is unlike the others, so a suggestion may be far off."),
    reason,
    h(".row.about", {}, h("span.hint", { dir: "auto" }, card.image ? card.id : `Item ${card.id}`), !isSearch() && (isBlind(card) ? blindMark() : likeLink(card))),
  ];

  function nothingLeft() {
    const { labelled, unusable, blank, incomplete, items } = session.state;
    if (session.trouble) return empty("Waiting for the server", "This tab has no more items. Its answers are safe in the browser.");
    if (queue.problem) return empty(isAudit ? "No audit just now" : "No item just now", queue.problem);
    if (labelled + unusable + blank - incomplete >= items) return empty("Every item has an answer", h("a", { href: "#progress" }, "See the progress and download the labels"));
    if (queue.isLoading || session.outbox.length) return h(".empty", {}, h("p", {}, isAudit ? "Drawing a random sample…" : "Waiting for the next item…"));
    return empty("Nothing is free just now", "The other items are with someone else. ", h("a", { href: "#progress" }, "See the progress and download the labels"));
  }

  function advise() {
    const { advice, audit, audit_sentence: sentence, encoded, items } = session.state;
    // The Audit view goes on with the last audit. If that is of an older model, Progress offers a new one.
    const link = session.state.has_model && { audit: [audit?.older_model ? "#progress" : "#audit", "Audit"], stop: ["#progress", "Download"] }[advice.next];
    const intro = "These items are a random sample, shown with no suggestion. Your answers measure the model's accuracy. ";
    const reading = encoded < items && ` Reading the items: ${number(encoded)} of ${number(items)}. You can label in the meantime.`;
    if (isAudit) fill(guidance, audit ? [sentence, " ", h("a", { href: "#progress" }, "See what it can promise")] : intro);
    else if (hasGoal()) fill(guidance, !hasEnded() && [goalBar(session.state), h("span", {}, session.state.goal.sentence, reading)]);
    else fill(guidance, h("span", {}, reading || [advice.reason, " ", link && h("a", { href: link[0] }, link[1])]));
  }

  on(document, "keydown", (event) => {
    if (isAsking()) return;
    if (event.key === "ArrowLeft" && event.shiftKey && !event.target.matches("input")) event.repeat || redo();
    else if (shown) pressKey(event, pad, moves);
    else if (event.key === "ArrowLeft" && !event.repeat && !isTyping(event)) undo();
  });
  let [trained, hadEnded] = [session.state.trained, hasEnded()];
  on(session.changes, "state", () => {
    advise();
    if (hasEnded() && !hadEnded) queue.cards = [];
    if (trained !== session.state.trained || hasEnded() !== hadEnded) queue.refill(); // also for fresh suggestions
    [trained, hadEnded] = [session.state.trained, hasEnded()];
    show();
  });
  on(session.changes, "renamed", () => ((shown = undefined), show(), queue.refill()));
  on(session.changes, "queue", show);
  on(session.changes, "outbox", () => shown || show());
  on(session.changes, "tick", () => !hasEnded() && (queue.problem || !queue.cards.length) && queue.refill());
  on(window, "pagehide", () => queue.close());
  on(window, "pageshow", (event) => event.persisted && queue.open());
  queue.open();
  advise();
  show();
  return () => queue.close();
}
