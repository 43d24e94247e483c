// The question being written, kept for as long as the tab is open.

import { forget, keep, recall } from "./kept.js";

const DRAFT = "folkmoot-draft";
const MOST_AT_HAND = 200_000; // characters; sessionStorage holds only a few million in all

sessionStorage["folkmoot-tab"] ??= crypto.getRandomValues(new Uint32Array(2)).join("-");
const nameOf = (part) => `${DRAFT} ${part} ${sessionStorage["folkmoot-tab"]}`;

/** A small part is written at once, so that even a reload in the same instant finds it. */
export async function keepDraft(part, value) {
  const name = nameOf(part);
  const json = JSON.stringify(value);
  const wasLarge = sessionStorage[name] === "";
  sessionStorage[name] = json.length > MOST_AT_HAND ? "" : json;
  if (json.length > MOST_AT_HAND) await keep(name, value);
  else if (wasLarge) await forget(name);
}

export async function recallDraft(part) {
  const json = sessionStorage[nameOf(part)];
  return json === "" ? recall(nameOf(part)) : JSON.parse(json ?? null);
}
