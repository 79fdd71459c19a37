// The items that this tab has ready, so that the next one shows without a trip to the server.

import { post } from "./api.js";
import { itemView } from "./items.js";
import { session } from "./session.js";

const READY = 4;

export class Queue {
  cards = [];
  loaded = false;
  problem = "";
  #answered = new Map();
  #busy = false;
  #again = false;

  constructor(mode, onChange) {
    this.mode = mode;
    this.holder = `${session.holder}-${mode}`;
    this.onChange = onChange;
  }

  shift() {
    const card = this.cards.shift();
    this.#answered.set(card.id, card);
    this.refill();
    return card;
  }

  putBack(card) {
    this.#answered.delete(card.id);
    this.cards = [card, ...this.cards.filter((other) => other.id !== card.id)];
  }

  // Called once the server has the answer, after which it is the judge of whether the item may come again.
  settled(card) {
    if (!session.trouble) setTimeout(() => this.#answered.get(card.id) === card && this.#answered.delete(card.id), 1000);
  }

  async refill() {
    if (this.closed) return;
    if (this.#busy) return void (this.#again = true);
    this.#busy = true;
    const held = [...this.cards, ...this.#answered.values()].flatMap((card) => [card, ...(card.copies ?? [])]);
    const kept = new Map(held.map((card) => [card.id, card]));
    const keep = [...kept.keys()];
    // An item that was just answered comes again only as a new question, once a later label has reopened it.
    const isNew = ({ id, again }) => !kept.has(id) || again > (kept.get(id).again ?? 0);
    try {
      const count = Math.max(READY - this.cards.length, 0);
      const fresh = await post("next", { holder: this.holder, mode: this.mode, count, keep });
      for (const card of fresh) {
        const known = this.cards.find(({ id }) => id === card.id);
        // A blind card stays blind: the server may not yet know that its answer was undone.
        if (known && !known.blind) Object.assign(known, { suggestions: card.suggestions, chosen: card.chosen, blind: card.blind });
        if (known?.again && known.again === card.again) known.answer = card.answer; // more labels may have come
        if (!known && isNew(card)) this.cards.push({ ...card, view: itemView(card) }); // this loads its picture
      }
      const isTaken = ({ id }) => keep.includes(id) && !fresh.some((card) => card.id === id);
      this.cards = this.cards.filter((card, place) => place === 0 || !isTaken(card)); // the first is on show
      this.problem = "";
    } catch (error) {
      this.problem = error.message;
    }
    this.loaded = true;
    this.#busy = false;
    this.onChange();
    if (this.#again) (this.#again = false), this.refill();
  }

  close() {
    this.closed = true;
    post("next", { holder: this.holder, count: 0 }, true).catch(() => {});
  }
}
