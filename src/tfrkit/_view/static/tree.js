// Every feature of a record, with nested messages as a tree.

import { cell, el, featureName, grouped } from "./dom.js";
import { plot } from "./plot.js";
import { url } from "./server.js";

const MOST_OPEN_CHILDREN = 12;
const MOST_OPEN_DEPTH = 3;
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

function item(record, { text, style, key }) {
  const link = key && valueLink(record, key, style === "blob" ? "Save" : "… Save all");
  return el("div.item", {}, cell({ text, style, count: 1 }), link);
}

function items(record, node) {
  const all = [node.items.map((each) => item(record, each)), rest(record, node, node.items)];
  const isWords = node.items.every(({ text, style }) => style === "text" && text.length < 20);
  if (isWords && node.count > 1) return el("div.words", {}, all);
  if (node.count <= MOST_OPEN_ITEMS) return all;
  const [[first, ...others], more] = all;
  const summary = el("summary", {}, `${grouped(node.count - 1)} more`);
  return [first, el("details", {}, summary, others, more)];
}

function branch(record, node, depth) {
  const open = !depth || (depth < MOST_OPEN_DEPTH && node.children.length <= MOST_OPEN_CHILDREN);
  const summary = el("summary", {}, featureName(node.name), " ", signature(node));
  const children = node.children.map((child) => feature(record, child, depth + 1));
  return el("details.branch", { open }, summary, children, rest(record, node, node.children));
}

export function feature(record, node, depth = 0) {
  if (node.children) return branch(record, node, depth);
  const values = node.numbers ? numbers(record, node) : items(record, node);
  const empty = el("span.value.none", {}, node.shape ? "empty list" : "no values");
  return el(
    "div.feature",
    {},
    el("div.name", {}, featureName(node.name), signature(node)),
    el("div.values", {}, node.count ? values : empty),
  );
}
