// Setting up a project from a dropped file: what is learned from, what an answer is, and the goal.

import { post } from "./api.js";
import { button, fill, h, options, panel, plural, quoted } from "./dom.js";
import { goalFields } from "./goalform.js";

const ROLES = {
  "": "Not learned from",
  text: "Learn from it as text",
  columns: "Learn from it as numbers or dates",
  categories: "Learn from it as categories",
  image: "Learn from the pictures that it names",
  label: "Labels that I already have",
  predicted: "Labels from a model or a rule",
  id: "The items' ids",
};
const TASKS = { "": "One class", multilabel: "Any number of labels", regression: "A number" };
// Each has the name of the flag that a message asks for. One with no choices is typed.
const FLAGS = {
  sheet: ["The sheet or part (--sheet)"],
  header: ["The header's line, or 0 for none (--header)"],
  separator: ["Between the cells (--separator)", { comma: "Comma", semicolon: "Semicolon", tab: "Tab", "|": "|", none: "Nothing: one column" }],
  quotes: ["Quotes (--quotes)", { yes: "Enclose cells", no: "Are part of the text" }],
  decimal: ["The decimal mark (--decimal)", { ".": "Point, as in 1.5", ",": "Comma, as in 1,5" }],
  dates: ["Dates (--dates)", { dmy: "Day first", mdy: "Month first" }],
  files: ["Files to take (--files)", { pictures: "Pictures", documents: "Documents", tables: "Tables" }],
};

export function setupForm({ drop, title, who, back }) {
  const [summary, table, notes, goal, failure] = [h("", { role: "status" }), h(".columns"), h(""), h(".row.bottom"), h("p.problem", { role: "alert", hidden: true })];
  const [task, names] = [h("select", { onchange: () => ((isTaskChosen = true), showGoal()) }, options(Object.entries(TASKS))), h("textarea", { rows: 3, dir: "auto" })];
  const namesField = h("label", {}, "The classes, one a line or with commas between. If there are none yet, themes are proposed", names);
  const yours = h("p", { dir: "auto" });
  const start = h("button.primary", { disabled: true }, "Start labelling");
  const flags = {};
  let roles; // by role, its columns. It is left out until the person changes one.
  let preview, columnsOfRoles, terms, chosen, goalLook, isTaskChosen;
  let turn = 0;

  function flagField([name, [text, choices]]) {
    const onchange = ({ target }) => ((flags[name] = target.value), look());
    return h("label", {}, text, choices ? h("select", { onchange }, options([["", "Find out"], ...Object.entries(choices)])) : h("input", { onchange, placeholder: "Find out" }));
  }

  const reading = h("details", {}, h("summary", {}, "How the file is read"), h(".row.bottom", {}, Object.entries(FLAGS).map(flagField)));

  function columnRow({ name, cells }) {
    const role = Object.keys(ROLES).find((one) => (roles ?? preview.roles)?.[one]?.includes(name));
    const offered = Object.entries(ROLES).filter(([one]) => preview.is_table || ["", "label"].includes(one));
    const onchange = ({ target }) => {
      const before = Object.entries(roles ?? (preview.is_table ? preview.roles : {}) ?? {});
      roles = Object.fromEntries(before.map(([one, columns]) => [one, columns.filter((column) => column !== name)]));
      if (target.value) roles[target.value] = [...(roles[target.value] ?? []), name].sort((a, b) => placeOf(a) - placeOf(b));
      look({ keepsTable: true });
    };
    const select = h("select", { onchange, "aria-label": `The column ${name}` }, options(offered.map(([one, text]) => [one, one || preview.is_table ? text : "Not my labels"]), role));
    return h("li", {}, h("strong", { dir: "auto" }, name), h(".cells.hint", {}, cells.map((cell) => h("bdi", {}, cell || "–"))), select);
  }

  const placeOf = (column) => preview.columns.findIndex(({ name }) => name === column);

  async function look({ keepsTable = false } = {}) {
    const mine = ++turn;
    start.disabled = true;
    fill(summary, h("p.hint", {}, "Reading…"));
    const fresh = await post("preview", { drop, flags, roles }).catch((error) => ({ columns: [], notes: [], ...preview, problem: error.message }));
    if (mine !== turn) return;
    const namesIn = (one) => JSON.stringify(one?.columns.map(({ name }) => name));
    // The person's roles stay, unless the file is now read as having other columns.
    if (roles && fresh.columns.length && namesIn(fresh) !== columnsOfRoles) return (roles = undefined), look();
    [preview, columnsOfRoles] = [fresh, fresh.columns.length ? namesIn(fresh) : columnsOfRoles];
    if (!isTaskChosen && !preview.problem) task.value = preview.labels?.task ?? "";
    fill(yours, preview.labels && `It starts from your ${plural(preview.labels.count, "label")}, such as ${quoted(preview.labels.some)}.`);
    fill(summary, preview.problem ? h("p.problem", {}, preview.problem) : h("p", {}, h("strong", {}, `${plural(preview.items, "item")}.`), ` It learns from ${preview.learns_from}.`));
    if (!keepsTable) fill(table, h("ul", {}, preview.columns.map(columnRow)));
    fill(notes, preview.notes.map((note) => h("p.hint", {}, note)));
    reading.open ||= Object.keys(FLAGS).some((name) => preview.problem?.includes(`--${name}`));
    start.disabled = Boolean(preview.problem);
    showGoal();
  }

  function showGoal() {
    const about = { isNumeric: task.value === "regression", hasText: preview?.has_text ?? goalLook?.hasText, mayBeNone: true };
    namesField.hidden = about.isNumeric;
    if (about.isNumeric === goalLook?.isNumeric && about.hasText === goalLook.hasText) return; // This keeps what was typed.
    const made = goalFields({ ...about, goal: about.isNumeric === goalLook?.isNumeric ? chosen() : undefined });
    [goalLook, terms, chosen] = [about, made.terms, made.chosen];
    fill(goal, made.fields);
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (start.disabled) return;
    const classes = namesField.hidden ? [] : names.value.split(names.value.trim().includes("\n") ? "\n" : ",").filter((name) => name.trim());
    fill(start, "Making the project…").disabled = failure.hidden = true;
    try {
      const { address } = await post("create", { drop, flags, roles, task: task.value || undefined, classes, goal: terms(), who });
      const hasClasses = namesField.hidden || classes.length || terms().find || roles?.label?.length || roles?.predicted?.length;
      location.assign(hasClasses ? address : `${address}#themes`);
    } catch (error) {
      fill(failure, error.message).hidden = false;
    }
    fill(start, "Start labelling").disabled = false;
  }

  look();
  const onkeydown = (event) => event.key === "Enter" && reading.contains(event.target) && event.target.matches("input") && (event.preventDefault(), event.target.blur());
  return h(
    "form.narrow",
    { onsubmit, onkeydown },
    panel(`1. ${title}`, null, summary, notes, reading, table),
    panel("2. Your answers", null, yours, h(".form", {}, h("label", {}, "Each item gets", task), namesField)),
    panel("3. Your goal", "You answer until fewlabel has proven it. You can change it later.", goal),
    failure,
    h(".row.end", {}, button("Another file", back), start),
  );
}
