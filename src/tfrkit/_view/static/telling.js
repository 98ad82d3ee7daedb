// Puts features in the order of how much they tell about the records of a page.

import { current } from "./address.js";

// The likeliest to say what a record is.
const NAMES = [
  /instruction|caption|class\/text|^step$|^summary\/value\/tag$/,
  /(^|[/_])(label|class|category|text|tag|title|question)s?$/,
  /^summary\/value\/(simple_value|tensor\/(tensor_content|float_val))$/,
  /(^|[/_])(name|id)$/,
];

function rank(name, cells, records) {
  if (current().filter.some(({ feature }) => feature === name)) return [0, 0];
  const filled = cells.filter(({ text, style }) => text !== "" && style !== "none");
  if (!filled.length) return [5, 0];
  if (filled[0].style === "blob") return [4, 0];
  const named = NAMES.findIndex((pattern) => pattern.test(name));
  const isRare = filled.length < records / 4;
  const isConstant = filled.length > records / 2 && filled.every((c) => c.text === filled[0].text);
  // An instruction says what a record is even where they all have the same one.
  const tier = isRare ? 3 : isConstant && named !== 0 ? 2 : 1;
  return [tier, named < 0 ? NAMES.length : named];
}

/** Names that tell as much stay in the order of the alphabet. */
export function tellingOrder(records) {
  const intact = records.filter((record) => !record.error);
  const cells = intact.flatMap((record) => record.cells);
  const columns = Map.groupBy(cells, (cell) => cell.name);
  return [...columns.keys()]
    .sort()
    .map((name) => [name, ...rank(name, columns.get(name), intact.length)])
    .sort((a, b) => a[1] - b[1] || a[2] - b[2])
    .map(([name]) => name);
}
