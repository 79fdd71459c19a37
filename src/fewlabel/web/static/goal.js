// The goal: how far it is, and the form that sets it.

import { post } from "./api.js";
import { control } from "./controls.js";
import { button, h, number, panel, svg, toast } from "./dom.js";
import { goalFields } from "./goalform.js";
import { classes, isNumeric, refresh, session } from "./session.js";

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
  const { fields, terms } = goalFields({ goal, isNumeric: isNumeric(), classes: classes(), hasText: session.state.has_text });
  const set = (wanted) => post("goal", wanted).then(refresh, (error) => toast(`The goal was not changed: ${error.message}`));
  const onsubmit = (event) => (event.preventDefault(), set(terms()));
  const buttons = [h("button.primary", {}, goal ? "Change the goal" : "Set the goal"), goal && button("Clear the goal", () => set({}))];
  const hint = `With a goal, you answer what comes until it is met. All answers so far count.${control().notes.goal}`;
  return panel("Goal", hint, h("form.row.bottom", { onsubmit }, fields, h(".row", {}, buttons)));
}
