// What the blind checks found, and the download.

import { Refusal, get, post } from "./api.js";
import { button, fill, h, load, panel, percent, range, toast } from "./dom.js";
import { className } from "./items.js";
import { svg } from "./map.js";
import { isNumeric, isSearch, session } from "./session.js";

export function accuracyPanel({ audit, audit_sentence: sentence }) {
  const link = h("a.button.plain", { href: "#audit" }, audit ? "Go on auditing" : "Start an audit");
  if (!audit) return panel("Accuracy", "Not known yet. An audit measures it: you label a random sample, with no suggestions on show.", link);
  const ways = h(".row.bottom", {}, link, button("Start a new audit", startNewAudit));
  if (audit.measure !== "accuracy") return panel("Error", null, h("p", {}, sentence), ways);
  const calibration = `The model's confidence differs from its accuracy by ${(100 * audit.calibration_error).toFixed(1)} points on average.`;
  return panel(
    "Accuracy",
    null,
    h("p.figure", {}, range(audit)),
    h("p", {}, sentence),
    h("details", {}, h("summary", {}, "Calibration"), h("p.hint", {}, calibration), reliability(audit.reliability)),
    ways,
  );
}

async function startNewAudit({ currentTarget: pressed }) {
  pressed.disabled = true;
  try {
    await post("audit", { who: session.who });
    location.hash = "audit";
  } catch (error) {
    toast(`No new audit: ${error.message}`);
  }
  pressed.disabled = false;
}

// Until a goal is met, its audit may be of labels that will never be in the file.
export function qualityPanel({ goal, audit }) {
  const classes = Object.entries((goal ?? audit)?.classes ?? {});
  if (!classes.length) return null;
  const cell = (interval) => h("td", {}, percent(interval.estimate, 1), " ", h("small", {}, `(${range(interval)})`));
  const row = ([name, { precision, recall, too_rare: isRare }]) =>
    h("tr", {}, h("th", { scope: "row" }, className(name), isRare && h("small", {}, "too rare to vouch for")), cell(precision), cell(recall));
  const head = h("tr", {}, ["Class", "Precision", "Recall"].map((title) => h("th", { scope: "col" }, title)));
  const which = goal ? "In the proven file." : "In people's answers and the audited labels together.";
  const hint = `${which} Precision is how many rows with a label deserve it, and recall how many that deserve it have it.`;
  return panel("Each class", hint, h(".quality", { tabindex: 0 }, h("table", {}, head, classes.map(row))));
}

export function sourcesPanel({ source_sentences: sentences }) {
  return sentences.length > 0 && panel("Labels from outside", null, sentences.map((sentence) => h("p.text", {}, sentence)));
}

export async function measuredShares() {
  const row = ({ name, shown }) => h("li.row", {}, isNumeric() ? "Mean" : className(name), h("span.value", {}, shown));
  try {
    return h("ul.bars", { tabindex: 0 }, (await get("shares")).map(row));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return h("p.none", {}, `Not known yet. That takes blind checks, ${session.state.goal && !isSearch() ? "which come as you answer" : isSearch() ? "from another goal" : "from a goal or an audit"}.`);
  }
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

// Returns the panel, and a function that brings it up to date without losing what the person has chosen.
export function downloadPanel() {
  const options = (pairs) => pairs.map(([value, text]) => h("option", { value }, text));
  const accuracy = h("select", { onchange: explain });
  const formats = { csv: "CSV", xlsx: "Excel", jsonl: "JSON Lines", parquet: "Parquet", ris: "RIS, for references" };
  const format = h("select", {}, options(Object.entries(formats)));
  const [promise, start] = [h("p", { role: "status" }), h("button.primary", {}, "Download")];
  const report = button("Get the report", () => save(report, "report", "report.md"));
  const isProven = ({ goal }) => goal?.done && goal.kind === "accuracy";
  let offered;

  function update() {
    const { audit, goal, has_features: hasFeatures } = session.state;
    const whole = isSearch() ? "None: the unread items are ranked" : isProven(session.state) ? "All other items: the proven file" : hasFeatures ? "All other items, with no promise" : "None: the outside labels, with no promise";
    const targets = audit?.measure === "accuracy" ? [0.9, 0.95, 0.98, 0.99].map((target) => [target, `Only where at least ${percent(target)} are right`]) : [];
    const offer = [[0, whole], ...targets];
    if (offer.join() !== offered) fill(accuracy, options(offer));
    offered = offer.join();
    report.hidden = !goal?.done && !isSearch();
    explain();
  }

  function explain() {
    load(promise, async () => {
      const { goal } = session.state;
      if (Number(accuracy.value)) return (await get("certificate", { accuracy: accuracy.value })).sentence;
      if (isSearch()) return goal.standing;
      if (isProven(session.state)) return "This is the file that the goal has proven.";
      return goal && (goal.done ? "The goal's promise is not about the single labels in this file." : "The goal is not met, so nothing is promised about this file.");
    });
  }

  async function save(pressed, path, ending) {
    const title = pressed.textContent;
    fill(pressed, "Preparing…").disabled = true;
    try {
      const response = await fetch(`api/${path}`);
      if (!response.ok) throw new Error((await response.json()).error);
      h("a", { href: URL.createObjectURL(await response.blob()), download: `${session.state.name}-${ending}` }).click();
    } catch (error) {
      toast(`No download: ${error.message}`);
    }
    fill(pressed, title).disabled = false;
  }

  function onsubmit(event) {
    event.preventDefault();
    save(start, `export?${new URLSearchParams({ format: format.value, accuracy: accuracy.value })}`, `labelled.${format.value}`);
  }

  const fields = [h("label", {}, "The model labels", accuracy), h("label", {}, "Format", format)];
  const hint = "Every row, with its label and who gave it: a person, an outside source or the model.";
  return { element: panel("Download", hint, h("form.row.bottom", { onsubmit }, fields, start, report), promise), update };
}
