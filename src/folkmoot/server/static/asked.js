// Drawing a question, and what members were told had been said before it.

import { count, h } from "./dom.js";

export const LONG_QUESTION = 220;

export function drawQuestion({ text, instruction, choices = [], lettered, files }) {
  const isLong = text.length > LONG_QUESTION || text.includes("\n");
  const question = isLong ? h("div.long-question", { tabIndex: 0 }, text) : h("h2", {}, text);
  question.dir = "auto";
  // Markdown would garble code that has no fence.
  if (isLong && text.includes("```")) Folkmoot.renderText(question, text);
  return [
    instruction && h("p.instruction", { dir: "auto" }, instruction),
    isLong && h("h2.unseen", {}, text.slice(0, LONG_QUESTION)),
    question,
    choices.length > 0 && h(lettered ? "ol.choices" : "ul.choices", {}, choices.map((choice) => h("li", {}, choice))),
    drawFiles(files),
  ].filter(Boolean);
}

/** Of a question that was stopped, the store has only what its follow-ups were told. Other messages are folded away. */
export function drawEarlier(exchanges) {
  const said = exchanges.filter((exchange) => !exchange.is_unanswered).flatMap((exchange) => exchange.messages);
  const summary = h("summary", {}, count(said.length, "earlier message"));
  const unanswered = exchanges
    .filter((exchange) => exchange.is_unanswered)
    .map(({ messages }) => h("div.asked.unanswered", {}, h("p.eyebrow", {}, "No answer"), drawQuestion(messages[0])));
  return [said.length > 0 && h("details.earlier", {}, summary, said.map(drawMessage)), ...unanswered].filter(Boolean);
}

function drawMessage({ speaker, text, files }) {
  const body = h("div.fm-text", { dir: "auto" });
  Folkmoot.renderText(body, text);
  return h("div", {}, h("p.eyebrow", {}, speaker), body, drawFiles(files));
}

function drawFiles(names) {
  return names.length > 0 && h("ul.attachments", { "aria-label": "Attached files" }, names.map((n) => h("li", {}, n)));
}
