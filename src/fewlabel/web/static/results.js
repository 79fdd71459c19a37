// What the blind checks found, and the screen on which a job ends.

import { Refusal, get, post } from "./api.js";
import { control } from "./controls.js";
import { button, fill, h, load, number, panel, percent, range, svg, toast } from "./dom.js";
import { downloadPanel } from "./download.js";
import { findsCurve } from "./goal.js";
import { classLink } from "./items.js";
import { hasGoal, isNumeric, isSearch, session } from "./session.js";
import { canUndo, undo } from "./undo.js";

const WEAK = 0.9;
const worst = ({ precision, recall }) => Math.min(precision.estimate, recall.estimate);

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
  const classes = Object.entries((goal ?? audit)?.classes ?? {}).sort(([, one], [, other]) => worst(one) - worst(other));
  if (!classes.length) return null;
  const cell = (interval) => h("td", {}, percent(interval.estimate, 1), " ", h("small", {}, `(${range(interval)})`));
  const caveat = (quality) => (quality.too_rare ? "too rare to vouch for" : worst(quality) < WEAK && "weak");
  const row = ([name, quality]) =>
    h("tr", {}, h("th", { scope: "row" }, classLink(name), caveat(quality) && h("small", {}, caveat(quality))), cell(quality.precision), cell(quality.recall));
  const head = h("tr", {}, ["Class", "Precision", "Recall"].map((title) => h("th", { scope: "col" }, title)));
  const which = goal ? "In the proven file." : "In people's answers and the audited labels together.";
  const hint = `${which} Precision is how many rows with a label deserve it, and recall how many that deserve it have it.`;
  return panel("Each class, the weakest first", hint, h(".quality", { tabindex: 0 }, h("table", {}, head, classes.map(row))));
}

export function sourcesPanel({ source_sentences: sentences }) {
  return sentences.length > 0 && panel("Labels from outside", null, sentences.map((sentence) => h("p.text", {}, sentence)));
}

// The panel shows itself once there are shares, which takes blind checks.
export function sharesPanel(list = h("")) {
  const element = panel(isNumeric() ? "The mean" : "Shares", `Measured for the whole file, with 95% confidence.${control().notes.shares}`, list);
  const row = ({ name, shown }) => h("li.row", {}, isNumeric() ? "Mean" : classLink(name), h("span.value", {}, shown));
  element.hidden = !list.querySelector("li");
  load(list, async () => {
    const shares = await get("shares").catch((error) => (error instanceof Refusal ? [] : Promise.reject(error)));
    element.hidden = !shares.length;
    return h("ul.bars", { tabindex: 0 }, shares.map(row));
  });
  return element;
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

// The end of the job: the promise, the download, the shares and the weak classes. Returns a function that updates it.
export function resultScreen(root) {
  const [promise, findings, download] = [h(""), h(".flow"), hasGoal() && downloadPanel()];
  let seen;
  fill(root, h(".panels.result", {}, promise, download?.element), findings);
  return () => {
    const { ending: [title, sentence], goal, revision, labelled, items } = session.state;
    const now = JSON.stringify([goal, revision]);
    if (now === seen) return;
    seen = now;
    const more = hasGoal() && h("p.hint", {}, `People labelled ${number(labelled)} of ${number(items)} items. `, h("a", { href: "#progress" }, "Change the goal"));
    const back = canUndo() && button("Undo my last answer", () => undo(), { key: "←" });
    fill(promise, h("section.panel", {}, h("h2.figure", {}, title), h("p", {}, sentence), goal.curve && findsCurve(goal), more, h(".row", {}, back)));
    if (!download) return;
    download.update();
    fill(findings, qualityPanel(session.state), !isSearch() && sharesPanel());
  };
}
