// The goal: how far it is, and the form that sets it.

import { post } from "./api.js";
import { control } from "./controls.js";
import { button, fill, h, panel, tidy, toast } from "./dom.js";
import { isNumeric, refresh } from "./session.js";

const FOR_CLASSES = {
  accuracy: { aim: "A file that is proven right", asks: "At least this many % right", usual: 95, scale: 100, least: 1, most: 100 },
  shares: { aim: "Each class's share of the file", asks: "To within this many points", usual: 3, scale: 100, least: 0.1, most: 50 },
};
const FOR_NUMBERS = { shares: { aim: "The mean of all items", asks: "To within this much, in the labels' unit", usual: "", scale: 1 } };

export function goalBar({ goal, labelled, unusable, incomplete }) {
  const answers = labelled + unusable - incomplete;
  return h("progress", { value: answers, max: answers + goal.answers_left, "aria-label": "Progress towards the goal" });
}

export function goalPanel(goal) {
  const kinds = isNumeric() ? FOR_NUMBERS : FOR_CLASSES;
  const aims = Object.entries(kinds).map(([value, { aim }]) => h("option", { value, selected: value === goal?.kind }, aim));
  const kind = h("select", { onchange: ask }, aims);
  const [question, amount] = [h("span"), h("input", { type: "number", step: "any", min: 0, required: true })];

  function ask() {
    const { asks, usual, scale, most = "" } = kinds[kind.value];
    fill(question, asks);
    amount.max = most;
    amount.value = kind.value === goal?.kind ? tidy(scale * goal[goal.kind]) : usual;
  }

  async function set(terms) {
    try {
      await post("goal", terms);
      await refresh();
    } catch (error) {
      toast(`The goal was not changed: ${error.message}`);
    }
  }

  function onsubmit(event) {
    event.preventDefault();
    const [value, { scale, most, least = 0 }] = [amount.valueAsNumber, kinds[kind.value]];
    // The server's own refusal speaks of fractions, and this form asks for percentages.
    if (value <= least || value === most) toast(`Give a number above ${least}${most ? ` and under ${most}` : ""}.`);
    else set({ [kind.value]: tidy(value / scale) });
  }

  ask();
  const fields = [h("label", {}, "What you need", kind), h("label", {}, question, amount)];
  const buttons = [h("button.primary", {}, goal ? "Change the goal" : "Set the goal"), goal && button("Clear the goal", () => set({}))];
  const hint = `With a goal, you answer what comes until it is met. All answers so far count.${control().notes.goal}`;
  return panel("Goal", hint, h("form.row.bottom", { onsubmit }, fields, h(".row", {}, buttons)));
}
