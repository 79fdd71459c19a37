// Undo and redo. Each view takes back only what was done in it, and says what that was.

import { button, toast } from "./dom.js";
import { answerOf } from "./known.js";
import { act } from "./outbox.js";
import { announce, session } from "./session.js";

let done = [];
let undone = [];
const here = (step) => step.view === session.view;

// A step has these, all but the first if it likes:
//   about     what it does, as in "“ant” for item 7"
//   fields    the action to send
//   apply     shows it on the page, also at a redo, and if the server refuses its undo
//   takeBack  does the opposite, also if the server refuses it
//   reports   whether it shows only once the server has done it, and then with the server's own words
export function perform(plan) {
  undone = undone.filter((step) => !here(step));
  return run({ ...plan, view: session.view });
}

function run(step) {
  done.push(step);
  if (!step.fields) return step.apply(), step;
  step.restores = [...(step.fields.ids ?? []), ...(step.fields.copies ?? [])].map((id) => [id, answerOf(id)]);
  const { token } = Object.assign(step, act(step.fields));
  step.apply?.(step); // This comes second, so that the next item already has a class that the answer has made.
  if (step.reports && session.trouble) toast(`This will be done when the server is back: ${step.about}.`);
  step.saved.then((outcome) => {
    if (step.token !== token || !done.includes(step)) return;
    if (!outcome || (step.reports && !outcome.action)) done = done.filter((other) => other !== step);
    if (!outcome) step.takeBack?.({ isRefused: true });
    else if (outcome.says) toast(outcome.says, outcome.action && here(step) && button("Undo", () => undo(step)));
  });
  return step;
}

export const canUndo = () => done.some(here);

// A step that is taken back `quietly` was probably never meant, so only the function that this returns can redo it.
export function undo(step = done.findLast(here), { quietly = false } = {}) {
  if (!done.includes(step)) return toast("Nothing to undo in this view. Earlier answers can be changed under History.");
  done = done.filter((other) => other !== step);
  const say = (text = `Took back ${step.about}.`) => quietly || (undone.push(step), toast(text, button("Redo", () => redo(step))));
  const sent = step.token && act({ kind: "undo", of: step.token, restores: step.restores });
  step.takeBack?.({ quietly });
  if (!step.reports) say();
  else if (session.trouble) toast(`This will be taken back when the server is there: ${step.about}.`);
  sent?.saved.then((outcome) => {
    if (!outcome) (undone = undone.filter((other) => other !== step)), step.apply?.({ ...step, isRefused: true });
    else if (step.reports) say(outcome.says ?? undefined);
    announce("undone");
  });
  return () => run(step);
}

export function redo(step = undone.findLast(here)) {
  if (!undone.includes(step)) return toast("Nothing to redo in this view.");
  undone = undone.filter((other) => other !== step);
  if (!step.reports) toast(`Restored ${step.about}.`);
  run(step);
}

export function forget(isOver = () => true) {
  [done, undone] = [done, undone].map((steps) => steps.filter((step) => !isOver(step)));
}
