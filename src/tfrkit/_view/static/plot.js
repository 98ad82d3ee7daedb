import { colour, el, grouped, percent, svg } from "./dom.js";

function path(line) {
  const steps = line.map((share, index) => {
    if (share === null) return "";
    const point = `${index / (line.length - 1)} ${1 - share}`;
    // The segment of no length makes a dot of a value that has gaps on both sides.
    return line[index - 1] == null ? `M${point}h0` : `L${point}`;
  });
  return steps.join("");
}

/** Lines from 0 to 1 in a frame that names their least and greatest values. */
export function plot({ lines, low, high, notFinite }) {
  const paths = lines.map((line, at) =>
    svg("path", { d: path(line), style: { stroke: colour(at) } }),
  );
  return el(
    "div.plot",
    {},
    svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img" }, paths),
    el("span.high", {}, high),
    low !== high && el("span.low", {}, low),
    notFinite > 0 && el("span.gaps.warning", {}, `${grouped(notFinite)} NaN or infinite`),
  );
}

export function histogram({ counts, edges, low, high, unit }) {
  if (low === high) return el("p.facts", {}, el("span", {}, `${unit} `, el("b", {}, low)));
  const tallest = Math.max(...counts);
  const bars = counts.map((count, at) => {
    const title = `${edges[at]} to ${edges[at + 1]}: ${grouped(count)}`;
    const bar = count > 0 && el("i", { style: { height: percent(count / tallest) } });
    return el("span", { title }, bar);
  });
  const axis = [low, unit, high].map((text) => el("span", {}, text));
  return el("div", {}, el("div.histogram", {}, bars), el("div.axis", {}, axis));
}
