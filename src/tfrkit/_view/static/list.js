// A page of records, with its filter and its paging.

import { go, link } from "./address.js";
import { arrow, counted, el, grouped, notice } from "./dom.js";
import { gallery } from "./gallery.js";
import { ask } from "./server.js";
import { table } from "./table.js";

const PAGE_RECORDS = 60;
const TESTS = ["is", "contains", "above", "below"];
// For each page that was reached by going on, the page before it. A filter's pages are uneven.
const earlier = new Map();
// Kept so that a filter that finds nothing can still be changed.
const featureNames = new Set();
let lastShown = null;

/** Where to return to from a record. */
export function listLink(split, number) {
  const { address, numbers } = lastShown ?? {};
  if (address && address.split === split && numbers.includes(number)) return link(address);
  return link({ start: number - (number % PAGE_RECORDS) || null });
}

export async function showList(address, show, signal) {
  const { feature, test, value } = address;
  const records = [];
  let page = { next: address.start ?? 0 };
  do {
    const count = PAGE_RECORDS - records.length;
    page = await ask("page", { start: page.next, count, feature, test, value }, signal);
    records.push(...page.records);
    page.searching = !page.full && page.next !== null && records.length < PAGE_RECORDS;
    for (const { name, style } of page.records.flatMap((record) => record.cells)) {
      if (style !== "blob") featureNames.add(name);
    }
    lastShown = { address, numbers: records.map((record) => record.number) };
    draw(address, records, page, show);
  } while (page.searching);
}

function draw(address, records, page, show) {
  const hasPictures = records.some((record) => record.cover);
  const layout = hasPictures && address.layout !== "table" ? gallery : table;
  const toolbar = el(
    "div.toolbar",
    {},
    filterForm(address),
    hasPictures && layoutSwitch(address),
    pager(address, records, page),
  );
  show(toolbar, records.length ? layout(records) : emptyState(address, page));
}

function emptyState({ feature, test = "is", value = "", start }, page) {
  if (page.searching) return notice("Searching…", `No match before record ${grouped(page.next)}.`);
  if (feature != null) return notice("No record matches", `${feature} ${test} ${value}`);
  if (Number(start)) return notice("No more records");
  return notice("No intact records here", "The overview lists the files, and any damage.");
}

function filterForm(address) {
  const names = [...new Set([...featureNames, address.feature ?? []].flat())].sort();
  const choose = (label, options, chosen) =>
    el(
      "select",
      { "aria-label": label },
      options.map((value) => el("option", { value, selected: value === chosen }, value)),
    );
  const feature = choose("Feature", names, address.feature);
  const test = choose("Test", TESTS, address.test);
  const value = el("input", { "aria-label": "Value", placeholder: "value", value: address.value });
  const submit = (event) => {
    event.preventDefault();
    go({ layout: address.layout, feature: feature.value, test: test.value, value: value.value });
  };
  const clear = el("a", { href: link({ layout: address.layout }) }, "Clear");
  const controls = [
    feature,
    test,
    value,
    el("button", {}, "Filter"),
    "feature" in address && clear,
  ];
  return el("form.filter", { submit }, names.length > 0 && controls);
}

function layoutSwitch(address) {
  const choice = (label, layout) => {
    const isChosen = address.layout === layout;
    return el(
      "a",
      { href: link({ ...address, layout }), "aria-current": isChosen && "true" },
      label,
    );
  };
  return el("nav", {}, choice("Gallery", undefined), choice("Table", "table"));
}

function pager(address, records, page) {
  const start = Number(address.start ?? 0);
  const isFiltered = "feature" in address;
  const at = (number) => link({ ...address, start: number || null });
  const next = page.next === null || page.searching ? null : at(page.next);
  if (next) earlier.set(next, at(start));
  const guess = at(isFiltered ? 0 : Math.max(0, start - PAGE_RECORDS));
  const previous = start ? (earlier.get(at(start)) ?? guess) : null;
  return el(
    "div.pager",
    {},
    el("span.faint", {}, records.length ? extent(records, isFiltered, page) : ""),
    arrow("ArrowLeft", "Previous page", previous),
    arrow("ArrowRight", "Next page", next),
  );
}

function extent(records, isFiltered, page) {
  const span = `${grouped(records[0].number)}–${grouped(records.at(-1).number)}`;
  if (page.searching)
    return `${grouped(records.length)} found, searching at ${grouped(page.next)}…`;
  return isFiltered ? `${counted(records.length, "record")} among ${span}` : `Records ${span}`;
}
