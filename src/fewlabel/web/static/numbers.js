// A box for a number. Only the server reads what is typed, and the box shows what it makes of that.

import { Refusal, get } from "./api.js";
import { fill, h } from "./dom.js";

export function numberBox(choose, current) {
  const input = h("input", { placeholder: "Type a number", inputmode: "decimal", maxlength: 200, autocomplete: "off", "aria-label": "Number", value: current, oninput, onkeydown });
  const reading = h("p.hint.reading", { role: "status" });
  let refused; // the text that the server has said that it cannot read

  async function oninput() {
    const text = input.value.trim();
    fill(reading);
    const outcome = text && (await get("number", { text }).catch((error) => error));
    if (text !== input.value.trim() || !outcome) return;
    refused = outcome instanceof Refusal ? text : undefined;
    fill(reading, refused ? outcome.message : outcome.label && `Read as ${outcome.label}`).classList.toggle("bad", Boolean(refused));
  }

  function onkeydown(event) {
    const text = input.value.trim();
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    event.stopPropagation();
    if (!text || text === refused) return;
    input.value = "";
    fill(reading);
    input.blur();
    choose(text);
  }

  input.addEventListener("focus", () => input.select());
  return { element: h(".picker", {}, input, reading), input, clear: () => ((input.value = ""), fill(reading)) };
}
