// Each item's answer as the page shows it everywhere: the server's newest, with the waiting actions laid over it.

import { post } from "./api.js";
import { announce, session } from "./session.js";

function note(id, answer, revision) {
  if (!(session.answers.get(id)?.revision > revision)) session.answers.set(id, { answer, revision });
}

// The answers that an action leaves, as pairs of an id and an answer. An undo names those that it `restores`.
function effectOf(action) {
  if (action.refused) return [];
  if (action.kind === "unusable") return action.ids.map((id) => [id, { label: null, who: action.who }]);
  if (action.kind !== "label") return action.restores ?? [];
  return [...action.ids, ...(action.copies ?? [])].map((id, place) => [id, { label: action.labels[place] ?? action.labels[0], who: action.who }]);
}

export function noteSaved(action, revision) {
  // Whatever the server says of that very revision is fuller, and so replaces this.
  for (const [id, answer] of effectOf(action)) note(id, answer, revision - 0.5);
  action.isSaved = true;
}

export function noteCards(cards) {
  for (const card of cards) note(card.id, card.answer ?? null, card.seen);
  return cards;
}

export function answerOf(id) {
  const waiting = session.outbox.flatMap((action) => (action.isSaved ? [] : effectOf(action))).findLast(([other]) => other === id);
  return (waiting ? waiting[1] : session.answers.get(id)?.answer) ?? null;
}

export const personsAnswerOf = (id) => (answerOf(id)?.outside ? null : answerOf(id));

// Asks again for the answers of the items on show, which anyone may have changed.
export async function followAnswers() {
  const ids = [...new Set(Array.from(document.querySelectorAll("[data-follows]"), (element) => element.dataset.follows))];
  const news = ids.length && (await post("answers", { ids }).catch(() => null));
  if (!news) return;
  for (const [id, answer] of news.answers) note(id, answer, news.revision);
  announce("answers");
}

// Has `draw` called now, and whenever the item's answer has changed while the element is on show.
export function follow(element, id, draw) {
  let drawn;
  element.dataset.follows = id;
  element.redraw = () => {
    const answer = answerOf(id);
    if (JSON.stringify(answer) !== drawn) draw(answer);
    drawn = JSON.stringify(answer);
  };
  element.redraw();
  return element;
}

export const redrawAnswers = () => document.querySelectorAll("[data-follows]").forEach((element) => element.redraw());
