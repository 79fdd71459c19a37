// The person's name. On a page that others can open too, nobody gets the name of the server's owner unasked.

import { ask, h } from "./dom.js";

const KEY = "fewlabel/who";
const isLocal = () => location.protocol === "http:" && /^(localhost|127\.[\d.]+|\[::1\])$/.test(location.hostname);

export const keepName = (name) => (localStorage.setItem(KEY, name), name);

export async function whoIsThis({ who = "", is_shared: isShared }) {
  let name = localStorage.getItem(KEY) || (isShared || !isLocal() ? undefined : who);
  while (name === undefined) {
    name = await ask("What is your name?", (finish) => {
      const input = h("input", { required: true, pattern: ".*\\S.*", maxlength: 60, autofocus: true, dir: "auto", "aria-label": "Name" });
      const onsubmit = (event) => (event.preventDefault(), finish(keepName(input.value.trim())));
      const why = "It goes with your answers, so that they are told from other people's. Choose one that nobody else here has.";
      return [h("p", {}, why), h("form.row", { onsubmit }, input, h("button.primary", {}, "Begin"))];
    });
  }
  return name;
}
