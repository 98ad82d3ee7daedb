import { link } from "./address.js";
import { colour, counted, el, grouped, percent, svg } from "./dom.js";

function path(line, places) {
  const steps = line.map((share, index) => {
    if (share === null) return "";
    const point = `${places?.[index] ?? index / (line.length - 1)} ${1 - share}`;
    // The segment of no length makes a dot of a value that has gaps on both sides.
    return line[index - 1] == null ? `M${point}h0` : `L${point}`;
  });
  return steps.join("");
}

/** Lines from 0 to 1, evenly spaced or at `places`, in a frame that names their extremes. */
export function plot({ lines, places, low, high, notFinite }, colours) {
  const paths = lines.map((line, at) =>
    svg("path", { d: path(line, places?.[at]), style: { stroke: colours?.[at] ?? colour(at) } }),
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

export function histogram({ counts, edges, filters, low, high, unit }, feature, noun) {
  if (low === high) return el("p.facts", {}, el("span", {}, `${unit} `, el("b", {}, low)));
  const tallest = Math.max(...counts);
  const bars = counts.map((count, at) => {
    const title = `${edges[at]} to ${edges[at + 1]}: ${counted(count, noun)}`;
    const bar = count > 0 && el("i", { style: { height: percent(count / tallest) } });
    const href = count > 0 && link({ filter: [{ feature, ...filters[at] }] });
    return el("a", { title, href }, bar);
  });
  const axis = [low, unit, high].map((text) => el("span", {}, text));
  return el("div", {}, el("div.histogram", {}, bars), el("div.axis", {}, axis));
}
