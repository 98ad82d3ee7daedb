// Every feature of a record, with nested messages as a tree.

import { cell, el, featureName, grouped } from "./dom.js";
import { plot } from "./plot.js";
import { ask, url } from "./server.js";

const MOST_COLUMNS = 16;
const MOST_OPEN_ITEMS = 4;

function signature({ type, shape }) {
  return el("span.type", {}, shape?.length ? `${type} [${shape.join(", ")}]` : type);
}

function valueLink(record, key, text) {
  return el("a", { href: url("value", { record, key }), target: "_blank" }, text);
}

function rest(record, node, shown) {
  const text = `${grouped(shown.length)} of ${grouped(node.count)} are shown. See all`;
  return node.count > shown.length && el("p", {}, valueLink(record, node.key, text));
}

function numbers(record, node) {
  const columns = node.shape.length > 1 && node.shape.at(-1);
  const isGrid = columns > 1 && columns <= MOST_COLUMNS;
  const values = node.numbers.map((text) => [el("span.value.number", {}, text), " "]);
  const style = { "--columns": columns };
  const list = el(isGrid ? "div.numbers.grid" : "div.numbers", { style }, values);
  const all = [list, rest(record, node, node.numbers)];
  if (!node.plot) return all;
  return [plot(node.plot), el("details", {}, el("summary", {}, "Values"), all)];
}

function item(record, { text, style, key }, name) {
  const link = key && valueLink(record, key, style === "blob" ? "Save" : "… Save all");
  return el("div.item", { dir: "auto" }, cell({ text, style, count: 1, name }), link);
}

function items(record, node) {
  const shown = node.items.map((each) => item(record, each, node.name));
  const all = [shown, rest(record, node, node.items)];
  const isWords = node.items.every(({ text, style }) => style === "text" && text.length < 20);
  if (isWords && node.count > 1) return el("div.words", {}, all);
  if (node.count <= MOST_OPEN_ITEMS) return all;
  const [[first, ...others], more] = all;
  const summary = el("summary", {}, `${grouped(node.count - 1)} more`);
  const open = others.some((other) => other.querySelector("mark"));
  return [first, el("details", { open }, summary, others, more)];
}

/** One that starts closed comes without its children. */
function branch(record, node) {
  const summary = el("summary", {}, featureName(node.name), " ", signature(node));
  const details = el("details.branch", { open: Boolean(node.children) }, summary);
  function fill({ children }) {
    const more = rest(record, node, children) || "";
    details.append(...children.map((child) => feature(record, child)), more);
  }
  const fail = (error) => details.append(el("p.warning", {}, error.message));
  const load = () => ask("branch", { record, key: node.key }).then(fill, fail);
  if (node.children) fill(node);
  else details.addEventListener("toggle", load, { once: true });
  return details;
}

export function feature(record, node) {
  if ("children" in node) return branch(record, node);
  const values = node.numbers ? numbers(record, node) : items(record, node);
  const empty = el("span.value.none", {}, node.shape ? "empty list" : "no values");
  return el(
    "div.feature",
    {},
    el("div.name", {}, featureName(node.name), signature(node)),
    el("div.values", {}, node.count ? values : empty),
  );
}
