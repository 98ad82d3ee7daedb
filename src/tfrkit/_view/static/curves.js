// The scalars of event files: a chart for each tag, with a curve for each run.

import { link } from "./address.js";
import { colour, counted, el, featureName, notice } from "./dom.js";
import { plot } from "./plot.js";
import { ask } from "./server.js";

function keyed(text, shade, title) {
  return el("span.keyed", { title, style: { "--colour": shade } }, text);
}

function chart(drawn, runs) {
  const colours = drawn.runs.map((run) => colour(runs.indexOf(run)));
  const filter = [{ feature: "summary/value/tag", test: "is", value: drawn.tag }];
  const axis = [drawn.steps[0], "step", drawn.steps[1]].map((text) => el("span", {}, text));
  const latest = drawn.latest.map((text, at) => keyed(text, colours[at], drawn.runs[at]));
  return el(
    "div.panel.statistic.curve",
    {},
    el("a.name", { href: link({ filter }), title: "Its events" }, featureName(drawn.tag)),
    plot(drawn, colours),
    el("div.axis", {}, axis),
    el("p.facts", {}, "latest", latest),
  );
}

export async function showCurves(_, show, signal) {
  for (;;) {
    const { finished, runs, tagCount, charts } = await ask("curves", {}, signal);
    const legend = runs.map((run, at) => keyed(run, colour(at)));
    const extent = `${counted(tagCount, "tag")} in ${counted(runs.length, "run")}`;
    const more = tagCount > charts.length && `The first ${charts.length} are drawn.`;
    show(
      el(
        "div.toolbar",
        {},
        el("h2", {}, extent, !finished && ", reading…"),
        el("span.runs", {}, legend),
        el("span.faint", {}, more),
      ),
      finished && !tagCount && notice("No scalars here", "Other events are among the records."),
      el(
        "div.statistics.curves",
        {},
        charts.map((drawn) => chart(drawn, runs)),
      ),
    );
    if (finished) return;
  }
}
