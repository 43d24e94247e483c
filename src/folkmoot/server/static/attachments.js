// The files that go with the question being written.

import { byId, h } from "./dom.js";
import { keepDraft, recallDraft } from "./draft.js";

const MOST_FILE_BYTES = 1_000_000;
const DOCUMENT = /^\s*(%PDF-|\{\\rtf|%!PS)/; // these can be all ASCII
const picker = byId("file");
let files = [];
let reading = Promise.resolve();
let options;

/** `onRefused` gets a message for each file that was not taken. */
export async function setUpAttachments(given) {
  options = given;
  await setFiles((await recallDraft("files")) ?? []);
  byId("attach").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => attach([...picker.files]));
  addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    attach([...event.dataTransfer.files]);
  });
}

/** Wait for any that are still being read, so that a quick Enter does not leave them behind. */
export async function attachedFiles() {
  await reading;
  return files;
}

export const detach = (unwanted) => setFiles(files.filter((file) => !unwanted.includes(file)));

function attach(picked) {
  picker.value = "";
  reading = reading.then(async () => {
    const refusals = [];
    for (const file of picked) {
      try {
        const text = await textOf(file);
        await setFiles([...files, { name: file.name, text }]);
      } catch (error) {
        refusals.push(`${file.name} ${error.message}`);
      }
    }
    options.onRefused(refusals);
  });
}

async function textOf(file) {
  if (files.length >= options.most) throw new Error(`was left out, as a question takes at most ${options.most} files.`);
  if (file.size > MOST_FILE_BYTES) {
    throw new Error(`is over the limit of ${MOST_FILE_BYTES / 1e6} MB. Attach the part that matters.`);
  }
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error("cannot be read. If it is a folder, attach the files in it.");
  });
  const text = decode(bytes);
  if (text === null || text.includes("\0")) throw new Error("is not UTF-8 text. Save it as that, and attach it again.");
  if (DOCUMENT.test(text)) throw new Error("is a document, not plain text. Export its text, and attach that.");
  return text;
}

function decode(bytes) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return null;
  }
}

async function setFiles(attached) {
  files = attached;
  await keepDraft("files", files); // first, so that what is shown outlasts a reload
  const items = files.map((file) => {
    const onclick = () => detach([file]).then(options.onRemoved);
    const remove = h("button.quiet", { type: "button", onclick, "aria-label": `Remove ${file.name}` }, "×");
    return h("li", {}, file.name, remove);
  });
  byId("attachments").replaceChildren(...items);
}
