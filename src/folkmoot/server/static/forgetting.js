// Asking whether to forget something, and telling every tab what went.

import { post } from "./api.js";
import { announce, h, problem } from "./dom.js";
import { forgetWhere } from "./kept.js";

const tabs = new BroadcastChannel("folkmoot-forgotten");
const tell = (ids) => dispatchEvent(new CustomEvent("forgotten", { detail: ids }));
tabs.onmessage = ({ data }) => tell(data);

/** Each scope has a label, the ids that go, and the keys by which follow-ups know those questions. */
export function askToForget(scopes) {
  const title = "Forget for good?";
  const facts = h("div");
  const go = h("button.primary.danger", { onclick: () => attempt(forget) }, "Forget");
  const cancel = h("button.quiet", { onclick: () => dialog.close(), autofocus: true }, "Cancel");
  const choice = (scope, at) =>
    h("label", {}, h("input", { type: "radio", name: "scope", checked: !at, onchange: () => attempt(preview, scope) }), scope.label);
  const body = [h("h2", {}, title), ...(scopes.length > 1 ? scopes.map(choice) : []), facts];
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, body, h("footer", {}, cancel, go));
  dialog.addEventListener("keydown", (event) => event.stopPropagation()); // or Esc would also stop a discussion
  let chosen;

  async function attempt(act, scope = chosen) {
    [chosen, go.disabled] = [scope, true];
    try {
      await act(scope);
    } catch (error) {
      facts.replaceChildren(problem(error.message));
    }
  }

  async function preview(scope) {
    const { rows } = await post("forget", { ids: scope.ids, preview: true });
    if (scope !== chosen) return;
    facts.replaceChildren(h("dl", {}, rows.flatMap(([label, text]) => [h("dt", {}, label), h("dd", { dir: "auto" }, text)])));
    go.disabled = false;
  }

  async function forget({ ids, keys = [] }) {
    const gone = (await post("forget", { ids })).ids;
    await forgetWhere((name, kept) => gone.includes(name) || kept?.asked?.earlier.some(({ key }) => keys.includes(key)));
    dialog.close();
    dialog.remove(); // at once, as it holds the titles
    tabs.postMessage(gone);
    tell(gone);
    announce("Forgotten.");
  }

  document.body.append(dialog);
  dialog.showModal();
  attempt(preview, scopes[0]);
}
