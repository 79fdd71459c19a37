// Adding, renaming, merging and deleting classes. Each can be undone, but allowing several labels an item cannot.

import { post } from "./api.js";
import { control } from "./controls.js";
import { ask, button, empty, fill, h, panel, plural, toast } from "./dom.js";
import { className } from "./items.js";
import { askForClass } from "./picker.js";
import { act, refresh, session, takesSeveral } from "./session.js";

async function allowSeveral() {
  const isSure = await ask("Allow several labels an item?", (finish) => [
    h("p", {}, "Your answers stay, and those most likely to lack a label are asked again. A class such as “a;b” is split into its labels."),
    h("p", {}, h("strong", {}, "This cannot be undone.")),
    h(".row.end", {}, button("Cancel", () => finish()), button("Allow several labels", () => finish(true), { kind: "primary" })),
  ]);
  try {
    if (isSure) await post("task", { task: "multilabel", who: session.who }).then(refresh);
  } catch (error) {
    toast(`Nothing was changed: ${error.message}`);
  }
}

export function classesView(root, { on }) {
  const input = h("input", { dir: "auto", maxlength: 200, required: true, "aria-label": "New class", placeholder: "Name of a new class" });
  const list = h("");
  let listed;

  function onsubmit(event) {
    event.preventDefault();
    act({ kind: "add_class", name: input.value }, { says: `Added “${input.value}”.` });
    input.value = "";
  }

  function row(name) {
    const count = session.state.labels_by_class[name];
    const rename = (to) => {
      const merges = session.state.classes.includes(to);
      if (to && to !== name) act({ kind: "rename_class", name, to }, { says: `${merges ? "Merged" : "Renamed"} “${name}” ${merges ? "into" : "to"} “${to}”.` });
    };
    const edit = () => {
      const field = h("input", { dir: "auto", maxlength: 200, required: true, value: name, "aria-label": `New name for ${name}` });
      const close = () => element.replaceWith(row(name));
      const save = (event) => (event.preventDefault(), rename(field.value.trim()), close());
      fill(element, h("form.row", { onsubmit: save }, field, h("button.primary", {}, "Save"), button("Cancel", close)));
      field.select();
    };
    const merge = () => askForClass(`Merge “${name}” into…`, null, { withoutClass: null }).then((chosen) => rename(chosen?.name));
    const remove = () => act({ kind: "delete_class", name }, { says: control().deleted(name, count) });
    const actions = Object.entries({ Rename: edit, Merge: merge, Delete: remove });
    const element = h(
      "li.row",
      {},
      className(name),
      h("span.hint", {}, plural(count, control().answerNoun)),
      h(".row", {}, actions.map(([text, action]) => button(text, action, { label: `${text} ${name}` }))),
    );
    return element;
  }

  function show() {
    const { classes, labels_by_class: counts } = session.state;
    const now = JSON.stringify(counts);
    if (now === listed || list.querySelector("form")) return; // never under someone's typing
    listed = now;
    const rows = [...classes].sort((a, b) => a.localeCompare(b)).map(row);
    fill(list, rows.length ? h("ul.class-list.panel", {}, rows) : empty("No classes yet", "Add them here, or make them up as you label."));
  }

  const several = !takesSeveral() && panel("Several labels an item", "Each item has one class now.", button("Allow several…", allowSeveral));
  fill(root, h(".narrow", {}, h("form.row.heading", { onsubmit }, input, h("button.primary", {}, "Add")), list, several));
  on(session.changes, "state", show);
  on(session.changes, "tick", show);
  show();
}
