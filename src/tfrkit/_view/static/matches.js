// A filter's running total, what there is to say about it, and the command that saves its records.

import { counted, el, grouped } from "./dom.js";
import { ask, pause } from "./server.js";

const POLL_MILLISECONDS = 300;

function total({ found, searched, finished }) {
  const matches = `${grouped(found)} ${found === 1 ? "match" : "matches"}`;
  const records = counted(searched, "record");
  return finished ? `${matches} in ${records}` : `${matches} in the first ${records}, searching…`;
}

function saving(command) {
  const code = el("code", { click: () => getSelection().selectAllChildren(code) }, command);
  const copy = async ({ target }) => {
    await navigator.clipboard.writeText(command);
    target.textContent = "Copied";
  };
  const summary = el("summary", {}, "Save the matches, from bash or zsh");
  // There is a clipboard only on this machine's own addresses.
  const button = navigator.clipboard && el("button", { click: copy }, "Copy");
  return el("details.saving", {}, summary, el("div.panel", {}, code, button));
}

export function matchesPanel(filter, signal) {
  const count = el("strong", { id: "matches" }, "Searching…");
  const remarks = el("div.remarks");
  async function follow() {
    for (;;) {
      const progress = await ask("matches", { filter }, signal);
      count.textContent = total(progress);
      remarks.replaceChildren(...progress.notes.map((note) => el("p.warning", {}, note)));
      if (progress.command && progress.found) remarks.append(saving(progress.command));
      if (progress.settled) return;
      if (progress.finished) await pause(POLL_MILLISECONDS);
    }
  }
  return { count, remarks, follow };
}
