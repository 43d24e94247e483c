// One question of a conversation: what was asked, and its discussion as it streams in.

import { Refusal, addressOf, events, post } from "./api.js";
import { LONG_QUESTION, drawEarlier, drawQuestion } from "./asked.js";
import { announce, h, problem } from "./dom.js";
import { waysToAskAgain } from "./form.js";
import { forget, keep, recall } from "./kept.js";

const REDRAW_MS = 80;
const RETRY_MS = [250, 1000, 2000, 4000];
const GONE = "This discussion ended without a verdict. What this browser had of it is kept here.";

/** Fires "change" when it is described and when it ends, "again" with a form when it is to be asked anew, and "forget". */
export class Turn extends EventTarget {
  asked = null;
  isLive = false;
  wasLive = false; // it did not come from the store
  isLost = false; // the server could not be heard, and may know more than is shown
  #isMissing = false; // the server does not have it
  #hasVerdict = false;
  #isListening = false;
  #view = null;
  #texts = {};
  #redraw = null;
  #pause = REDRAW_MS;
  #earlierKeys;
  #earlier = h("div");
  #eyebrow = h("p.eyebrow");
  #head = h("header.asked");
  #talk = h("div");
  #foot = h("div.turn-foot");
  #again = h("span");
  element = h("article.turn", {}, this.#earlier, this.#head, this.#talk, this.#foot);

  constructor(id) {
    super();
    this.id = id;
    this.listen();
  }

  /** What the server needs in order to carry this turn into a later one; null if there is nothing to carry. */
  get reference() {
    if (this.#isMissing && !this.asked) return null;
    return { id: this.id, written: this.#hasVerdict ? null : this.asked?.written };
  }

  stop() {
    return post(`discussions/${this.id}/stop`);
  }

  async listen() {
    if (this.#isListening) return;
    this.#isListening = true;
    const ending = await this.#hearToTheEnd();
    this.#isListening = false;
    this.#end(ending);
  }

  /** Show what members were told had been said before, but for the questions with these keys, which are above. */
  showEarlier(above) {
    const exchanges = this.asked?.earlier.filter(({ key }) => !above.has(key)) ?? [];
    const keys = exchanges.map(({ key }) => key);
    if (keys.join() !== this.#earlierKeys) this.#earlier.replaceChildren(...drawEarlier(exchanges));
    this.#earlierKeys = keys.join();
    return [...keys, this.asked?.key];
  }

  showWaysToAskAgain() {
    const buttons = (this.asked ? waysToAskAgain(this.asked) : []).map(([label, form]) =>
      h("button.quiet", { onclick: () => this.dispatchEvent(new CustomEvent("again", { detail: form })) }, label),
    );
    this.#again.replaceChildren(...buttons);
  }

  async #hearToTheEnd() {
    let failure = new Refusal("The connection to the server was lost.", 0);
    for (let tries = 0; tries < RETRY_MS.length; tries++) {
      try {
        for await (const event of events(`discussions/${this.id}/events`)) {
          if (event.kind === "end") return event;
          this.#hear(event);
          tries = 0;
        }
      } catch (error) {
        if (error instanceof Refusal) failure = error;
        else console.warn(error);
      }
      if (this.isLive) this.#keep();
      if (failure.status) break;
      this.#foot.replaceChildren(h("p.waiting", {}, "The server cannot be reached. Trying again…"));
      await new Promise((resume) => setTimeout(resume, RETRY_MS[tries]));
    }
    const kept = this.asked ? null : await recall(this.id);
    if (kept) this.#begin({ ...kept.asked, live: false });
    return { failure, view: kept?.view };
  }

  #hear(event) {
    if (event.kind === "asked") return this.#begin(event);
    this.#foot.replaceChildren();
    if (event.kind === "view") this.#view = event.view;
    else this.#texts[event.key] = (event.goes_on ? this.#texts[event.key] : "") + event.text;
    this.#redraw ??= setTimeout(() => this.#drawLive(), this.#pause);
  }

  #begin(asked) {
    this.asked = asked;
    this.#setLive(asked.live);
    this.wasLive ||= "written" in asked;
    this.#eyebrow.textContent ||= asked.method;
    this.#head.replaceChildren(this.#eyebrow, ...drawQuestion(asked));
    this.#foot.replaceChildren(asked.live && !this.#view ? h("p.waiting", {}, "Gathering the members…") : "");
    if (asked.live) this.#keep();
    this.dispatchEvent(new Event("change"));
  }

  #setLive(isLive) {
    this.isLive = isLive;
    this.element.classList.toggle("is-live", isLive);
  }

  /** The store keeps only verdicts, so until there is one the browser keeps what was asked and paid for. */
  #keep() {
    keep(this.id, { asked: this.asked, view: this.#view && { ...this.#view, texts: this.#texts } });
  }

  #draw() {
    const leaveOut = (key) => post(`discussions/${this.id}/leave-out`, { key }).catch(console.warn);
    this.#eyebrow.textContent = `${this.asked.method} · ${this.#view.turnout}`;
    Folkmoot.renderVerdict(this.#talk, { ...this.#view, texts: this.#texts, live: this.isLive }, { leaveOut });
  }

  #drawLive() {
    this.#redraw = null;
    if (!this.#view) return;
    const began = performance.now();
    this.#draw();
    this.#pause = Math.max(REDRAW_MS, 4 * (performance.now() - began)); // long replies must leave time for Stop
  }

  #end({ view, verdict, failure, message = failure?.message }) {
    clearTimeout(this.#redraw);
    this.#redraw = null;
    this.#setLive(false);
    this.#isMissing = failure?.status === 404;
    this.isLost = Boolean(failure) && !this.#isMissing;
    this.#hasVerdict ||= Boolean(verdict);
    if (view) [this.#view, this.#texts] = [view, view.texts];
    if (this.#view) this.#draw();
    if (this.#view?.outcome) this.#pointToVerdict();
    if (this.#isMissing && this.asked) message = this.#view?.outcome ? "" : GONE;
    if (this.#hasVerdict) forget(this.id);
    else if (this.asked) this.#keep();
    this.#drawFoot(message);
    this.dispatchEvent(new Event("change"));
  }

  #drawFoot(message) {
    const reply = this.#view?.outcome?.reply;
    const copy = h("button.quiet", { onclick: () => copyReply(reply, copy) }, "Copy the reply");
    const reconnect = h("button.quiet", { onclick: () => this.listen() }, "Reconnect");
    this.showWaysToAskAgain();
    const save = ([ending, name]) =>
      h("a.quiet", { href: addressOf(`discussions/${this.id}/export.${ending}`), download: "" }, `Save as ${name}`);
    const exports = this.#hasVerdict ? Object.entries({ md: "Markdown", html: "HTML" }).map(save) : [];
    const drop = h("button.quiet", { onclick: () => this.dispatchEvent(new Event("forget")) }, "Forget…");
    const actions = [reply && navigator.clipboard && copy, this.isLost && reconnect, this.#again, ...exports, drop];
    this.#foot.replaceChildren(message ? problem(message) : "", h("div.actions", {}, actions));
  }

  #pointToVerdict() {
    const result = Object.assign(this.#talk.querySelector(".fm-result"), { tabIndex: -1 });
    const onclick = () => {
      result.scrollIntoView();
      result.focus();
    };
    this.#head.querySelector(".to-verdict")?.remove();
    this.#head.append(h("button.quiet.to-verdict", { onclick }, "Skip to the verdict"));
    if (this.wasLive) announce(result.querySelector(".fm-outcome-top").innerText.slice(0, LONG_QUESTION));
  }
}

async function copyReply(text, button) {
  await navigator.clipboard.writeText(text);
  button.textContent = "Copied";
}
