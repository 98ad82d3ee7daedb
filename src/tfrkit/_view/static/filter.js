// The filter's form. It lies outside the views, so that nothing that is drawn wipes what is typed.

import { current, go, query } from "./address.js";
import { el } from "./dom.js";
import { ask } from "./server.js";

const TESTS = [
  "is",
  "is not",
  "contains",
  "above",
  "below",
  "at least",
  "at most",
  "within",
  "size within",
];
const form = document.getElementById("filter");
const rows = form.querySelector(".clauses");
const clear = document.getElementById("clear");
let names = [];
let filled = null;

function offer(select, choices, chosen) {
  const all = chosen == null || choices.includes(chosen) ? choices : [chosen, ...choices];
  const option = (value) => el("option", { value, selected: value === chosen }, value);
  select.replaceChildren(...all.map(option));
  return select;
}

function addRow({ feature, test, value = "" } = {}) {
  const input = el("input", { "aria-label": "Value", dir: "auto", value });
  const tests = offer(el("select", { "aria-label": "Test", change: hint }), TESTS, test);
  function hint() {
    input.placeholder = tests.value.endsWith("within") ? "10 to 20" : "value";
  }
  function remove() {
    row.remove();
    if (!rows.children.length) addRow();
    form.requestSubmit();
  }
  const features = offer(el("select", { "aria-label": "Feature" }), names, feature);
  const cross = el("button", { type: "button", "aria-label": "Remove", click: remove }, "×");
  const row = el("span.clause", {}, features, tests, input, cross);
  // A field drops line breaks, so a value from the address is kept for as long as it is not edited.
  const shown = input.value;
  row.clause = () => ({
    feature: features.value,
    test: tests.value,
    value: input.value === shown ? value : input.value,
  });
  row.isBlank = () => feature == null && input.value === "";
  hint();
  rows.append(row);
  return input;
}

export function showFilter(isShown) {
  form.hidden = !isShown;
}

/** What is being typed stays, unless the address has another filter than before. */
export function fillFilter() {
  const { filter } = current();
  clear.hidden = !filter.length;
  if (filled === String(query({ filter }))) return;
  filled = String(query({ filter }));
  rows.replaceChildren();
  for (const clause of filter.length ? filter : [{}]) addRow(clause);
}

export async function refreshFeatures(signal) {
  const found = await ask("features", {}, signal).catch(() => names);
  if (String(found) === String(names)) return;
  names = found;
  for (const select of rows.querySelectorAll("select:first-child")) {
    offer(select, names, select.length ? select.value : null);
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  go({ filter: [...rows.children].filter((row) => !row.isBlank()).map((row) => row.clause()) });
  document.activeElement.blur();
});
document.getElementById("and").addEventListener("click", () => addRow().focus());
clear.addEventListener("click", () => go({ filter: [] }));
