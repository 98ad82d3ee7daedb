// The dataset as a whole. It is drawn again as the counts and statistics come in.

import { link } from "./address.js";
import { counted, el, featureName, grouped, percent } from "./dom.js";
import { histogram } from "./plot.js";
import { ask, pause } from "./server.js";

const POLL_MILLISECONDS = 700;

function tiles(summary) {
  function tile(label, value) {
    const isCount = typeof value === "number";
    const words = isCount && value !== 1 ? label.replace(/^\w+/, "$&s") : label;
    return el("div.panel.tile", {}, el("strong", {}, isCount ? grouped(value) : value), words);
  }
  return el(
    "div.tiles",
    {},
    tile(summary.counted ? "record" : "record so far", summary.records),
    tile("stored", summary.size),
    tile("feature", summary.features.length),
    tile("record type", summary.recordType.replaceAll("_", " ")),
    tile("place with damage", summary.faults),
  );
}

function damage({ damage: faults, faults: count }) {
  const rest = `And ${grouped(count - faults.length)} more: `;
  const more = count > faults.length && el("p", {}, rest, el("code", {}, "tfr verify"), " lists all.");
  const list = el(
    "ul",
    {},
    faults.map((fault) => el("li", {}, fault)),
  );
  const advice = el(
    "p",
    {},
    "You see the intact records. To save them: ",
    el("code", {}, "tfr repair"),
  );
  return el("section.panel.alert", {}, el("h2", {}, "Damage"), list, more, advice);
}

function commonValues({ name: feature, common }) {
  const bars = common.map(({ text, count, share, test, value }) => {
    const href = value !== null && link({ filter: [{ feature, test, value }] });
    const attributes = { href, title: text, style: { "--share": percent(share) } };
    return el(
      "a.bar",
      attributes,
      el("span", { dir: "auto" }, text || "(empty)"),
      el("span", {}, grouped(count)),
    );
  });
  return el("div", {}, bars);
}

function featureCard(feature) {
  const { name, type, facts, histogram: bins, common, counts, estimated } = feature;
  const hasChart = bins ? bins.low !== bins.high : common?.length > 0;
  return el(
    "div.panel.statistic",
    {},
    el("div.name", {}, featureName(name), el("span.type", {}, type)),
    el(
      "p.facts",
      {},
      facts.map(([label, text]) => el("span", {}, `${label} `, el("b", {}, text))),
    ),
    bins ? histogram(bins, name, counts) : common && commonValues(feature),
    hasChart && el("p.facts", {}, `${estimated ? "Estimated counts" : "Counts"} of ${counts}s`),
  );
}

function fileTable({ files, fileCount, split }) {
  const row = (tag, texts) =>
    el(
      "tr",
      {},
      texts.map((text, at) => (split || at !== 1) && el(tag, {}, text)),
    );
  const rows = files.map((file) =>
    row("td", [
      file.path,
      file.split,
      file.size,
      file.records === null ? "…" : grouped(file.records),
    ]),
  );
  const more = fileCount - files.length;
  return el(
    "div.panel.files",
    {},
    el("table", {}, row("th", ["File", "Split", "Size", "Records"]), rows),
    more > 0 && el("p.faint", {}, `and ${grouped(more)} more`),
  );
}

function coverage({ measured, records, counted: isCounted, finished }) {
  if (isCounted && measured === records) return "";
  return `from the first ${counted(measured, "record")}${finished ? "" : ", so far…"}`;
}

export async function showOverview(_, show, signal) {
  while (!signal.aborted) {
    const summary = await ask("overview", { features: 1 }, signal);
    show(
      tiles(summary),
      summary.faults > 0 && damage(summary),
      summary.error && el("p.panel.alert", {}, `Reading stopped. ${summary.error}`),
      el("h2.section", {}, "Features ", el("span.faint", {}, coverage(summary))),
      el("div.statistics", {}, summary.features.map(featureCard)),
      el("h2.section", {}, "Files"),
      fileTable(summary),
    );
    if (summary.finished) return;
    await pause(POLL_MILLISECONDS);
  }
}
