// How the job stands.

import { get } from "./api.js";
import { control } from "./controls.js";
import { fill, h, load, number, panel, percent, plural } from "./dom.js";
import { downloadPanel } from "./download.js";
import { findsCurve, goalBar, goalPanel } from "./goal.js";
import { classLink, colourOf } from "./items.js";
import { poolMap } from "./map.js";
import { accuracyPanel, qualityPanel, sharesPanel, sourcesPanel } from "./results.js";
import { isNumeric, session } from "./session.js";

function bars(pairs, format) {
  if (!pairs.length) return h("p.none", {}, "Nothing yet.");
  const most = Math.max(...pairs.map(([, value]) => value), 1e-9);
  const row = ([name, value]) =>
    h(
      "li.row",
      {},
      classLink(name),
      h(".bar", {}, h("", { style: { width: percent(value / most, 1), background: colourOf(name) } })),
      h("span.value", {}, format(value)),
    );
  return h("ul.bars", { tabindex: 0 }, pairs.sort((a, b) => b[1] - a[1]).map(row));
}

function confusions(pairs) {
  if (!pairs.length) return h("p.none", {}, "None: the model is seldom torn.");
  const row = ([a, b, share]) => h("li.row", {}, h(".pair", {}, classLink(a), "or", classLink(b)), h("span.value", {}, percent(share, 1)));
  return h("ul.bars", {}, pairs.map(row));
}

function standingPanel(state) {
  const { goal } = state;
  const gaps = state.incomplete > 0 && h("p.hint", {}, `${plural(state.incomplete, "earlier answer")} may lack a label.`);
  const drift = state.drift && h("p.drift", {}, state.drift.sentence);
  const figure = [h("p.figure", {}, `${number(state.labelled)} of ${number(state.items)} labelled`), gaps, drift, goal?.curve && findsCurve(goal)];
  if (goal?.done) return panel(state.ending[0], null, figure, h("p", {}, goal.sentence));
  if (goal) return panel("What to do next", null, figure, goalBar(state), h("p", {}, goal.sentence), h("a.button.plain", { href: "#label" }, "Go on answering"));
  return panel("What to do next", null, figure, h("p", {}, state.advice.reason), !isNumeric() && h("p.hint", {}, state.unseen_sentence));
}

export function progressView(root, { on }) {
  const [standing, goalForm, findings, shares, counts, guesses, confused, map] = Array.from({ length: 8 }, () => h(""));
  const download = downloadPanel();
  const yours = panel("Your labels", "Labels that people gave, by class.", counts);
  const ofModel = [
    panel("The model's view", "A raw count of its guesses, with no error bar. These are not the classes' true shares.", guesses),
    panel("Classes it confuses", "The share of items that it finds a close call.", confused),
    panel("Map of the pool", `A sample of the items, coloured by class.${control().notes.map} Choose one to see its neighbours.`, map),
  ];
  let terms, seen;

  function show() {
    const { state } = session;
    const [termsNow, now] = [[state.goal?.kind, state.goal?.[state.goal.kind], state.goal?.recall, state.goal?.about].join(), JSON.stringify([state.revision, state.trained, state.items, state.goal, state.drift])];
    if (termsNow !== terms) fill(goalForm, goalPanel(state.goal)); // Other changes must not undo someone's typing.
    if (now === seen) return;
    [terms, seen] = [termsNow, now];
    fill(standing, standingPanel(state));
    // A goal's audit is of labels that later answers correct, so its interval is not the file's accuracy.
    fill(findings, !state.goal && accuracyPanel(state), qualityPanel(state), sharesPanel(shares), sourcesPanel(state));
    download.update();
    yours.hidden = isNumeric() || !state.labelled;
    if (!yours.hidden) fill(counts, bars(Object.entries(state.labels_by_class), number));
    const showsModel = !isNumeric() && state.has_features && state.trained !== null;
    for (const one of ofModel) one.hidden = !showsModel;
    if (!showsModel) return;
    const overview = get("overview");
    load(guesses, async () => bars((await overview).shares, (share) => percent(share, 1)));
    load(confused, async () => confusions((await overview).confused));
    load(map, async () => poolMap(await get("map")));
  }

  findings.className = "contents";
  fill(root, h(".panels", {}, standing, download.element), h(".flow", {}, goalForm, findings, yours, ofModel.slice(0, 2)), ofModel[2]);
  on(session.changes, "state", show);
  show();
}
