// The page's one store. Views read it, listen to its `changes`, and keep no copy of what is in it.

import { get, uniqueId } from "./api.js";

const PATIENCE_MS = 8000;

export const session = {
  state: null, // the project, as the server last gave it
  outbox: [], // the actions that the server does not have yet
  answers: new Map(), // by id, the newest known answer of each item that has been on show
  trouble: "", // why the server cannot be used just now
  holder: uniqueId(), // this tab, as the holder of its items
  who: "",
  view: "",
  changes: new EventTarget(),
};

const pastClasses = new Set();
let refreshes = 0;

export const announce = (what) => session.changes.dispatchEvent(new Event(what));

// What this tab must not forget when it is reloaded.
export function tabMemory(name, initial) {
  const key = () => `fewlabel-${name}/${session.state.project}`;
  return { read: () => JSON.parse(sessionStorage.getItem(key())) ?? structuredClone(initial), write: (value) => sessionStorage.setItem(key(), JSON.stringify(value)) };
}

// Includes classes that only the waiting answers know.
export function classes() {
  const undone = new Set(session.outbox.map((action) => action.of));
  const answered = session.outbox.flatMap((action) => (isNumeric() || action.refused || undone.has(action.token) ? [] : (action.labels?.flat() ?? [])));
  return [...new Set([...session.state.classes, ...answered.map((name) => classOnceCalled(name) ?? name)])];
}

// An answer under a name that a class no longer has still means that class.
export const classOnceCalled = (name) => session.state.old_names.find(([old]) => old.toLowerCase() === name.toLowerCase())?.[1];

// Today's names for some labels, without those that this tab has seen go, unless they are in `keep`.
export function present(names, keep = []) {
  const all = new Set(classes());
  const now = (name) => (all.has(name) ? name : (classOnceCalled(name) ?? (pastClasses.has(name) && !keep.includes(name) ? [] : name)));
  return [...new Set(names.flatMap(now))];
}

export const descriptionOf = (name) => (Object.hasOwn(session.state.descriptions, name) ? session.state.descriptions[name] : { text: "", examples: [] });

export const takesSeveral = () => session.state.control === "choices";

export const isNumeric = () => session.state.control === "number";

// A comparison also reports as a goal, but it is not one that a person can set or clear.
export const hasGoal = () => Boolean(session.state.goal?.kind);

export const isSearch = () => session.state.goal?.kind === "find";

export const offersThemes = () => session.state.has_features && !isNumeric();

export function report(trouble) {
  session.trouble = trouble;
  announce("outbox");
}

export async function refresh() {
  const turn = ++refreshes;
  try {
    const state = await get("state", {}, { patience: PATIENCE_MS });
    const before = session.state;
    if (state.project !== before.project) throw new Error("The server now holds another project. Reload to see it.");
    if (turn !== refreshes && state.revision <= before.revision) return;
    session.state = state;
    for (const name of before.classes) pastClasses.add(name);
    if (before.control !== state.control) announce("task");
    if (!session.outbox.length) report("");
    if (JSON.stringify(state) !== JSON.stringify(before)) announce("state");
    if (before.revision !== state.revision) announce("revision");
    if (before.classes.some((name, place) => name !== state.classes[place])) announce("renamed");
  } catch (error) {
    if (turn === refreshes) report(error.message);
  }
}
