// The runs in the store, kept up to date for as long as they are in view.

import { addressOf, get } from "./api.js";
import { count, h, problem, when } from "./dom.js";
import { askToForget } from "./forgetting.js";

const REFRESH_MS = 2000;

export function runsView() {
  const list = h("ul");
  const state = h("div");
  const about = h("p", {}, "Files of questions and experiments in this store, from any process.");
  const view = h("section.runs", {}, h("h1", {}, "Runs"), about, state, list);
  let shown;

  async function refresh() {
    try {
      const { runs } = await get("runs");
      if (JSON.stringify(runs) === shown) return;
      shown = JSON.stringify(runs);
      const focused = list.querySelector(":focus")?.ariaLabel;
      list.replaceChildren(...runs.map(row));
      [...list.querySelectorAll("a, button")].find((control) => control.ariaLabel === focused)?.focus();
      state.replaceChildren(runs.length ? "" : nothingYet());
    } catch (error) {
      if (shown !== error.message) state.replaceChildren(problem(error.message));
      shown = error.message;
    }
  }

  async function keepRefreshing() {
    if (!document.hidden) await refresh();
    setTimeout(() => view.isConnected && keepRefreshing(), REFRESH_MS);
  }

  addEventListener("forgotten", () => view.isConnected && refresh());
  keepRefreshing();
  return view;
}

function nothingYet() {
  const command = h("code", {}, "folkmoot run questions.csv --out answers.csv");
  return h("p.no-runs", {}, "No runs yet. Start one in a terminal, and it will show here: ", command);
}

function row({ id, title, method, state, started_at, questions, finished, scored, accuracy, cost }) {
  const done = (finished < questions ? `${finished.toLocaleString("en")} of ` : "") + count(questions, "question");
  const basis = scored < finished ? ` of the ${scored.toLocaleString("en")} with a reference` : "";
  const figures = [done, accuracy !== null && `${(accuracy * 100).toFixed(1)}% right${basis}`, cost].filter(Boolean);
  const bar = h("progress", { max: questions, value: finished, "aria-label": `Progress of ${title}` });
  const report = { href: addressOf(`runs/${id}/report`), target: "_blank", "aria-label": `Report of ${title}` };
  const drop = { onclick: () => askToForget([{ ids: [id] }]), "aria-label": `Forget ${title}` };
  return h(
    "li.run",
    {},
    h("div", {}, h("h2", {}, title), h("small", {}, `${method} · `, when(started_at), " · ", h("code", {}, id))),
    h("div", {}, bar, h("small", {}, h(`span.state.${state}`, {}, state), ` · ${figures.join(" · ")}`)),
    h("div.run-actions", {}, finished > 0 && h("a", report, "Report"), state !== "running" && h("button.quiet", drop, "Forget…")),
  );
}
