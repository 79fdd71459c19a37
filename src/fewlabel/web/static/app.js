// The frame around the views: navigation, the header, and the notice when the server is away.

import { get } from "./api.js";
import { classesView } from "./classes.js";
import { closeDialogs, empty, fill, h, hideToast, ignoreRepeats, isAsking, isTyping, number, plural, toast } from "./dom.js";
import { gridView } from "./grid.js";
import { historyView, reviewView } from "./history.js";
import { followAnswers, redrawAnswers } from "./known.js";
import { labelView } from "./label.js";
import { startSending } from "./outbox.js";
import { progressView } from "./progress.js";
import { dropQueues, dropSuggestions, releaseEarlierItems } from "./queue.js";
import { searchView } from "./search.js";
import { hasGoal, isNumeric, offersThemes, session } from "./session.js";
import { themesView } from "./themes.js";
import { forget, redo, undo } from "./undo.js";
import { keepName, whoIsThis } from "./who.js";

const VIEWS = {
  label: labelView,
  grid: gridView,
  search: searchView,
  history: historyView,
  review: reviewView,
  classes: classesView,
  audit: (root, context) => labelView(root, { ...context, mode: "audit" }),
  progress: progressView,
  themes: themesView,
};
const find = (selector) => document.querySelector(selector);
let leave = () => {};
const waiting = () => session.outbox.length;

function offeredViews() {
  const hidden = [
    !session.state.has_model && ["grid", "search", "classes", "audit", "progress"],
    !session.state.has_features && "grid",
    isNumeric() && ["grid", "classes"],
    hasGoal() && "audit",
    !offersThemes() && "themes",
  ].flat();
  return Object.keys(VIEWS).filter((name) => !hidden.includes(name));
}

// A goal can be set or cleared at any time, also from the command line, and the Audit view goes and comes with that.
function showViews() {
  const names = offeredViews().filter((name) => name !== "themes" || name === session.view || !session.state.classes.length);
  const link = (name, place) =>
    h("a", { href: `#${name}`, title: `Alt+${place + 1}`, "aria-current": name === session.view ? "page" : "false" }, name[0].toUpperCase() + name.slice(1));
  const look = [names, session.view].join();
  if (!names.includes(session.view)) return route();
  if (look !== find("nav").dataset.look) fill(find("nav"), names.map(link)).dataset.look = look;
  find("nav [href='#review']").dataset.count = session.state.disagreements || "";
}

function route() {
  const [wanted, query] = location.hash.slice(1).split("?");
  const name = offeredViews().includes(wanted) ? wanted : "label";
  if (name !== session.view && find("#toast button")) hideToast(); // Its button would change what is out of sight.
  closeDialogs();
  leave();
  // What was done with a list of items cannot be taken back from another list.
  forget((step) => ["search", "history", "review"].includes(step.view));
  session.view = name;
  const listeners = new AbortController();
  const on = (target, type, listener) => target.addEventListener(type, listener, { signal: listeners.signal });
  const root = h(".view", { tabindex: -1 });
  fill(find("main"), root);
  root.focus({ preventScroll: true });
  const close = VIEWS[name](root, { query: new URLSearchParams(query), on });
  leave = () => (listeners.abort(), close?.());
  showViews();
  scrollTo(0, 0);
}

// Whatever is on show was made for one label an item, so it starts again.
function followTask() {
  forget();
  dropQueues();
  route();
  toast("An item can now have several labels. A key switches a label on or off, and Enter confirms.");
}

function showStanding() {
  const { state, trouble } = session;
  fill(find("#count"), `${number(state.labelled)} of ${number(state.items)}`);
  fill(find("#saved"), trouble ? "Not connected" : waiting() ? "Saving…" : "Saved").className = trouble ? "bad" : waiting() ? "" : "good";
  const held = waiting() ? ` ${plural(waiting(), "answer")} will be sent when it is back; this browser keeps them until then.` : "";
  const notice = trouble ? trouble + held : state.problem && `The model has stopped, but your labels are still saved. ${state.problem}`;
  if (find("#banner").textContent !== notice) fill(find("#banner"), notice).hidden = !notice;
  showUnreadable(state.unreadable);
}

function showUnreadable({ count, ids }) {
  const names = ids.join(", ") + (count > ids.length ? ", …" : "");
  find("#unreadable").hidden = !count;
  fill(find("#unreadable summary"), `${plural(count, "picture")} cannot be read, and will not be asked.`);
  if (find("#unreadable p").textContent !== names) fill(find("#unreadable p"), names);
}

function onShortcut(event) {
  const link = event.altKey && !event.ctrlKey && /^Digit/.test(event.code) && find("nav").children[event.code.at(-1) - 1];
  const letter = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
  // With Alt, a Mac types a sign and not the digit.
  const isText = isTyping(event) && !event.target.matches("select") && !(link && /\d/.test(event.key));
  if (isText || isAsking() || !(link || letter === "z" || letter === "y")) return;
  event.preventDefault();
  if (link) location.hash = link.hash;
  else if (!event.repeat) (letter === "z" && !event.shiftKey ? undo : redo)();
}

function rename({ target }) {
  target.value = session.who = keepName(target.value.trim() || session.who);
  target.blur();
}

try {
  ignoreRepeats();
  session.state = await get("state");
  document.title = `${session.state.name} · fewlabel`;
  fill(find("#project-name"), session.state.name);
  if (/\/p\/[^/]+\/$/.test(location.pathname)) Object.assign(find(".brand"), { href: "../../", title: "All projects" });
  find("#who").value = session.who = await whoIsThis(session.state);
  find("#who").addEventListener("change", rename);
  await releaseEarlierItems();
  startSending();
  const listeners = { state: [showViews, showStanding], outbox: [showStanding], task: [followTask], restart: [route], renamed: [dropSuggestions], revision: [followAnswers], answers: [redrawAnswers] };
  for (const [change, some] of Object.entries(listeners)) for (const listener of some) session.changes.addEventListener(change, () => listener());
  addEventListener("hashchange", route);
  addEventListener("keydown", onShortcut);
  addEventListener("beforeunload", (event) => waiting() && session.trouble && event.preventDefault());
  route();
  showStanding();
} catch (error) {
  fill(find("main"), empty("The project could not be opened", `${error.message} Start it with “fewlabel label”, then reload.`));
}
