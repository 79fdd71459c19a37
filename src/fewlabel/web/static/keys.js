// Which classes get the keys, and what a key does.

import { isTyping } from "./dom.js";
import { classes, session } from "./session.js";

export const KEYS = [..."1234567890"];

export function commonest() {
  const counts = new Map(Object.entries(session.state.labels_by_class));
  return classes().sort((a, b) => (counts.get(b) ?? 0) - (counts.get(a) ?? 0)).slice(0, 9);
}

// With few classes each keeps its key, so that the fingers can learn it. With many, the `foremost` get the keys.
export function keyed(foremost) {
  const all = classes();
  if (all.every((name) => KEYS.includes(name))) return all.sort().map((name) => ({ key: name, name }));
  return (all.length <= KEYS.length ? all : foremost()).map((name, place) => ({ key: KEYS[place], name }));
}

// A key that has no move begins a search for a class. A held key moves only once.
export function pressKey(event, pad, moves = {}) {
  if (isTyping(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  const move = pad.moveFor(event) ?? moves[event.key];
  if (move || event.key === "/") event.preventDefault();
  if (move && !event.repeat) move();
  else if (!move && event.key.length === 1 && event.key !== " ") pad.input.focus();
}
