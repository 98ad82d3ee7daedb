// The bar at the top: the dataset's name, its splits, and its count as that grows.

import { current, go, link } from "./address.js";
import { counted, el } from "./dom.js";
import { ask, pause } from "./server.js";

const POLL_MILLISECONDS = 400;
const byId = (id) => document.getElementById(id);
const totals = new Map();

/** The number of records in the split on show, once they have all been counted. */
export function total() {
  return totals.get(current().split);
}

export async function refreshHeader(signal) {
  const isOverview = current().view === "overview";
  byId("records-tab").href = link({});
  byId("records-tab").ariaCurrent = isOverview ? null : "page";
  byId("overview-tab").href = byId("damage").href = link({ view: "overview" });
  byId("overview-tab").ariaCurrent = isOverview ? "page" : null;
  while (!signal.aborted) {
    const summary = await ask("overview", {}, signal).catch(() => null);
    if (!summary) return;
    draw(summary);
    if (summary.finished) return;
    await pause(POLL_MILLISECONDS);
  }
}

function draw(summary) {
  document.title = `${summary.title} · tfr view`;
  byId("title").textContent = summary.title;
  if (summary.counted) totals.set(current().split, summary.records);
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
