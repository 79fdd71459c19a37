// The frame around the views: navigation, the header, and the notice when the server is away.

import { classesView } from "./classes.js";
import { empty, fill, h, isTyping, number, plural, toast } from "./dom.js";
import { gridView } from "./grid.js";
import { historyView, reviewView } from "./history.js";
import { labelView } from "./label.js";
import { progressView } from "./progress.js";
import { searchView } from "./search.js";
import { connect, hasGoal, isNumeric, session, setWho, undo, waiting } from "./session.js";

const VIEWS = {
  label: labelView,
  grid: gridView,
  search: searchView,
  history: historyView,
  review: reviewView,
  classes: classesView,
  audit: (root, context) => labelView(root, { ...context, mode: "audit" }),
  progress: progressView,
};
const find = (selector) => document.querySelector(selector);
let leave = () => {};
let open; // the name of the view on show

function offeredViews() {
  const hidden = [
    !session.state.has_model && ["grid", "search", "classes", "audit", "progress"],
    !session.state.has_features && "grid",
    isNumeric() && ["grid", "classes"],
    hasGoal() && "audit",
  ].flat();
  return Object.keys(VIEWS).filter((name) => !hidden.includes(name));
}

// A goal can be set or cleared at any time, also from the command line, and the Audit view goes and comes with that.
function showViews() {
  const names = offeredViews();
  if (names.length === find("nav").children.length) return;
  const link = (name, place) =>
    h("a", { href: `#${name}`, title: `Alt+${place + 1}`, "aria-current": name === open ? "page" : "false" }, name[0].toUpperCase() + name.slice(1));
  fill(find("nav"), names.map(link));
  if (!names.includes(open)) route();
}

function route() {
  const [wanted, query] = location.hash.slice(1).split("?");
  const name = (open = offeredViews().includes(wanted) ? wanted : "label");
  leave();
  const listeners = new AbortController();
  const on = (target, type, listener) => target.addEventListener(type, listener, { signal: listeners.signal });
  const root = h(".view", { tabindex: -1 });
  fill(find("main"), root);
  root.focus({ preventScroll: true });
  const close = VIEWS[name](root, { query: new URLSearchParams(query), on });
  leave = () => (listeners.abort(), close?.());
  for (const link of find("nav").children) link.setAttribute("aria-current", link.hash === `#${name}` ? "page" : "false");
  scrollTo(0, 0);
}

// Whatever is on show was made for one label an item, so it starts again.
function followTask() {
  find("dialog").close();
  route();
  toast("An item can now have several labels. A key switches a label on or off, and Enter confirms.");
}

function showStanding() {
  const { state, trouble } = session;
  fill(find("#count"), `${number(state.labelled)} of ${number(state.items)}`);
  fill(find("#saved"), trouble ? "Not connected" : waiting() ? "Saving…" : "Saved").className = trouble ? "bad" : waiting() ? "" : "good";
  find("nav [href='#review']").dataset.count = state.disagreements || "";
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
  const view = event.altKey && offeredViews()[Number(event.code.replace("Digit", "")) - 1];
  if (isTyping(event) || find("dialog").open) return;
  if (view) location.hash = view;
  else if ((event.ctrlKey || event.metaKey) && event.key === "z") undo();
  else return;
  event.preventDefault();
}

try {
  await connect();
  document.title = `${session.state.name} · fewlabel`;
  fill(find("#project-name"), session.state.name);
  find("#who").value = session.who;
  find("#who").addEventListener("change", (event) => (setWho(event.target.value), event.target.blur()));
  session.changes.addEventListener("state", showViews);
  session.changes.addEventListener("task", followTask);
  for (const change of ["state", "outbox"]) session.changes.addEventListener(change, showStanding);
  addEventListener("hashchange", route);
  addEventListener("keydown", onShortcut);
  addEventListener("beforeunload", (event) => waiting() && session.trouble && event.preventDefault());
  showViews();
  showStanding();
} catch (error) {
  fill(find("main"), empty("The project could not be opened", `${error.message} Start it with “fewlabel label”, then reload.`));
}
