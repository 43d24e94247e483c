// Who is asked, and by which method. The choice lasts as long as the tab.

import { get, post } from "./api.js";
import { byId, count, h } from "./dom.js";
import { chosenForm, form, nameOfKind, setUpForm, setUsualForm } from "./form.js";

const KEPT = "folkmoot-settings";
const [panelMenu, methodMenu] = ["panel", "method"].map(byId);
const toggle = byId("show-settings");
let offer;
let rows = [];
let methods = []; // each with the kinds of answer that it takes on the members who are seated
let latest = 0;

const panel = () => offer.panels.find(({ name }) => name === panelMenu.value);
const isReadable = (row) => !row.box.checked || row.seats.validity.valid;
const seatsOf = (row) => (row.box.checked && isReadable(row) ? row.seats.valueAsNumber : 0);
const members = () => rows.flatMap((row) => Array(seatsOf(row)).fill(row.name));

export async function setUpSettings(offered) {
  await takeOffer(offered);
  form.addEventListener("change", update);
  await setUpForm();
  panelMenu.addEventListener("input", () => fill({}));
  methodMenu.addEventListener("input", update);
  byId("members").addEventListener("input", findMethods);
  toggle.addEventListener("click", () => showSettings(byId("settings").hidden));
}

export function showSettings(open) {
  byId("settings").hidden = !open;
  toggle.ariaExpanded = open;
}

/** Refuse unless those who are shown are those who would be asked, as a restart of the server may have changed them. */
export async function chosenPanel() {
  const offered = await get("offer");
  const isStale = JSON.stringify(offered) !== JSON.stringify(offer);
  if (isStale) await takeOffer(offered);
  const mistake = isStale ? "The server now has other panels. Check the settings, and ask again." : mistakeInSeats();
  if (!mistake) return { ...seating(), method: methodMenu.value };
  showSettings(true);
  throw new Error(mistake);
}

function takeOffer(offered) {
  offer = offered;
  panelMenu.replaceChildren(...offer.panels.map(({ name }, index) => new Option(index ? name : "Default", name)));
  byId("panel-field").hidden = offer.panels.length < 2;
  const kept = JSON.parse(sessionStorage.getItem(KEPT));
  // What was chosen from another offer may no longer be there.
  const chosen = kept?.offer === JSON.stringify(offer) ? kept : {};
  panelMenu.value = chosen.panel ?? offer.panels[0].name;
  return fill(chosen);
}

function mistakeInSeats() {
  const [odd, seats, most] = [rows.find((row) => !isReadable(row)), members().length, offer.most.members];
  if (odd) return `Give ${odd.name} a whole number of seats, from 0 to ${odd.seats.max}.`;
  if (!seats) return "The panel is empty. Pick at least one member.";
  return seating().members && seats > most ? `That makes ${seats} seats. Give ${most} at most.` : "";
}

/** A panel's own members are not named in a request, which keeps their order: some methods depend on it. */
function seating() {
  const isUsual = JSON.stringify(members().toSorted()) === JSON.stringify(panel().members.toSorted());
  return { panel: panelMenu.value, members: isUsual ? null : members() };
}

function fill({ method = panel().method, members: seated = panel().members }) {
  methods = [];
  methodMenu.replaceChildren(new Option(method, method));
  rows = offer.members.map((member) => memberRow(member, seated.filter((name) => name === member.name).length));
  byId("members").replaceChildren(...rows.map((row) => row.element));
  setUsualForm(panel().answer_type, offer.answer_types);
  return findMethods();
}

function memberRow({ name, paid, small }, seatCount) {
  const box = h("input", { type: "checkbox", checked: seatCount > 0 });
  const range = { min: 0, max: Math.max(offer.most.members, seatCount), value: seatCount || 1, required: true };
  const seats = h("input", { type: "number", ...range, title: "Seats", "aria-label": `Seats for ${name}` });
  const label = h("label", {}, box, name, paid && h("small", {}, "paid"));
  return { name, small, box, seats, element: h("div.member", {}, label, h("span", {}, "×", seats)) };
}

/** If this fails the menu stays as it is, and asking will say why. */
async function findMethods() {
  const request = ++latest;
  update();
  const found = mistakeInSeats() ? null : await post("methods", seating()).catch(() => null);
  if (!found || request !== latest) return;
  methods = found.methods;
  update();
}

/** The chosen method stays in the menu even where it cannot run: to swap it unasked would be worse. */
function drawMethods(answerType) {
  const chosen = methods.find(({ name }) => name === methodMenu.value);
  const fits = (method) => method.answer_types.includes(answerType);
  const options = methods
    .filter((method) => method === chosen || method.answer_types.length)
    .map((method) => {
      const text = fits(method) ? method.name : `${method.name} (${needs(method)})`;
      return h("option", { value: method.name, text, disabled: !fits(method) && method !== chosen });
    });
  if (options.length) methodMenu.replaceChildren(...options);
  if (chosen) methodMenu.value = chosen.name;
  byId("method-about").textContent = methods.find(({ name }) => name === methodMenu.value)?.about ?? "";
}

function needs({ answer_types }) {
  const kinds = new Intl.ListFormat("en", { type: "disjunction" }).format(answer_types.map(nameOfKind));
  return kinds ? `needs ${kinds}` : "cannot run as set";
}

function update() {
  const seated = rows.filter(seatsOf);
  const answerType = chosenForm().answer_type;
  drawMethods(answerType);
  const parts = [methodMenu.value, count(members().length, "member"), answerType !== "text" && nameOfKind(answerType)];
  toggle.replaceChildren(h("span.unseen", {}, "Settings: "), parts.filter(Boolean).join(" · "));
  byId("small-model").hidden = !seated.length || !seated.every((row) => row.small);
  if (mistakeInSeats()) return;
  const chosen = { panel: panelMenu.value, method: methodMenu.value, members: members() };
  sessionStorage.setItem(KEPT, JSON.stringify({ ...chosen, offer: JSON.stringify(offer) }));
}
