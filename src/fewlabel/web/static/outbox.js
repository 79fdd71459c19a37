// Actions wait in the browser's storage until the server has them on disk.

import { Refusal, post, uniqueId } from "./api.js";
import { toast } from "./dom.js";
import { noteSaved } from "./known.js";
import { announce, classes, refresh, report, session } from "./session.js";

const POLL_MS = 1500;
const PATIENCE_MS = 20000;
const prefix = () => `fewlabel/${session.state.project}/`;
const settlers = new Map();
let sending = null;
let clock = 0;

export function startSending() {
  // What a closed tab left behind. If that tab is still open and sends it too, the token makes it count once.
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix()));
  session.outbox = keys.sort().map((key) => JSON.parse(localStorage.getItem(key)));
  send();
  poll();
}

// `saved` resolves to the server's reply, or to null if it has refused.
export function act(fields) {
  clock = Math.max(clock + 1, Date.now());
  const action = { ...fields, token: `${clock}-${uniqueId()}`, who: session.who, project: session.state.project };
  session.outbox.push(action);
  try {
    localStorage.setItem(prefix() + action.token, JSON.stringify(action));
  } catch {
    toast("The browser's storage is full. Keep this tab open until everything is saved.");
  }
  const saved = new Promise((settle) => settlers.set(action.token, settle));
  announce("outbox");
  announce("answers");
  send();
  return { token: action.token, saved };
}

function send() {
  sending ??= deliver().finally(() => (sending = null));
  return sending;
}

async function deliver() {
  const { outbox } = session;
  while (outbox.length) {
    const [action] = outbox;
    let outcome = null;
    try {
      outcome = await post("actions", action, { patience: PATIENCE_MS });
      noteSaved(action, outcome.revision);
      session.state.classes = classes(); // A new class must not go missing between the outbox and the next state.
    } catch (error) {
      if (!(error instanceof Refusal)) return report(error.message);
      action.refused = true;
      toast(`${action.kind === "undo" ? "Not undone" : "Not saved"}: ${error.message}`);
      settlers.get(action.token)?.(null);
    }
    if (outbox.length === 1) await refresh();
    outbox.shift();
    localStorage.removeItem(prefix() + action.token);
    settlers.get(action.token)?.(outcome);
    settlers.delete(action.token);
    report("");
    announce("answers");
    if (!outcome) announce("revision"); // The refusal may mean that the page is out of date.
  }
}

async function poll() {
  for (;;) {
    await new Promise((wake) => setTimeout(wake, POLL_MS));
    await (session.outbox.length ? send() : refresh());
    announce("tick");
  }
}
