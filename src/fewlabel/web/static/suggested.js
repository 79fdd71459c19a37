// The questions that this tab has asked with a suggestion. It stays seen after a skip, an undo or a reload.

import { session } from "./session.js";

const REMEMBERED = 2000;
const storageKey = () => `fewlabel-suggested/${session.state.project}`;
const remembered = () => JSON.parse(sessionStorage.getItem(storageKey()) ?? "[]");
// An item whose answer a later label has reopened is a new question.
const question = ({ id, again }) => (again ? `${id}\n${again}` : id);

export const wasSuggested = (card) => remembered().includes(question(card));

export function noteSuggested(card) {
  if (!wasSuggested(card)) sessionStorage.setItem(storageKey(), JSON.stringify([...remembered().slice(-REMEMBERED), question(card)]));
}
