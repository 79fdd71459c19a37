// The fields in which a person says what they need, on the start screen and under Progress.

import { fill, h, options, tidy } from "./dom.js";

const FOR_CLASSES = {
  accuracy: { aim: "A file that is proven right", asks: "At least this many % right", usual: 95, scale: 100, least: 1, most: 100 },
  find: { aim: "All items of one class", asks: "At least this many % found", usual: 95, scale: 100, least: 1, most: 100, term: "recall" },
  shares: { aim: "Each class's share of the file", asks: "To within this many points", usual: 3, scale: 100, least: 0.1, most: 50 },
};
const FOR_NUMBERS = { shares: { aim: "The mean of all items", asks: "To within this much, in the labels' unit", usual: "", scale: 1 } };
const NONE = { aim: "Nothing yet: just label" };

// Returns the fields, and functions that give the terms for the server, and the `goal` as it is typed.
export function goalFields({ goal, isNumeric, classes = [], hasText, mayBeNone = false }) {
  const kinds = { ...(isNumeric && mayBeNone && { none: NONE }), ...(isNumeric ? FOR_NUMBERS : FOR_CLASSES), ...(mayBeNone && { none: NONE }) };
  const kind = h("select", { onchange: show }, options(Object.entries(kinds).map(([value, { aim }]) => [value, aim]), goal?.kind));
  const [question, amount] = [h("span"), h("input", { type: "number", step: "any", oninput: check })];
  const known = h("datalist", { id: "known-classes" }, classes.map((value) => h("option", { value })));
  const [sought, about] = [h("input", { list: known.id, value: goal?.find, dir: "auto" }), h("input", { value: goal?.about, dir: "auto" })];
  const searching = [h("label", {}, "The class", sought, known), hasText && h("label", {}, "A description, if you like", about)].filter(Boolean);
  const amountField = h("label", {}, question, amount);

  function show() {
    const { asks, usual = "", scale, term = kind.value } = kinds[kind.value];
    [sought.required, amount.required, amountField.hidden] = [kind.value === "find", Boolean(asks), !asks];
    for (const field of searching) field.hidden = !sought.required;
    fill(question, asks);
    amount.value = kind.value === goal?.kind ? tidy(scale * goal[term]) : usual;
    check();
  }

  // The server's own refusal speaks of fractions, and this form asks for percentages.
  function check() {
    const { least = 0, most } = kinds[kind.value];
    const isWrong = amount.valueAsNumber <= least || amount.valueAsNumber >= most;
    amount.setCustomValidity(isWrong ? `Give a number above ${least}${most ? ` and under ${most}` : ""}.` : "");
  }

  function terms() {
    const { asks, scale, term = kind.value } = kinds[kind.value];
    return { ...(asks && { [term]: tidy(amount.valueAsNumber / scale) }), ...(sought.required && { find: sought.value, about: about.value }) };
  }

  show();
  return { fields: [h("label", {}, "What you need", kind), searching, amountField], terms, chosen: () => ({ kind: kind.value, ...terms() }) };
}
