// The list of past questions, and its search.

import { get } from "./api.js";
import { byId, h, when } from "./dom.js";

const TYPING_MS = 150;
const search = byId("search");
const list = byId("history");
let latest = 0;
let typing;
let place;

export async function refreshHistory() {
  const request = ++latest;
  const words = search.value.trim();
  let items;
  try {
    const { questions, more } = await get(`history?${new URLSearchParams({ search: words })}`);
    items = questions.map(entry);
    if (more) items.push(h("li.empty", {}, "Search to find older ones."));
    const nothing = words ? `Nothing matches “${words}”.` : "Your questions will be kept here.";
    if (!items.length) items.push(h("li.empty", {}, nothing));
  } catch (error) {
    items = [h("li.empty", {}, error.message), ...list.querySelectorAll("li:not(.empty)")];
  }
  if (request !== latest) return;
  const focused = list.querySelector("a:focus")?.hash;
  list.replaceChildren(...items);
  [...list.querySelectorAll("a")].find((link) => link.hash === focused)?.focus();
  markPlace();
}

function entry({ id, title, answer, started_at, live }) {
  const outcome = live ? h("span.under-way", {}, "Under way") : Folkmoot.renderLine(h("span", { dir: "auto" }), answer);
  const lines = [h("span.title", { dir: "auto" }, title), h("small", {}, outcome, when(started_at))];
  return h("li", {}, h("a", { href: `#/q/${id}` }, lines));
}

/** Mark the sidebar's link to what is in view. */
export function markPlace(address = place) {
  place = address;
  for (const link of byId("sidebar").querySelectorAll("a")) link.ariaCurrent = link.hash === place ? "page" : null;
}

search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(refreshHistory, TYPING_MS);
});
