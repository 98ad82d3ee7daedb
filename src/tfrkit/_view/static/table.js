import { go, link } from "./address.js";
import { cell, el, grouped } from "./dom.js";
import { tellingOrder } from "./telling.js";

const MOST_COLUMNS = 200;
const LEAST_WRAPPED = 60;

/** Inside another message, an Example's features have long paths that say little. */
function heading(name) {
  return name.replace(/\/features\/feature(\/.*)\/\w+_list\/value$/, "$1");
}

function valueCell(value) {
  if (!value) return el("td", {});
  const count = value.count > 1 && el("span.tally", {}, grouped(value.count));
  const isLong = value.style === "text" && value.text.length >= LEAST_WRAPPED;
  return el("td", { title: value.text }, el(isLong ? "div.long" : "div", {}, count, cell(value)));
}

function row({ number, cells, error }, names) {
  const byName = new Map(cells.map((value) => [value.name, value]));
  const click = () => getSelection().isCollapsed && go({ record: number });
  const open = el("a", { href: link({ record: number }) }, grouped(number));
  open.addEventListener("click", (event) => event.stopPropagation());
  const values = error
    ? el("td.warning", { colspan: names.length || 1 }, error)
    : names.map((name) => valueCell(byName.get(name)));
  return el("tr", { click, "data-record": number }, el("th", { scope: "row" }, open), values);
}

export function table(records) {
  const all = tellingOrder(records);
  const names = all.slice(0, MOST_COLUMNS);
  const headings = names.map((name) => el("th", { title: name }, heading(name)));
  const more = `${grouped(all.length - names.length)} more in each record`;
  const head = el(
    "tr",
    {},
    el("th", {}, "#"),
    headings,
    all.length > names.length && el("th", {}, more),
  );
  const body = records.map((record) => row(record, names));
  const whole = el("table", {}, el("thead", {}, head), el("tbody", {}, body));
  return el("div.panel.records", { style: { "--columns": names.length || 1 } }, whole);
}
