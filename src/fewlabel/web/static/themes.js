// Themes for someone who has no classes yet: groups of alike items, to name, merge or drop.

import { get } from "./api.js";
import { button, empty, fill, h, load, number, options, percent, plural } from "./dom.js";
import { briefView, readInFull } from "./items.js";
import { session } from "./session.js";
import { perform } from "./undo.js";

const ENOUGH_READ = 600;
const COUNTS = [3, 5, 8, 12, 20, 30];
const drafts = new Map(); // by their number, the themes as the person has edited them
let count = 8;

export function themesView(root, { on }) {
  const body = h("");
  const howMany = h("select", { id: "theme-count", onchange: () => ((count = Number(howMany.value)), show()) }, options(COUNTS.map((one) => [one, String(one)]), count));
  let isWaiting = false;
  fill(root, h(".row.heading", {}, h("label", { for: howMany.id }, "Themes to propose"), howMany, h("a.push", { href: "#label" }, "Label one by one instead")), body);

  function show() {
    const { encoded, items, problem } = session.state;
    isWaiting = encoded < Math.min(items, ENOUGH_READ) && !problem;
    if (isWaiting) return fill(body, empty("Reading the items", h("progress", { value: encoded, max: Math.min(items, ENOUGH_READ) }), `Themes come after ${number(Math.min(items, ENOUGH_READ))} of them.`));
    const wanted = count;
    load(fill(body), async () => {
      if (!drafts.has(wanted)) drafts.set(wanted, (await get("themes", { count: wanted })).map(draftOf));
      return themesForm(drafts.get(wanted));
    });
  }

  on(session.changes, "state", () => isWaiting && show());
  show();
}

const draftOf = (theme, place) => ({ ...theme, name: theme.words.slice(0, session.state.has_text ? 1 : 2).join(", ") || `Group ${place + 1}`, unticked: new Set(), isDropped: false });

function themesForm(themes) {
  const [list, submit] = [h("ul.themes"), h("button.primary")];
  const kept = () => themes.filter(({ isDropped }) => !isDropped);
  const ticked = (theme) => theme.items.filter(({ id }) => !theme.unticked.has(id));

  function recount() {
    const names = new Set(kept().map(({ name }) => name.trim().toLowerCase()));
    fill(submit, `Make ${names.size} ${names.size === 1 ? "class" : "classes"}, and label ${plural(kept().flatMap(ticked).length, "item")}`).disabled = !names.size;
  }

  function typical(theme, card) {
    const onchange = ({ target }) => (theme.unticked[target.checked ? "delete" : "add"](card.id), recount());
    const box = h("input", { type: "checkbox", checked: !theme.unticked.has(card.id), onchange, "aria-label": `Item ${card.id} belongs here` });
    return h("li", { "data-id": card.id }, box, button(briefView(card), () => readInFull(card), { kind: "example" }));
  }

  function merge(theme, into) {
    Object.assign(into, { share: into.share + theme.share, items: [...into.items, ...theme.items], words: [...new Set([...into.words, ...theme.words])], unticked: into.unticked.union(theme.unticked) });
    themes.splice(themes.indexOf(theme), 1);
    draw();
  }

  function view(theme) {
    const toggle = button(theme.isDropped ? "Keep" : "Drop", () => ((theme.isDropped = !theme.isDropped), draw()));
    if (theme.isDropped) return h("li.panel", {}, h(".row", {}, h("s", { dir: "auto" }, theme.name), toggle));
    const oninput = ({ target }) => ((theme.name = target.value), recount());
    const name = h("input", { value: theme.name, required: true, pattern: ".*\\S.*", maxlength: 200, dir: "auto", "aria-label": "The theme's name", oninput });
    const others = kept().filter((other) => other !== theme);
    const choices = () => options([["", "Merge into…"], ...others.map((other, place) => [place, other.name])]);
    const into = h("select", { "aria-label": "Merge into", onfocus: () => fill(into, choices()), onchange: () => merge(theme, others[into.value]) }, choices());
    const about = h("p.hint", { dir: "auto" }, `About ${percent(theme.share)} of the items`, theme.words.length > 0 && `: ${theme.words.join(", ")}`);
    return h("li.panel", {}, h(".row", {}, name, into, toggle), about, h("ul.typical", {}, theme.items.map((card) => typical(theme, card))));
  }

  function draw() {
    fill(list, themes.map(view));
    recount();
  }

  function onsubmit(event) {
    event.preventDefault();
    const given = kept().flatMap((theme) => ticked(theme).map((card) => [card, theme.name.trim()]));
    session.view = "classes"; // That is where these can be taken back.
    for (const { name } of kept()) perform({ about: `the new class “${name.trim()}”`, fields: { kind: "add_class", name }, reports: true });
    const fields = { kind: "label", ids: given.map(([card]) => card.id), labels: given.map(([, name]) => name), how: "grid", seen: given[0]?.[0].seen, suggested: true };
    if (given.length) perform({ about: `the labels of the themes' ${plural(given.length, "item")}`, fields, reports: true });
    drafts.clear();
    location.hash = "label";
  }

  draw();
  const hint = "Name each theme, merge those that are one thing, and drop the rest. The ticked items get their theme's name as their label.";
  // Enter in a name must not make all the classes.
  const onkeydown = (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault();
  // The button comes after the last theme, so that no item is labelled unseen.
  return h("form", { onsubmit, onkeydown }, h("p.hint", {}, hint), list, h(".row.end", {}, submit));
}
