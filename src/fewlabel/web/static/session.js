// The project's state, and the outbox: actions wait in the browser's storage until the server has them on disk.

import { Refusal, get, post, uniqueId } from "./api.js";
import { button, toast } from "./dom.js";

const POLL_MS = 1500;

export const session = {
  state: null,
  trouble: "", // why the server cannot be used just now
  holder: uniqueId(), // this tab, as the holder of its items
  who: "",
  changes: new EventTarget(),
};

const announce = (what) => session.changes.dispatchEvent(new Event(what));
const prefix = () => `fewlabel/${session.state.project}/`;
const undoable = [];
const pastClasses = new Set();
let outbox = [];
let sending = null;
let clock = 0;
let refreshes = 0;

export const waiting = () => outbox.length;

// Includes classes that only the waiting answers know.
export function classes() {
  const answered = outbox.flatMap((action) => (isNumeric() || action.refused ? [] : action.labels?.flat() ?? []));
  return [...new Set([...session.state.classes, ...answered.map((name) => classOnceCalled(name) ?? name)])];
}

// An answer under a name that a class no longer has still means that class.
export const classOnceCalled = (name) => session.state.old_names.find(([old]) => old.toLowerCase() === name.toLowerCase())?.[1];

// Today's names for some labels, without those that this tab has seen go, unless they are in `keep`.
export function present(names, keep = []) {
  const all = new Set(classes());
  const now = (name) => (all.has(name) ? name : classOnceCalled(name) ?? (pastClasses.has(name) && !keep.includes(name) ? [] : name));
  return [...new Set(names.flatMap(now))];
}

export const takesSeveral = () => session.state.control === "choices";

export const isNumeric = () => session.state.control === "number";

// A comparison also reports as a goal, but it is not one that a person can set or clear.
export const hasGoal = () => Boolean(session.state.goal?.kind);

export const isSearch = () => session.state.goal?.kind === "find";

export async function connect() {
  session.state = await get("state");
  session.who = localStorage.getItem("fewlabel/who") || session.state.who;
  // What a closed tab left behind. If that tab is still open and sends it too, the token makes it count once.
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix()));
  outbox = keys.sort().map((key) => JSON.parse(localStorage.getItem(key)));
  send();
  poll();
}

export function setWho(name) {
  session.who = name.trim() || session.state.who;
  localStorage.setItem("fewlabel/who", session.who);
}

// `takeBack` restores the view when the action is undone or refused.
export function act(fields, { says, takeBack } = {}) {
  clock = Math.max(clock + 1, Date.now());
  const action = { ...fields, token: `${clock}-${uniqueId()}`, who: session.who, project: session.state.project };
  outbox.push(action);
  try {
    localStorage.setItem(prefix() + action.token, JSON.stringify(action));
  } catch {
    toast("The browser's storage is full. Keep this tab open until everything is saved.");
  }
  if (fields.kind !== "undo") undoable.push({ token: action.token, takeBack });
  if (says) toast(says, button("Undo", () => undo(action.token)));
  announce("outbox");
  return send();
}

export function undo(token = undoable.at(-1)?.token) {
  const last = forget(token);
  if (!last) return toast("Nothing to undo in this tab. Earlier answers can be changed under History.");
  last.takeBack?.();
  document.querySelector("#toast").hidden = true;
  act({ kind: "undo", of: last.token }).then(() => announce("undone"));
}

function forget(token) {
  const index = undoable.findIndex((entry) => entry.token === token);
  return index < 0 ? null : undoable.splice(index, 1)[0];
}

function send() {
  sending ??= deliver().finally(() => (sending = null));
  return sending;
}

async function deliver() {
  while (outbox.length) {
    const [action] = outbox;
    try {
      await post("actions", action);
      session.state.classes = classes(); // a new class must not go missing between the outbox and the next state
    } catch (error) {
      if (!(error instanceof Refusal)) return report(error.message);
      action.refused = true;
      forget(action.token)?.takeBack?.();
      toast(`Not saved: ${error.message}`);
    }
    if (outbox.length === 1) await refresh();
    outbox.shift();
    localStorage.removeItem(prefix() + action.token);
    report("");
  }
}

function report(trouble) {
  session.trouble = trouble;
  announce("outbox");
}

export async function refresh() {
  try {
    const [before, turn, state] = [session.state, ++refreshes, await get("state")];
    if (turn !== refreshes) return;
    if (state.project !== before.project) throw new Error("The server now holds another project. Reload to see it.");
    session.state = state;
    for (const name of before.classes) pastClasses.add(name);
    if (before.control !== state.control) {
      undoable.length = 0; // The views start again, so they could not show what an undo takes back.
      announce("task");
    }
    if (!outbox.length) report("");
    if (JSON.stringify(state) !== JSON.stringify(before)) announce("state");
    if (before.classes.some((name, place) => name !== state.classes[place])) announce("renamed");
    if (before.trained === null && state.trained !== null) announce("first model");
  } catch (error) {
    report(error.message);
  }
}

async function poll() {
  for (;;) {
    await new Promise((wake) => setTimeout(wake, POLL_MS));
    await (outbox.length ? send() : refresh());
    announce("tick");
  }
}
