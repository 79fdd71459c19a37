// The items that this tab has ready, so that the next one shows without a trip to the server.

import { Refusal, get, post } from "./api.js";
import { itemView } from "./items.js";
import { noteCards, personsAnswerOf } from "./known.js";
import { announce, classes, session, tabMemory } from "./session.js";

const READY = 4;
const SPARE = { items: 100, pictures: 40, everyMs: 120000, afterMs: 200 };
const STALLED_MS = 1500;
const queues = new Map();
const holders = tabMemory("holders", []);

// A queue outlives its view, so that a person comes back to the same item, and an undo can bring earlier ones back.
export const queueFor = (mode) => queues.get(mode) ?? queues.set(mode, new Queue(mode)).get(mode);

// The suggestions have the classes' old names, and come again with the next refill.
export function dropSuggestions() {
  for (const queue of queues.values()) for (const card of queue.cards) Object.assign(card, { suggestions: [], chosen: undefined });
}

export const dropQueues = () => queues.clear();

export const release = (holder) => post("next", { holder, count: 0 }, { keepalive: true }).catch(() => {});

// A reload may not have given the tab's items back, so each holder is noted for the next page to do that.
export function holderFor(purpose) {
  const holder = `${session.holder}-${purpose}`;
  holders.write([...new Set([...holders.read(), holder])]);
  return holder;
}

export async function releaseEarlierItems() {
  const earlier = holders.read();
  holders.write([]);
  await Promise.all(earlier.map(release));
}

class Queue {
  cards = [];
  last = ""; // what was last done with one of them
  problem = ""; // why the last request for items failed
  isLoading = false;
  #isOpen = false;
  #isChecked = false; // whether the server has had its say on the cards that were kept while the view was closed
  #answered = new Map();
  #spare = [];
  #stockedAt = -Infinity;
  #again = false;
  #isStalled = false;

  constructor(mode) {
    this.mode = mode;
    this.holder = holderFor(mode);
  }

  // The card to show, which is a spare one if the server has none to give just now.
  get first() {
    while (!this.cards.length && this.#isStalled && this.#spare.length) {
      const card = this.#spare.shift();
      this.#stockedAt = -Infinity;
      if (!personsAnswerOf(card.id) && !this.#answered.has(card.id)) this.cards.push(card);
    }
    return this.#isChecked || this.#isStalled ? this.cards[0] : undefined;
  }

  open() {
    [this.#isOpen, this.#isChecked, this.#isStalled] = [true, false, Boolean(session.trouble)];
    this.#dropAnswered();
    this.refill();
  }

  close() {
    this.#isOpen = false;
    release(this.holder);
  }

  remove(card) {
    this.cards = this.cards.filter((other) => other.id !== card.id);
    this.#answered.set(card.id, card);
    this.refill();
    announce("queue");
  }

  putBack(card, place = 0) {
    card.suggestions = card.suggestions.filter(([name]) => classes().includes(name));
    this.#answered.delete(card.id);
    this.cards = this.cards.filter((other) => other.id !== card.id).toSpliced(place, 0, card);
    announce("queue");
  }

  // Called once the server has the answer, after which it is the judge of whether the item may come again.
  settled(card) {
    setTimeout(() => this.#answered.get(card.id) === card && this.#answered.delete(card.id), 1000);
  }

  async refill() {
    if (!this.#isOpen) return;
    if (this.isLoading) return void (this.#again = true);
    this.isLoading = true;
    const timer = setTimeout(() => ((this.#isStalled = true), announce("queue")), STALLED_MS);
    try {
      await this.#fetch();
      [this.problem, this.#isStalled] = ["", false];
      this.#stock();
    } catch (error) {
      [this.problem, this.#isStalled] = [error.message, !(error instanceof Refusal)];
    }
    clearTimeout(timer);
    [this.isLoading, this.#isChecked] = [false, true];
    announce("queue");
    if (!this.#isOpen) release(this.holder);
    else if (this.#again) (this.#again = false), this.refill();
  }

  async #fetch() {
    const held = () => new Map([...this.cards, ...this.#answered.values()].flatMap((card) => [card, ...(card.copies ?? [])]).map((card) => [card.id, card]));
    const kept = held();
    const [keep, count] = [[...kept.keys()], Math.max(READY - this.cards.length, 0)];
    const fresh = noteCards(await post("next", { holder: this.holder, mode: this.mode, count, keep }));
    const shown = this.first;
    for (const card of fresh) {
      const [known, before] = [this.cards.find(({ id }) => id === card.id), kept.get(card.id) ?? held().get(card.id)];
      // A blind card stays blind: the server may not yet know that its answer was undone.
      if (known && !known.blind) Object.assign(known, { suggestions: card.suggestions, chosen: card.chosen, blind: card.blind });
      if (known?.again && known.again === card.again) known.answer = card.answer; // more labels may have come
      // An item that was just answered comes again only as a new question, once a later label has reopened it.
      if (!known && (!before || card.again > (before.again ?? 0))) this.cards.push({ ...card, view: itemView(card) }); // this loads its picture
    }
    const isTaken = ({ id }) => kept.has(id) && !fresh.some((card) => card.id === id);
    this.cards = this.cards.filter((card) => card === shown || !isTaken(card));
    this.#dropAnswered(shown);
    if (!count && this.cards.length < READY) this.#again = true;
  }

  // The card on show stays, since the next key would land on another.
  #dropAnswered(shown) {
    this.cards = this.cards.filter((card) => card === shown || !personsAnswerOf(card.id) || (card.again && personsAnswerOf(card.id).unasked));
  }

  async #stock() {
    if (this.mode === "audit" || !session.state.has_model || performance.now() - this.#stockedAt < SPARE.everyMs) return;
    this.#stockedAt = performance.now();
    await new Promise((wake) => setTimeout(wake, SPARE.afterMs));
    const hasPictures = this.cards.some((card) => "image" in card);
    const cards = await get("spare", { count: hasPictures ? SPARE.pictures : SPARE.items }).catch(() => null);
    if (!cards) return void (this.#stockedAt = -Infinity);
    this.#spare = [];
    for (const card of noteCards(cards)) {
      // Pictures are loaded one by one, so that they never hold up an answer.
      const view = "image" in card ? itemView(card, 600) : undefined;
      const isReady = (await view?.querySelector("img").decode().catch(() => false)) !== false;
      if (isReady) this.#spare.push({ ...card, view, how: "random" });
    }
  }
}
