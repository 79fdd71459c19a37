// Adding, describing, renaming, merging and deleting classes. Each can be undone, but allowing several labels an item cannot.

import { post } from "./api.js";
import { control } from "./controls.js";
import { ask, button, confirmed, empty, fill, h, panel, plural, toast } from "./dom.js";
import { describedClass } from "./items.js";
import { askForClass } from "./picker.js";
import { descriptionOf, offersThemes, refresh, session, takesSeveral } from "./session.js";
import { perform } from "./undo.js";

const change = (about, fields, takeBack) => perform({ about, fields, takeBack, reports: true });
const refusedDrafts = new Map();

async function allowSeveral() {
  const explanation = [
    h("p", {}, "Your answers stay, and those most likely to lack a label are asked again. A class such as “a;b” is split into its labels."),
    h("p", {}, h("strong", {}, "This cannot be undone.")),
  ];
  try {
    if (await confirmed("Allow several labels an item?", explanation, "Allow several labels")) await post("task", { task: "multilabel", who: session.who }).then(refresh);
  } catch (error) {
    toast(`Nothing was changed: ${error.message}`);
  }
}

async function describe(name, namesAt) {
  const before = descriptionOf(name);
  const box = (text, more) => h("textarea", { rows: 3, dir: "auto", ...more }, text);
  const [text, examples] = [box(before.text, { maxlength: 2000, autofocus: true }), box(before.examples.join("\n"))];
  const use = session.state.has_text ? "People see this while they label, and the model learns from it." : "People see this while they label.";
  const isSaved = await ask(`Describe “${name}”`, (finish) => [
    h("p.hint", {}, use),
    h(".form", {}, h("label", {}, "What belongs in it, and what does not", text), h("label", {}, "Examples, one a line. With none, its first labelled items serve", examples)),
    refusedDrafts.has(name) && h("p.text", { dir: "auto" }, "What you wrote before was not saved:\n", refusedDrafts.get(name)),
    h(".row.end", {}, button("Cancel", () => finish()), button("Save", () => finish(true), { kind: "primary" })),
  ]);
  const fields = { kind: "describe_class", name, text: text.value, examples: examples.value.split("\n"), was: [before.text, ...before.examples], names_at: namesAt };
  if (!isSaved) return;
  refusedDrafts.delete(name);
  change(`the description of “${name}”`, fields, ({ isRefused }) => isRefused && refusedDrafts.set(name, `${text.value}\n${examples.value}`));
}

export function classesView(root, { on }) {
  const input = h("input", { dir: "auto", maxlength: 200, required: true, "aria-label": "New class", placeholder: "Name of a new class" });
  const list = h("");
  const counters = new Map();
  let listed;

  function onsubmit(event) {
    event.preventDefault();
    change(`the new class “${input.value.trim()}”`, { kind: "add_class", name: input.value });
    input.value = "";
  }

  function row(name) {
    const namesAt = session.state.revision;
    const rename = (to, deed) => to && to !== name && change(`the ${deed} “${to}”`, { kind: "rename_class", name, to, names_at: namesAt });
    const edit = () => {
      const field = h("input", { dir: "auto", maxlength: 200, required: true, value: name, "aria-label": `New name for ${name}` });
      const close = () => (fill(element), (listed = undefined), show());
      const save = (event) => (event.preventDefault(), rename(field.value.trim(), `change of “${name}” to`), close());
      fill(element, h("form.row", { onsubmit: save }, field, h("button.primary", {}, "Save"), button("Cancel", close)));
      field.select();
    };
    const merge = () => askForClass(`Merge “${name}” into…`, null, { withoutClass: null }).then((chosen) => rename(chosen?.name, `merge of “${name}” into`));
    const remove = () => change(`the deletion of “${name}”`, { kind: "delete_class", name, names_at: namesAt });
    const actions = Object.entries({ Describe: () => describe(name, namesAt), Rename: edit, Merge: merge, Delete: remove });
    const isWaiting = session.outbox.some((action) => action.name === name);
    const buttons = actions.map(([text, action]) => button(text, action, { label: `${text} ${name}` }));
    const count = counters.set(name, h("span.hint")).get(name);
    const element = h("li.row", {}, describedClass(name), count, isWaiting ? h("span.hint.waiting", {}, "Waiting for the server…") : h(".row", {}, buttons));
    return element;
  }

  function show() {
    const { classes, labels_by_class: counts, descriptions } = session.state;
    const now = JSON.stringify([classes, descriptions, session.outbox.map(({ name }) => name)]);
    // The rows are never made anew under someone's typing, nor for a count, which a colleague changes all the time.
    if (now !== listed && !list.querySelector("form")) {
      listed = now;
      const rows = [...classes].sort((a, b) => a.localeCompare(b)).map(row);
      fill(list, rows.length ? h("ul.class-list.panel", {}, rows) : empty("No classes yet", "Add them here, or make them up as you label."));
    }
    for (const [name, counter] of counters) fill(counter, plural(counts[name] || 0, control().answerNoun));
  }

  const themes = offersThemes() && panel("Themes", "Groups of alike items, which you can make into classes.", h("a.button.plain", { href: "#themes" }, "Propose themes"));
  const several = !takesSeveral() && panel("Several labels an item", "Each item has one class now.", button("Allow several…", allowSeveral));
  fill(root, h(".narrow", {}, h("form.row.heading", { onsubmit }, input, h("button.primary", {}, "Add")), list, h(".panels", {}, themes, several)));
  for (const news of ["state", "outbox"]) on(session.changes, news, show);
  show();
}
