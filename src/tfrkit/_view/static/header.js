// The bar at the top: the dataset's name, its splits, and its count as that grows.

import { current, go, link } from "./address.js";
import { counted, el } from "./dom.js";
import { listLink } from "./place.js";
import { ask, pause } from "./server.js";

const POLL_MILLISECONDS = 400;
const byId = (id) => document.getElementById(id);
const listeners = new Set();
let latest = null;

/** Calls `listener` with each summary of the split on show, from the last one on. */
export function onSummary(signal, listener) {
  if (signal.aborted) return;
  listeners.add(listener);
  signal.addEventListener("abort", () => listeners.delete(listener));
  if (latest) listener(latest);
}

export async function refreshHeader(signal) {
  const { view = "records", record, split } = current();
  const records = view === "records" && record == null ? link({}) : listLink();
  if (latest?.split !== (split ?? latest?.splits[0])) latest = null;
  for (const tab of ["curves", "records", "overview"]) {
    byId(`${tab}-tab`).href = tab === "records" ? records : link({ view: tab });
    byId(`${tab}-tab`).ariaCurrent = tab === view ? "page" : null;
  }
  byId("damage").href = link({ view: "overview" });
  while (!signal.aborted) {
    const summary = await ask("overview", {}, signal).catch(() => null);
    if (!summary || signal.aborted) return;
    latest = summary;
    for (const listener of [draw, ...listeners]) listener(summary);
    if (summary.finished) return;
    await pause(POLL_MILLISECONDS);
  }
}

function draw(summary) {
  document.title = `${summary.title} · tfr view`;
  byId("title").textContent = summary.title;
  byId("curves-tab").hidden = summary.recordType !== "event";
  const progress = summary.error ? "counting stopped at" : "counting…";
  const count = counted(summary.records, "record");
  byId("count").textContent = summary.counted ? count : `${progress} ${count}`;
  byId("damage").hidden = !summary.faults;
  byId("damage").textContent = `Damage in ${counted(summary.faults, "place")}`;
  const splits = byId("split");
  if (!splits.length) splits.append(...summary.splits.map((name) => el("option", {}, name)));
  splits.hidden = !summary.split;
  splits.value = summary.split;
}

byId("split").addEventListener("change", ({ target }) => {
  go({ split: target.value, view: current().view });
  target.blur();
});

byId("jump").addEventListener("submit", (event) => {
  event.preventDefault();
  const input = event.target.querySelector("input");
  go({ record: input.value.replaceAll(",", "") });
  input.value = "";
  input.blur();
});
