// Building elements. Strings become text nodes, so nothing here can turn text into markup.

export const byId = (id) => document.getElementById(id);

/** Make an element from "tag.class.class", its properties (aria-* and role are attributes) and its children. */
export function h(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key === "role" || key.startsWith("aria-")) element.setAttribute(key, value);
    else element[key] = value;
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** One message, or a list of them. */
export const problem = (said) => h("div.problem", { role: "alert" }, [said].flat().map((text) => h("p", {}, text)));

/** Say something to screen readers only. */
export function announce(message) {
  byId("announcer").textContent = message;
}

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function when(seconds) {
  const date = new Date(seconds * 1000);
  const today = date.toDateString() === new Date().toDateString();
  const parts = today ? { timeStyle: "short" } : { dateStyle: "medium" };
  return h("time", { dateTime: date.toISOString() }, date.toLocaleString(undefined, parts));
}
