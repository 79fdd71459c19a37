// What the audit found, and the download.

import { get } from "./api.js";
import { fill, h, load, panel, percent, toast } from "./dom.js";
import { className } from "./items.js";
import { svg } from "./map.js";

export function accuracyPanel({ audit, audit_sentence: sentence }) {
  const link = h("a.button.plain", { href: "#audit" }, audit ? "Go on auditing" : "Start an audit");
  if (!audit) return panel("Accuracy", "Not known yet. An audit measures it: you label a random sample, with no suggestions on show.", link);
  if (audit.measure !== "accuracy") return panel("Error", null, h("p", {}, sentence), link);
  const row = ([name, { estimate, low, high }]) =>
    h("li.row", {}, className(name), h("span.value", {}, `${percent(estimate)} (${percent(low)}–${percent(high)})`));
  const calibration = `The model's confidence differs from its accuracy by ${(100 * audit.calibration_error).toFixed(1)} points on average.`;
  return panel(
    "Accuracy",
    null,
    h("p.figure", {}, `${percent(audit.low)} to ${percent(audit.high)}`),
    h("p", {}, sentence),
    h("details", {}, h("summary", {}, "By class, and calibration"), h("ul.bars", {}, Object.entries(audit.by_class).map(row)), h("p.hint", {}, calibration), reliability(audit.reliability)),
    link,
  );
}

function reliability(bins) {
  const at = (confidence, accuracy) => ({ cx: 30 + 160 * confidence, cy: 170 - 160 * accuracy });
  return svg(
    "svg",
    { viewBox: "0 0 200 195", class: "reliability", role: "img", "aria-label": "Accuracy against confidence" },
    svg("path", { d: "M30 10V170H190M30 170L190 10" }),
    ...bins.map(({ confidence, accuracy, share }) => svg("circle", { ...at(confidence, accuracy), r: 2 + 7 * Math.sqrt(share) })),
    svg("text", { x: 110, y: 188 }, "Confidence, 0 to 100%"),
    svg("text", { x: -90, y: 20, transform: "rotate(-90)" }, "Accuracy, 0 to 100%"),
  );
}

export function downloadPanel({ audit, name }) {
  const options = (pairs) => pairs.map(([value, text]) => h("option", { value }, text));
  const targets = audit?.measure === "accuracy" ? [0.9, 0.95, 0.98, 0.99].map((target) => [target, `Only where at least ${percent(target)} are right`]) : [];
  const accuracy = h("select", { onchange: explain }, options([[0, "All other items, with no promise"], ...targets]));
  const formats = { csv: "CSV", xlsx: "Excel", jsonl: "JSON Lines", parquet: "Parquet", ris: "RIS, for references" };
  const format = h("select", {}, options(Object.entries(formats)));
  const [promise, start] = [h("p", { role: "status" }), h("button.primary", {}, "Download")];

  function explain() {
    load(promise, async () => (Number(accuracy.value) ? (await get("certificate", { accuracy: accuracy.value })).sentence : ""));
  }

  async function onsubmit(event) {
    event.preventDefault();
    fill(start, "Preparing…").disabled = true;
    try {
      const response = await fetch(`api/export?${new URLSearchParams({ format: format.value, accuracy: accuracy.value })}`);
      if (!response.ok) throw new Error((await response.json()).error);
      h("a", { href: URL.createObjectURL(await response.blob()), download: `${name}-labelled.${format.value}` }).click();
    } catch (error) {
      toast(`No download: ${error.message}`);
    }
    fill(start, "Download").disabled = false;
  }

  const fields = [h("label", {}, "The model labels", accuracy), h("label", {}, "Format", format)];
  return panel("Download", "Every row, with its label and who gave it: a person or the model.", h("form.row.bottom", { onsubmit }, fields, start), promise);
}
