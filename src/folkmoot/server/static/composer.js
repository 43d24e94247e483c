// The box in which a question is written.

import { attachedFiles, detach, setUpAttachments } from "./attachments.js";
import { byId, problem } from "./dom.js";
import { keepDraft, recallDraft } from "./draft.js";
import { chosenForm, setForm } from "./form.js";
import { chosenPanel, showSettings } from "./settings.js";

const [composer, box, askButton, stopButton] = ["composer", "question", "ask", "stop"].map(byId);
const hasKeyboard = matchMedia("(pointer: fine)");
let isBusy = false;

/** `ask` and `stop` return promises, and the box shows why they failed. */
export async function setUpComposer({ ask, stop, most }) {
  write((await recallDraft("text")) ?? "");
  await setUpAttachments({ most: most.files, onRefused: showProblems, onRemoved: focusQuestion });
  const send = () => !askButton.hidden && attempt(() => submit(ask));
  askButton.addEventListener("click", send);
  box.addEventListener("input", keepText);
  box.addEventListener("keydown", (event) => {
    const sends = event.ctrlKey || event.metaKey || (hasKeyboard.matches && !event.shiftKey);
    if (event.key !== "Enter" || event.isComposing || !sends) return;
    event.preventDefault();
    send();
  });
  // Stop takes the place of Ask, where the second half of a double click would land on it.
  stopButton.addEventListener("click", (event) => event.detail < 2 && attempt(stop));
}

export function write(text) {
  box.value = text;
  keepText();
}

export const isBlank = () => !box.value.trim();

export function focusQuestion() {
  if (hasKeyboard.matches) box.focus({ preventScroll: true }); // on a phone, the keyboard would cover the page
}

export function showComposer(isShown) {
  composer.hidden = !isShown;
  showProblems([]);
}

export function showState({ isLive, canFollow }) {
  const hadFocus = [askButton, stopButton].includes(document.activeElement);
  askButton.hidden = isLive;
  stopButton.hidden = !isLive;
  box.placeholder = canFollow ? "Ask a follow-up" : "Put a question to the panel";
  if (hadFocus) focusQuestion();
  fit();
}

/** Do one thing at a time, so that a second press never pays for a second discussion. */
export async function attempt(action) {
  if (isBusy) return;
  isBusy = true;
  showProblems([]);
  try {
    await action();
  } catch (error) {
    showProblems([error.message]);
  } finally {
    isBusy = false;
  }
}

function showProblems(messages) {
  byId("composer-problem").replaceChildren(messages.length ? problem(messages) : "");
}

async function submit(ask) {
  const [text, form, files] = [box.value, chosenForm(), await attachedFiles()];
  await ask({ text, files, ...form, ...(await chosenPanel()) });
  // Whatever was typed or attached while the server took the question belongs to the next one.
  write(box.value.startsWith(text) ? box.value.slice(text.length) : box.value);
  detach(files);
  setForm();
  showSettings(false);
}

function keepText() {
  keepDraft("text", box.value);
  fit();
}

function fit() {
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
}
