// Which view the address names, and the wiring between the page's parts.

import { get } from "./api.js";
import { attempt, focusQuestion, isBlank, setUpComposer, showComposer, showState, write } from "./composer.js";
import { Conversation } from "./conversation.js";
import { byId, h, problem } from "./dom.js";
import { setForm } from "./form.js";
import { markPlace, refreshHistory } from "./history.js";
import { runsView } from "./runs.js";
import { follow, keepInView } from "./scrolling.js";
import { chosenPanel, setUpSettings, showSettings } from "./settings.js";

const EXAMPLES = [
  ["Check a sum", "number", "A price rises 25%, falls 20%, then rises 10%. By what percentage is it up?"],
  ["Settle a point", "boolean", "Does Python's sorted() keep equal items in their order when reverse=True?"],
  ["Weigh a choice", "text", "SQLite or PostgreSQL for an internal tool with twenty users?"],
];
const view = byId("view");
const conversation = new Conversation();
let picked; // the id of the question that was last opened or asked

async function route() {
  const ids = location.hash.match(/^#\/q\/([\w,-]+)$/)?.[1].split(",").filter(Boolean) ?? [];
  const opening = conversation.open(ids);
  picked = ids.at(-1);
  showView();
  scrollTo(0, 0);
  await opening;
  update();
  // A question picked from History is brought into view, among the rest of its thread.
  const turn = ids.length === 1 && conversation.turns.slice(1).find(({ id }) => id === ids[0]);
  if (turn) keepInView(turn.element);
}

function showView() {
  const isRuns = location.hash === "#/runs";
  const isNew = !conversation.turns.length && !isRuns;
  view.replaceChildren(isRuns ? runsView() : isNew ? welcome() : conversation.element);
  document.body.classList.toggle("is-new", isNew);
  showComposer(!isRuns);
  byId("examples").hidden = !isNew;
  showMenu(false);
  update();
  follow(conversation.live?.element);
  if (isRuns) view.focus();
  else focusQuestion();
}

function update() {
  const { turns, live } = conversation;
  if (turns.length) history.replaceState(null, "", conversation.address);
  const subject = location.hash === "#/runs" ? "Runs" : turns[0]?.asked?.text.slice(0, 60);
  document.title = subject ? `${subject} · folkmoot` : "folkmoot";
  showState({ isLive: Boolean(live), canFollow: turns.some((turn) => turn.reference) });
  markPlace(picked ? `#/q/${picked}` : location.hash || "#/");
}

async function ask(question) {
  const turn = await conversation.ask(question);
  if (!turn) return;
  if (conversation.turns.length === 1) history.pushState(null, "", conversation.address);
  picked = turn.id;
  showView();
  turn.element.scrollIntoView();
  follow(turn.element); // a quick discussion is over before the page hears of it
}

async function askAgain(question) {
  await ask({ ...question, ...(await chosenPanel()) });
  if (isBlank()) setForm();
}

function welcome() {
  const about = "Several models answer alone, read each other, and tell you where they agree and where they do not.";
  const mark = h("img", { src: "static/icon.svg", alt: "", width: 56, height: 56 });
  return h("div.welcome", {}, mark, h("h1", {}, "What should the panel settle?"), h("p", {}, about));
}

function example([name, answerType, text]) {
  const onclick = () => {
    write(text);
    setForm(answerType);
    focusQuestion();
  };
  return h("button", { onclick }, h("span.eyebrow", {}, name), text);
}

function showMenu(open) {
  document.body.classList.toggle("has-menu", open);
  byId("menu").ariaExpanded = open;
}

function onKey(event) {
  const isTyping = event.target.matches("input, textarea, select");
  if (event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    byId("search").focus();
  } else if (event.key === "Escape" && !event.isComposing && event.target !== byId("search")) {
    if (document.body.classList.contains("has-menu")) showMenu(false);
    else if (!byId("settings").hidden) {
      showSettings(false);
      focusQuestion();
    } else if (conversation.live) byId("stop").click();
  }
}

async function start(offer) {
  const stop = () => conversation.live?.stop();
  await Promise.all([setUpSettings(offer), setUpComposer({ ask, stop, most: offer.most })]);
  byId("examples").append(...EXAMPLES.map(example));
  byId("menu").addEventListener("click", () => showMenu(!document.body.classList.contains("has-menu")));
  byId("skip").addEventListener("click", () => (byId("composer").hidden ? view : byId("question")).focus());
  byId("sidebar").addEventListener("click", (event) => event.target.closest("a") && showMenu(false));
  conversation.addEventListener("change", ({ detail: turn }) => {
    update();
    if (turn === conversation.live) follow(turn.element);
    if (turn.wasLive) refreshHistory();
  });
  conversation.addEventListener("again", ({ detail }) => attempt(() => askAgain(detail)));
  addEventListener("forgotten", ({ detail: gone }) => {
    const rest = conversation.ids.filter((id) => !gone.includes(id));
    refreshHistory();
    if (rest.length === conversation.ids.length) return;
    history.replaceState(null, "", rest.length ? `#/q/${rest}` : "#/");
    conversation.open([]); // or it would go on showing the thread that it has
    route();
  });
  addEventListener("hashchange", route);
  addEventListener("keydown", onKey);
  addEventListener("focus", refreshHistory);
  route();
  refreshHistory();
}

get("offer").then(start, (error) => view.replaceChildren(h("div.welcome", {}, problem(error.message))));
