// A page of records, with its paging and the gaps where records were lost.

import { link } from "./address.js";
import { arrow, el, grouped, notice } from "./dom.js";
import { refreshFeatures } from "./filter.js";
import { gallery } from "./gallery.js";
import { onSummary } from "./header.js";
import { matchesPanel } from "./matches.js";
import { keepPlace, restorePlace } from "./place.js";
import { ask } from "./server.js";
import { table } from "./table.js";

const PAGE_RECORDS = 60;

export async function showList(address, show, signal) {
  const { filter } = address;
  const matches = filter.length > 0 && matchesPanel(filter, signal);
  const [controls, body] = [el("div.pager"), el("div.listing")];
  let page = { records: [], next: address.start ?? 0 };
  let isShown = false;
  do {
    const earlier = page;
    page = await askMore(address, earlier, signal);
    controls.replaceChildren(...pager(address, page));
    if (isShown && page.searching && page.records.length === earlier.records.length) continue;
    body.replaceChildren(listing(address, page));
    if (isShown) continue;
    isShown = true;
    show(el("div.toolbar", {}, matches && matches.count, controls), matches.remarks, body);
    refreshFeatures(signal);
    if (matches) matches.follow().catch((error) => matches.remarks.replaceChildren(error.message));
  } while (page.searching);
  let stage = null;
  onSummary(signal, ({ gaps, counted, finished }) => {
    markGaps(body, gaps, page);
    if (stage !== counted + finished) refreshFeatures(signal);
    stage = counted + finished;
  });
  restorePlace();
  keepPlace(page.records, signal);
}

/** While a search goes on, a page comes in parts. */
async function askMore({ filter, before }, page, signal) {
  const rest = { start: page.next, count: PAGE_RECORDS, held: page.records.length };
  const more = await ask("page", { filter, before, ...rest }, signal);
  if (!page.records.length) return more;
  const { previous, rank } = page;
  return { ...more, previous, rank, records: [...page.records, ...more.records] };
}

function layoutOf({ layout }, records) {
  const pictures = records.filter((record) => record.cover).length;
  if (!pictures) return null;
  return layout ?? (pictures >= records.length / 4 ? "gallery" : "table");
}

function listing(address, page) {
  if (!page.records.length) return emptyState(address, page);
  return (layoutOf(address, page.records) === "gallery" ? gallery : table)(page.records);
}

function emptyState({ filter }, page) {
  if (page.searching) return notice("Searching…");
  if (page.previous !== null) return notice("No more records");
  if (!filter.length) {
    return notice("No intact records here", "The overview lists the files, and any damage.");
  }
  const isWord = ({ test, value }) => test === "is" && /\p{L}/u.test(value);
  const looser = filter.map((clause) => (isWord(clause) ? { ...clause, test: "contains" } : clause));
  const retry = el("a", { href: link({ filter: looser }) }, "Try “contains”");
  const hint = ["With “is”, the whole text and its letter case count. ", retry];
  return notice("No record matches", ...(filter.some(isWord) ? [hint] : []));
}

function layoutSwitch(address, chosen) {
  const choice = (label, layout) => {
    const href = link({ ...address, layout });
    return el("a", { href, "aria-current": layout === chosen && "true" }, label);
  };
  return el("nav", {}, choice("Gallery", "gallery"), choice("Table", "table"));
}

function pager(address, { records, previous, next, searching, rank }) {
  const layout = layoutOf(address, records);
  const isFiltered = address.filter.length > 0;
  const span = [0, records.length - 1].map((at) => grouped(rank + at + isFiltered)).join("–");
  return [
    layout ? layoutSwitch(address, layout) : "",
    el("span.faint", {}, records.length > 0 && `${isFiltered ? "Matches" : "Records"} ${span}`),
    arrow("ArrowLeft", "Previous page", previous !== null && link({ before: previous + 1 })),
    arrow("ArrowRight", "Next page", next !== null && !searching && link({ start: next })),
  ];
}

/** Damage is found by the count, which may come to it after the page is drawn. */
function markGaps(body, gaps, { records, previous, next }) {
  for (const mark of body.querySelectorAll(".gap")) mark.remove();
  const items = [...body.querySelectorAll("[data-record]")];
  for (const { before, text } of items.length ? gaps : []) {
    const isOnPage = before > (previous ?? -1) && (next === null || before <= records.at(-1).number);
    if (!isOnPage) continue;
    const words = `Records were lost here. ${text}`;
    const isRow = items[0].matches("tr");
    const mark = isRow
      ? el("tr.gap", {}, el("td", { colspan: 1000 }, el("p", {}, words)))
      : el("p.gap", {}, words);
    const following = items.find((item) => item.dataset.record >= before);
    items[0].parentNode.insertBefore(mark, following ?? null);
  }
}
