// Everything that was done, newest first, and the answers that deserve a second look.

import { tile, tiles } from "./answers.js";
import { get } from "./api.js";
import { button, confirmed, empty, fill, h, load, panel, quoted, toast, when } from "./dom.js";
import { isSameAnswer } from "./items.js";
import { act } from "./outbox.js";
import { announce, isNumeric, session } from "./session.js";

const PAGE = 50;

const DEEDS = {
  label: ({ value }) => `labelled “${value}”`,
  labels: ({ value }) => (value.length ? `labelled ${quoted(value)}` : "said that no label applies"),
  number: ({ value }) => `answered ${value}`,
  unusable: () => "marked not usable",
  withdraw: () => "deleted their annotation",
  skip: () => "skipped",
  add_class: ({ value }) => `added the class “${value}”`,
  rename: ({ previous, value }) => `renamed “${previous}” to “${value}”`,
  delete_class: ({ previous }) => `deleted the class “${previous}”`,
  describe_class: ({ previous }) => `described the class “${previous}”`,
  allow_several: () => "allowed several labels an item",
  split_class: ({ previous }) => `split the class “${previous}” into its labels`,
};
const FINAL = ["allow_several", "split_class"];

export function historyView(root, { query }) {
  const offset = Number(query.get("from")) || 0;
  const page = (text, from) => h("a", { href: `#history?from=${from}` }, text);

  function row(entry) {
    const who = entry.source === "person" ? entry.who : entry.source;
    const deed = entry.item?.blind && entry.kind !== "skip" ? "gave an answer, which is hidden during its blind check" : DEEDS[entry.kind](entry);
    const note = `${who} ${deed} · ${when(entry.at)}${entry.undone ? ` · undone by ${entry.undone_by}` : ""}${entry.picture_replaced ? " · for an earlier picture" : ""}`;
    const isCurrent = ["label", "labels"].includes(entry.kind) && !entry.undone && !entry.picture_replaced && entry.item.answer && isSameAnswer(entry.value, entry.item.answer.label);
    if (entry.item) return tile(entry.item, { note: isCurrent ? `${who} · ${when(entry.at)}` : note });
    const takeBack = async () => {
      const question = h("p", { dir: "auto" }, `${who} ${deed}. The history will say that you took it back.`);
      if (who !== session.who && !(await confirmed(`Undo what ${who} did?`, question, "Undo it"))) return;
      const outcome = await act({ kind: "undo", action: entry.action }).saved;
      if (outcome?.says) toast(outcome.says);
      show();
    };
    return h("li.tile", {}, h("p.text", { dir: "auto" }, note), !entry.undone && !FINAL.includes(entry.kind) && h(".row", {}, button("Undo", takeBack)));
  }

  function show() {
    load(root, async () => {
      const entries = await get("history", { offset });
      if (!entries.length) return empty("Nothing here yet", "Your answers will be listed here, where you can change any of them.");
      const links = [offset > 0 && page("Newer", Math.max(offset - PAGE, 0)), entries.length === PAGE && page("Older", offset + PAGE)];
      return [tiles(entries.map(row)), h(".row.end", {}, links)];
    });
  }

  show();
}

export function reviewView(root, { on }) {
  const failed = new Set();
  // A list that is on show must stay, since the person may be about to click in it. One that failed is tried again.
  function list(route, how, none, offersOf, element = h("")) {
    return load(element, async () => {
      const cards = await get(route).catch((error) => {
        failed.add(() => list(route, how, none, offersOf, element));
        throw error;
      });
      return cards.length ? tiles(cards.map((card) => tile(card, { how, offers: offersOf(card) }))) : h("p.none", {}, none);
    });
  }
  const opinions = (card) => card.opinions.map(([who, label]) => [label, who]);
  const doubts = (card) => [[card.answer.label, "Keep"], [card.instead, "Change to this"]];
  on(session.changes, "tick", () => failed.forEach((again) => (failed.delete(again), again())));
  on(session.changes, "renamed", () => announce("restart")); // The offers have the old names.
  fill(
    root,
    panel("Disagreements", "People gave these items different answers. Choose the one that counts.", list("disagreements", "review", "Nobody disagrees.", opinions)),
    !isNumeric() && session.state.has_model && panel("Likely mistakes", "The model doubts these labels most, judging each without having seen it.", list("mistakes", "mistakes", "The model doubts none.", doubts)),
  );
}
