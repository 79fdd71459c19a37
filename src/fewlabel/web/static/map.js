// The pool as a map: alike items lie near each other.

import { h, svg } from "./dom.js";
import { classLink, colourOf } from "./items.js";
import { classes, session } from "./session.js";

export function poolMap(points) {
  if (!points.length) return h("p.none", {}, "The items are still being read.");
  const names = classes();
  const counts = new Map(Object.entries(session.state.labels_by_class));
  const dot = ({ id, x, y, label, labelled }) => {
    const rarestFirst = [label ?? []].flat().sort((a, b) => counts.get(a) - counts.get(b));
    const shape = { cx: 10 + 780 * x, cy: 10 + 440 * y, r: labelled ? 4 : 3, fill: colourOf(rarestFirst[0], names) };
    const title = svg("title", {}, `${id}: ${rarestFirst.join("; ") || "no class"}`);
    const circle = svg("circle", { ...shape, class: labelled ? "labelled" : "guessed" }, title);
    circle.addEventListener("click", () => (location.hash = `search?${new URLSearchParams({ like: id })}`));
    return circle;
  };
  const dots = points.sort((a, b) => a.labelled - b.labelled).map(dot);
  const onMap = new Set(points.flatMap(({ label }) => label));
  const legend = h(".row.legend", {}, names.filter((name) => onMap.has(name)).map(classLink), h("span.hint", {}, "◯ Labelled by a person"));
  return [svg("svg", { viewBox: "0 0 800 460", class: "map", role: "img", "aria-label": "A map of the pool, coloured by class" }, ...dots), legend];
}
