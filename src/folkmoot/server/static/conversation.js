// A question and its follow-ups. The address lists their ids, so a reload or a bookmark shows the same ones.

import { get, post } from "./api.js";
import { announce, h, problem } from "./dom.js";
import { askToForget } from "./forgetting.js";
import { form } from "./form.js";
import { Turn } from "./turn.js";

// A browser opens six connections to one server, and each discussion holds one. Stop needs one too.
const MOST_AT_ONCE = 4;

/** Fires "change" when one of its turns does, and "again" with a question that is to be asked anew. */
export class Conversation extends EventTarget {
  turns = [];
  element = h("div.conversation");
  #known = new Set(); // also those out of view, which must be listened to or the server would stop them
  #opening = Promise.resolve();

  constructor() {
    super();
    form.addEventListener("change", () => this.turns.forEach((turn) => turn.showWaysToAskAgain()));
  }

  get ids() {
    return this.turns.map((turn) => turn.id);
  }

  get address() {
    return `#/q/${this.ids.join(",")}`;
  }

  get live() {
    return this.turns.find((turn) => turn.isLive);
  }

  /** Show these questions at once, and the rest of their thread as soon as it is known. */
  open(ids) {
    this.#show(ids.length === 1 && this.ids.includes(ids[0]) ? this.ids : ids);
    this.#opening = ids.length ? this.#showWholeThread() : Promise.resolve();
    return this.#opening;
  }

  /** Put a question to the panel after those in view. Return its turn, or nothing if the user has gone elsewhere. */
  async ask(question) {
    await this.#opening;
    if (this.live) throw new Error("The panel is still talking. Wait for its verdict, or stop it.");
    if ([...this.#known].filter((turn) => turn.isLive).length >= MOST_AT_ONCE) {
      throw new Error(`${MOST_AT_ONCE} discussions are under way. Wait for one, or stop one.`);
    }
    const before = this.turns;
    for (const turn of before.filter((turn) => turn.isLost)) turn.listen();
    const thread = before.map((turn) => turn.reference).filter(Boolean);
    const { id } = await post("discussions", { ...question, thread });
    const turn = this.#turn(id);
    turn.listen(); // under the server's --seed, the same question again is the same turn
    announce("The panel is discussing your question.");
    if (this.turns !== before) return null;
    this.#show([...this.ids, id]);
    return turn;
  }

  async #showWholeThread() {
    const [before, shown] = [this.turns, this.ids];
    try {
      const { ids } = await get(`discussions/${shown.at(-1)}/thread`);
      // An address with several questions says for itself what came before the last.
      const whole = shown.length > 1 ? [...shown, ...ids.slice(ids.indexOf(shown.at(-1)) + 1)] : ids;
      if (this.turns === before && whole.length > shown.length) this.#show(whole);
    } catch (error) {
      if (this.turns !== before) return;
      this.element.prepend(problem(`The rest of this thread could not be loaded. ${error.message}`));
    }
  }

  #show(ids) {
    this.turns = [...new Set(ids)].map((id) => this.#turn(id));
    this.#known = new Set([...this.turns, ...[...this.#known].filter((turn) => turn.isLive)]);
    this.element.replaceChildren(h("h1.unseen", {}, "Discussion"), ...this.turns.map((turn) => turn.element));
    for (const turn of this.turns) {
      if (turn.isLost) turn.listen();
      turn.showWaysToAskAgain();
    }
    this.#showEarlier();
  }

  #turn(id) {
    const known = [...this.#known].find((turn) => turn.id === id);
    if (known) return known;
    const turn = new Turn(id);
    const fire = (name, detail) => this.dispatchEvent(new CustomEvent(name, { detail }));
    turn.addEventListener("change", () => {
      this.#showEarlier();
      fire("change", turn);
    });
    turn.addEventListener("again", ({ detail }) => fire("again", { again: id, ...detail }));
    turn.addEventListener("forget", () => this.#askToForget(turn));
    this.#known.add(turn);
    return turn;
  }

  /** Its follow-ups hold its words, and so does the same question asked again. */
  #askToForget(turn) {
    const scope = (label, turns) => ({ label, ids: turns.map(({ id }) => id), keys: turns.map(({ asked }) => asked?.key) });
    const holdsIt = ({ asked }) => asked && [asked, ...asked.earlier].some(({ key }) => key === turn.asked?.key);
    const own = this.turns.filter((other) => other === turn || holdsIt(other));
    const scopes = [scope(own.length > 1 ? "This question and its follow-ups" : "This question", own)];
    if (own.length < this.turns.length) scopes.push(scope("The whole thread", this.turns));
    askToForget(scopes);
  }

  #showEarlier() {
    const above = new Set();
    for (const turn of this.turns) turn.showEarlier(above).forEach((key) => above.add(key));
  }
}
