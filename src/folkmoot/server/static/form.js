// The kind of answer to ask for, with its choices. It belongs to one question, and would seldom suit the next.

import { byId } from "./dom.js";
import { keepDraft, recallDraft } from "./draft.js";

const [menu, choices] = ["answer-type", "choices"].map(byId);
const NAMES = { text: "Free text", choice: "A choice", boolean: "Yes or no", number: "A number", math: "A formula" };
const takesChoices = () => kinds[menu.value]?.takes_choices;
let kinds, usual;
let isPicked = false;

/** Fires "change" whenever the kind of answer or the choices do. */
export const form = new EventTarget();

export async function setUpForm() {
  const kept = await recallDraft("form");
  setForm(kept?.answerType, kept?.choices);
  for (const field of [menu, choices]) field.addEventListener("input", () => update(true));
}

/** With no arguments, go back to the panel's usual kind. */
export function setForm(answerType, lines = "") {
  menu.value = answerType ?? usual;
  choices.value = lines;
  update(Boolean(answerType));
}

export function setUsualForm(answerType, offered) {
  const picked = isPicked && menu.value in offered && menu.value;
  [usual, kinds] = [answerType, offered];
  menu.replaceChildren(...Object.keys({ ...NAMES, ...kinds }).map((name) => new Option(NAMES[name] ?? name, name)));
  menu.value = picked || usual;
  form.dispatchEvent(new Event("change"));
}

export function chosenForm() {
  const lines = choices.value.split("\n").map((line) => line.trim());
  return { answer_type: menu.value, choices: takesChoices() ? lines.filter(Boolean) : [] };
}

export function nameOfKind(answerType) {
  return [...menu.options].find(({ value }) => value === answerType)?.text.toLowerCase() ?? answerType;
}

/**
 * The ways to ask a question again, each with its label and the form to send.
 * Where the settings show another kind than the question's own there are two, led by the one the user last picked.
 */
export function waysToAskAgain(asked) {
  const shown = chosenForm();
  const hasSameChoices = !shown.choices.length || shown.choices.join("\n") === asked.choices.join("\n");
  if (shown.answer_type === asked.answer_type && hasSameChoices) return [["Ask again", {}]];
  const isSameKind = shown.answer_type === asked.answer_type;
  const own = [isSameKind ? "with its own choices" : `as ${nameOfKind(asked.answer_type)}`, {}];
  const other = [isSameKind ? "with the new choices" : `as ${nameOfKind(shown.answer_type)}`, shown];
  const [first, second] = isPicked ? [other, own] : [own, other];
  return [
    [`Ask again ${first[0]}`, first[1]],
    [`or ${second[0]}`, second[1]],
  ];
}

function update(picked) {
  isPicked = picked;
  byId("choices-field").hidden = !takesChoices();
  keepDraft("form", isPicked ? { answerType: menu.value, choices: choices.value } : null);
  form.dispatchEvent(new Event("change"));
}
