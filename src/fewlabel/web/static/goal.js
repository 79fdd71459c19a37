// The goal: how far it is, and the form that sets it.

import { post } from "./api.js";
import { control } from "./controls.js";
import { button, fill, h, number, panel, tidy, toast } from "./dom.js";
import { svg } from "./map.js";
import { classes, isNumeric, refresh, session } from "./session.js";

const FOR_CLASSES = {
  accuracy: { aim: "A file that is proven right", asks: "At least this many % right", usual: 95, scale: 100, least: 1, most: 100 },
  find: { aim: "All items of one class", asks: "At least this many % found", usual: 95, scale: 100, least: 1, most: 100, term: "recall" },
  shares: { aim: "Each class's share of the file", asks: "To within this many points", usual: 3, scale: 100, least: 0.1, most: 50 },
};
const FOR_NUMBERS = { shares: { aim: "The mean of all items", asks: "To within this much, in the labels' unit", usual: "", scale: 1 } };

export function goalBar({ goal, labelled, unusable, incomplete }) {
  const answers = labelled + unusable - incomplete;
  return h("progress", { value: answers, max: answers + goal.answers_left, "aria-label": "Progress towards the goal" });
}

export function findsCurve({ curve, found, read }) {
  const [x, y] = [(reads) => 44 + (346 * reads) / Math.max(read, 1), (finds) => 130 - (120 * finds) / Math.max(found, 1)];
  const text = (left, top, anchor, words) => svg("text", { x: left, y: top, "text-anchor": anchor }, words);
  return svg(
    "svg",
    { viewBox: "0 0 400 150", class: "finds", role: "img", "aria-label": `Items found against items read: ${found} of ${read}` },
    svg("path", { d: "M44 10V130H390" }),
    svg("path", { d: `M44 130${curve.map(([reads, finds]) => `H${x(reads)}V${y(finds)}`).join("")}`, class: "found" }),
    text(40, 14, "end", number(found)),
    text(40, 27, "end", "found"),
    text(40, 134, "end", "0"),
    text(390, 145, "end", `${number(read)} read`),
  );
}

export function goalPanel(goal) {
  const kinds = isNumeric() ? FOR_NUMBERS : FOR_CLASSES;
  const aims = Object.entries(kinds).map(([value, { aim }]) => h("option", { value, selected: value === goal?.kind }, aim));
  const kind = h("select", { onchange: ask }, aims);
  const [question, amount] = [h("span"), h("input", { type: "number", step: "any", min: 0, required: true })];
  const known = h("datalist", { id: "known-classes" }, classes().map((value) => h("option", { value })));
  const [sought, about] = [h("input", { list: known.id, value: goal?.find, dir: "auto" }), h("input", { value: goal?.about, dir: "auto" })];
  const searching = [h("label", {}, "The class", sought, known), session.state.has_text && h("label", {}, "A description, if you like", about)].filter(Boolean);

  function ask() {
    const { asks, usual, scale, most = "", term = kind.value } = kinds[kind.value];
    sought.required = kind.value === "find";
    for (const field of searching) field.hidden = !sought.required;
    fill(question, asks);
    amount.max = most;
    amount.value = kind.value === goal?.kind ? tidy(scale * goal[term]) : usual;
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
    const [value, { scale, most, least = 0, term = kind.value }] = [amount.valueAsNumber, kinds[kind.value]];
    // The server's own refusal speaks of fractions, and this form asks for percentages.
    if (value <= least || value === most) toast(`Give a number above ${least}${most ? ` and under ${most}` : ""}.`);
    else set({ [term]: tidy(value / scale), ...(sought.required && { find: sought.value, about: about.value }) });
  }

  ask();
  const fields = [h("label", {}, "What you need", kind), searching, h("label", {}, question, amount)];
  const buttons = [h("button.primary", {}, goal ? "Change the goal" : "Set the goal"), goal && button("Clear the goal", () => set({}))];
  const hint = `With a goal, you answer what comes until it is met. All answers so far count.${control().notes.goal}`;
  return panel("Goal", hint, h("form.row.bottom", { onsubmit }, fields, h(".row", {}, buttons)));
}
