// Building elements. Strings only ever become text nodes, so nothing that a user wrote can be markup.

export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name || "div");
  element.className = classes.join(" ");
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") for (const part in value) element.style.setProperty(part, value[part]);
    else if (value !== false && value != null) element.setAttribute(key, value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child));
  return element;
}

export const number = (value) => value.toLocaleString("en");
export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
// A range is rounded outwards, so that it never looks narrower than it is. Twelve digits leave out the noise of floats.
export const tidy = (value) => Number(value.toPrecision(12));
const rounded = (share, way) => percent(way(tidy(1000 * share)) / 1000, 1);
export const range = ({ low, high }) => `${rounded(low, Math.floor)} to ${rounded(high, Math.ceil)}`;
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const button = (text, onclick, { key, kind = "plain", label } = {}) =>
  h(`button.${kind}`, { type: "button", onclick, "aria-label": label }, text, key && h("kbd", { "aria-hidden": true }, key));

export const empty = (title, ...explanation) => h(".empty", {}, h("h2", {}, title), h("p", {}, explanation));

export const panel = (title, hint, ...content) =>
  h("section.panel", {}, h("h2", {}, title), hint && h("p.hint", {}, hint), content);

// Fills `element` with what `make` returns, or says why it could not. A later call overrides a slower earlier one.
export function load(element, make) {
  const turn = (element.turn = Symbol());
  if (!element.firstChild) fill(element, h("p.hint", {}, "Working…"));
  make()
    .catch((error) => h("p.hint", {}, error.message))
    .then((content) => element.turn === turn && fill(element, content));
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  element.append(...children);
  return element;
}

export const when = (seconds) => new Date(1000 * seconds).toLocaleString([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

export const options = (pairs, chosen) => pairs.map(([value, text]) => h("option", { value, selected: value === chosen }, text));

let toastTimer;
export const hideToast = () => (document.querySelector("#toast").hidden = true);

export function toast(message, action) {
  fill(document.querySelector("#toast"), h("span", { dir: "auto" }, message), action).hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(hideToast, 6000 + 40 * message.length);
}

export const quoted = (names) => names.map((name) => `“${name}”`).join(", ");

// Shows what `make` returns in a dialog. Resolves to what it passes to `finish`, or to undefined if the person cancels.
export function ask(title, make, kind = "") {
  const dialog = h(`dialog${kind && "."}${kind}`, { "aria-label": title });
  return new Promise((resolve) => {
    const finish = (result) => (resolve(result), dialog.close(), dialog.remove());
    dialog.addEventListener("close", () => finish());
    document.body.append(fill(dialog, h("h2", { dir: "auto" }, title), make(finish, dialog)));
    dialog.showModal();
    dialog.scrollTop = 0; // The focus may have scrolled the item out of sight.
  });
}

export const confirmed = (title, explanation, deed) =>
  ask(title, (finish) => [explanation, h(".row.end", {}, button("Cancel", () => finish()), button(deed, () => finish(true), { kind: "primary" }))]);

export const isAsking = () => Boolean(document.querySelector("dialog"));

export const closeDialogs = () => document.querySelectorAll("dialog").forEach((dialog) => dialog.close());

export const isTyping = (event) => event.target.matches("input:not([type=checkbox]), select, textarea");

// The second click of a double click lands on whatever the first has put under the pointer, and so does a held Enter.
export function ignoreRepeats() {
  const stop = (event) => (event.preventDefault(), event.stopPropagation());
  const isControl = ({ target }) => target.closest("button, [role=option]");
  addEventListener("click", (event) => event.detail > 1 && isControl(event) && stop(event), true);
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && !event.target.matches("textarea") && stop(event), true);
}
