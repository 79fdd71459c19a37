// The questions that this tab has asked with a suggestion. It stays seen after a skip, an undo or a reload.

import { tabMemory } from "./session.js";

const REMEMBERED = 2000;
const memory = tabMemory("suggested", []);
// An item whose answer a later label has reopened is a new question.
const question = ({ id, again }) => (again ? `${id}\n${again}` : id);

export const wasSuggested = (card) => memory.read().includes(question(card));

export function noteSuggested(card) {
  if (!wasSuggested(card)) memory.write([...memory.read().slice(-REMEMBERED), question(card)]);
}
