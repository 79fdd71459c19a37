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

let toastTimer;
export function toast(message, action) {
  const box = fill(document.querySelector("#toast"), h("span", { dir: "auto" }, message), action);
  box.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), 6000);
}

export const quoted = (names) => names.map((name) => `“${name}”`).join(", ");

// Shows what `make` returns in the dialog. Resolves to what it passes to `finish`, or to undefined if the person cancels.
export function ask(title, make) {
  const dialog = document.querySelector("dialog");
  return new Promise((resolve) => {
    const finish = (result) => (resolve(result), dialog.close());
    fill(dialog, h("h2", { dir: "auto" }, title), make(finish)).setAttribute("aria-label", title);
    dialog.addEventListener("close", () => resolve(undefined), { once: true });
    dialog.showModal();
    dialog.scrollTop = 0; // The focus may have scrolled the item out of sight.
  });
}

export const isTyping = (event) => event.target.matches("input, select, textarea");
