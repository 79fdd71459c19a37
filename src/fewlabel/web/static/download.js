// The download of the labelled file, and of the report.

import { get, request } from "./api.js";
import { button, fill, h, load, number, options, panel, percent, toast } from "./dom.js";
import { isSearch, session } from "./session.js";

// A file that is made now would lack the answers that wait, and a label for each item that is not read yet.
async function untilComplete(show, isWanted) {
  while (isWanted()) {
    const { encoded, items, export_waits: waits } = session.state;
    if (session.trouble) throw new Error(session.trouble);
    if (!session.outbox.length && !waits) return;
    if (waits) show(h("progress", { value: encoded, max: items }), `The download starts when all items are read: ${number(encoded)} of ${number(items)}. Stay on this view.`);
    await new Promise((wake) => setTimeout(wake, 200));
  }
}

// Returns the panel, and a function that brings it up to date without losing what the person has chosen.
export function downloadPanel() {
  const accuracy = h("select", { onchange: explain });
  const formats = { csv: "CSV", xlsx: "Excel", jsonl: "JSON Lines", parquet: "Parquet", ris: "RIS, for references" };
  const format = h("select", {}, options(Object.entries(formats)));
  const [promise, waiting, start] = [h("p", { role: "status" }), h("", { role: "status" }), h("button.primary", {}, "Download")];
  const report = button("Get the report", () => save(report, "report", "report.md"));
  const isProven = ({ goal }) => goal?.done && goal.kind === "accuracy";
  let offered;

  function update() {
    const { audit, goal, has_features: hasFeatures } = session.state;
    const whole = isSearch() ? "None: the unread items are ranked" : isProven(session.state) ? "All other items: the proven file" : hasFeatures ? "All other items, with no promise" : "None: the outside labels, with no promise";
    const targets = audit?.measure === "accuracy" ? [0.9, 0.95, 0.98, 0.99].map((target) => [target, `Only where at least ${percent(target)} are right`]) : [];
    const offer = [[0, whole], ...targets];
    if (offer.join() !== offered) fill(accuracy, options(offer, Number(accuracy.value)));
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
      await untilComplete((...parts) => fill(waiting, parts), () => pressed.isConnected);
      const file = pressed.isConnected && (await request(path, { read: (response) => response.blob() }));
      if (file) h("a", { href: URL.createObjectURL(file), download: `${session.state.name}-${ending}` }).click();
      if (file && session.state.problem) toast("The model has stopped, so some rows may have no label. People's answers are all there.");
    } catch (error) {
      toast(`No download: ${error.message}`);
    }
    fill(waiting);
    fill(pressed, title).disabled = false;
  }

  function onsubmit(event) {
    event.preventDefault();
    save(start, `export?${new URLSearchParams({ format: format.value, accuracy: accuracy.value })}`, `labelled.${format.value}`);
  }

  const fields = [h("label", {}, "The model labels", accuracy), h("label", {}, "Format", format)];
  const hint = "Every row, with its label and who gave it: a person, an outside source or the model.";
  return { element: panel("Download", hint, h("form.row.bottom", { onsubmit }, fields, start, report), waiting, promise), update };
}
