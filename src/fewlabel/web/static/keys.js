// Which classes get the keys, and what a key does.

import { hideToast, isTyping, toast } from "./dom.js";
import { classes, isNumeric, session } from "./session.js";

export const KEYS = [..."1234567890"];
export const PAUSE_MS = 300; // Nobody has read an item in this time, so a second Enter is a slip.
const WORD_MS = 500; // Nobody reads an item and starts to type its class in this time.
const DIGIT_MS = 250; // Digits that are further apart are answers, and not one number.
const MOST_DIGITS = 4;
let digits = []; // the last few keys that have made a move, any of which may prove to be the start of a word

export function commonest() {
  const counts = new Map(Object.entries(session.state.labels_by_class));
  return classes().sort((a, b) => (counts.get(b) ?? 0) - (counts.get(a) ?? 0)).slice(0, 9);
}

// With few classes each keeps its key, so that the fingers can learn it. With many, the `foremost` get the keys.
export const keyed = (foremost) => (classes().length <= KEYS.length ? ownKeys() : foremost().map((name, place) => ({ key: KEYS[place], name })));

// The browser remembers each key's class. The key of one that is gone is the last to be given to another.
function ownKeys() {
  const { project, classes: stored, class_ids: ids } = session.state;
  const place = `fewlabel-keys/${project}`;
  const [before, owners, keyless] = [localStorage.getItem(place), JSON.parse(localStorage.getItem(place)) ?? {}, []];
  const keys = new Map();
  for (const name of classes()) {
    const id = ids[stored.indexOf(name)];
    const free = KEYS.filter((key) => owners[key] && !keys.has(key));
    const key = free.find((one) => id && owners[one].id === id) ?? free.find((one) => owners[one].name === name && !ids.includes(owners[one].id));
    if (key) keys.set(key, (owners[key] = { id, name }));
    else keyless.push({ id, name });
  }
  for (const owner of keyless.sort((a, b) => KEYS.includes(b.name) - KEYS.includes(a.name))) {
    const free = KEYS.filter((key) => !keys.has(key));
    const key = free.find((one) => one === owner.name) ?? free.find((one) => !owners[one]) ?? free[0];
    keys.set(key, (owners[key] = owner));
  }
  if (JSON.stringify(owners) !== before) localStorage.setItem(place, JSON.stringify(owners));
  return KEYS.filter((key) => keys.has(key)).map((key) => ({ key, name: keys.get(key).name }));
}

// The digit row counts by its place, since some keyboards, such as AZERTY, have other signs there without Shift.
export const digitOf = ({ key, code, shiftKey }) => (KEYS.includes(key) ? key : !shiftKey && /^Digit\d$/.test(code) && code.at(-1));

// A key that has no move begins a search for a class. A held key moves only once.
// A digit's move returns a function that takes it back, and that returns one that restores it.
export function pressKey(event, pad, moves = {}) {
  if (isTyping(event) || event.ctrlKey || event.metaKey || event.altKey || event.key === "Shift") return;
  const [move, digit, at] = [pad.moveFor(event) ?? moves[event.key], digitOf(event), event.timeStamp];
  const recent = at - digits.at(-1)?.at < (digit ? DIGIT_MS : WORD_MS) ? digits : [];
  const isText = event.key.length === 1 && (event.key !== " " || recent.length > 0);
  // Where no class begins with a digit, one that is no key is a slip, unless a letter follows.
  const isStray = digit && !move && !isNumeric() && classes().length > 0 && !classes().some((name) => /^\d/.test(name));
  if (move || isStray || event.key === "/") event.preventDefault();
  if (event.repeat) return;
  digits = [];
  if (move || isStray) {
    const takeBack = isStray ? void toast(`No class has the key ${digit}. To type a name, press / first.`) : move();
    if (digit) digits = [...recent, { at, typed: event.key, takeBack }].slice(-MOST_DIGITS);
  } else if (isText) {
    pad.input.focus();
    if (recent.length && event.key !== "/" && !digit) beginName(pad.input, recent);
  }
}

// A name such as "2fa problem" begins with keys that have just answered.
function beginName(input, start) {
  const restorers = start.toReversed().flatMap(({ takeBack }) => takeBack?.() ?? []);
  input.focus();
  input.value = start.map(({ typed }) => typed).join("");
  if (!restorers.length) return hideToast();
  toast(`“${input.value}” seems to begin a name, so what it did is taken back. Escape restores that.`);
  const over = new AbortController();
  const onEscape = ({ key }) => key === "Escape" && (over.abort(), hideToast(), restorers.toReversed().forEach((restore) => restore()));
  input.addEventListener("keydown", onEscape, { capture: true, signal: over.signal });
  input.addEventListener("blur", () => (over.abort(), hideToast()), { signal: over.signal });
}
