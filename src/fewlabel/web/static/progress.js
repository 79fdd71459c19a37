// How the job stands.

import { get } from "./api.js";
import { fill, h, load, number, panel, percent } from "./dom.js";
import { className, colourOf } from "./items.js";
import { poolMap } from "./map.js";
import { accuracyPanel, downloadPanel } from "./results.js";
import { isNumeric, session } from "./session.js";

function bars(pairs, format) {
  if (!pairs.length) return h("p.none", {}, "Nothing yet.");
  const most = Math.max(...pairs.map(([, value]) => value), 1e-9);
  const row = ([name, value]) =>
    h(
      "li.row",
      {},
      h("a.quiet", { href: `#grid?${new URLSearchParams({ class: name })}` }, className(name)),
      h(".bar", {}, h("", { style: { width: percent(value / most, 1), background: colourOf(name) } })),
      h("span.value", {}, format(value)),
    );
  return h("ul.bars", { tabindex: 0 }, pairs.sort((a, b) => b[1] - a[1]).map(row));
}

function confusions(pairs) {
  if (!pairs.length) return h("p.none", {}, "None: the model is seldom torn.");
  const row = ([a, b, share]) => h("li.row", {}, h(".pair", {}, className(a), "or", className(b)), h("span.value", {}, percent(share, 1)));
  return h("ul.bars", {}, pairs.map(row));
}

export function progressView(root, { on }) {
  const [standing, accuracy, counts, shares, confused, map] = Array.from({ length: 6 }, () => h(""));

  function show() {
    const { state } = session;
    const figure = h("p.figure", {}, `${number(state.labelled)} of ${number(state.items)} labelled`);
    fill(standing, panel("What to do next", null, figure, h("p", {}, state.advice.reason), !isNumeric() && h("p.hint", {}, state.unseen_sentence)));
    fill(accuracy, accuracyPanel(state));
    if (isNumeric()) return;
    fill(counts, bars(Object.entries(state.labels_by_class), number));
    const overview = get("overview");
    load(shares, async () => bars((await overview).shares, (share) => percent(share, 1)));
    load(confused, async () => confusions((await overview).confused));
    load(map, async () => poolMap(await get("map")));
  }

  fill(
    root,
    h(".panels", {}, standing, accuracy),
    downloadPanel(session.state),
    !isNumeric() && h(
      ".panels",
      {},
      panel("Your labels", "Labels that people gave, by class.", counts),
      panel("The model's view", "The share of all items that it puts in each class.", shares),
      panel("Classes it confuses", "The share of items that it finds a close call.", confused),
    ),
    !isNumeric() && panel("Map of the pool", "A sample of the items, coloured by class. Ringed ones are labelled. Choose one to see its neighbours.", map),
  );
  let seen = [session.state.revision, session.state.trained].join();
  on(session.changes, "state", () => {
    const now = [session.state.revision, session.state.trained].join();
    if (now !== seen) show();
    seen = now;
  });
  show();
}
