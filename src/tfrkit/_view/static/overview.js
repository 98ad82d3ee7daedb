// The dataset as a whole. It is drawn again as the counts and statistics come in.

import { link } from "./address.js";
import { el, featureName, grouped, percent } from "./dom.js";
import { histogram } from "./plot.js";
import { ask, pause } from "./server.js";

const POLL_MILLISECONDS = 700;

function tiles(summary) {
  const tile = (label, value) => el("div.panel.tile", {}, el("strong", {}, value), label);
  return el(
    "div.tiles",
    {},
    tile(summary.counted ? "records" : "records so far", grouped(summary.records)),
    tile("stored", summary.size),
    tile("features", grouped(summary.features.length)),
    tile("record type", summary.recordType.replaceAll("_", " ")),
    tile("places with damage", grouped(summary.faults)),
  );
}

function damage({ damage: faults, faults: count }) {
  const more =
    count > faults.length && el("p", {}, el("code", {}, "tfr verify"), " lists them all.");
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

function commonValues({ name: feature, common, canFilter }) {
  const bars = common.map(({ text, count, share, value }) => {
    const href = canFilter && value !== null && link({ feature, test: "is", value });
    const attributes = { href, title: text, style: { "--share": percent(share) } };
    return el(
      "a.bar",
      attributes,
      el("span", {}, text || "(empty)"),
      el("span", {}, grouped(count)),
    );
  });
  return el("div", {}, bars);
}

function featureCard(feature) {
  const { name, type, facts, histogram: bins, common, estimated } = feature;
  return el(
    "div.panel.statistic",
    {},
    el("div.name", {}, featureName(name), el("span.type", {}, type)),
    el(
      "p.facts",
      {},
      facts.map(([label, text]) => el("span", {}, `${label} `, el("b", {}, text))),
    ),
    bins ? histogram(bins) : common && commonValues(feature),
    estimated && el("p.facts", {}, "The chart's counts are estimates."),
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

function coverage({ measured, records, counted, finished }) {
  if (counted && measured === records) return "";
  return `from the first ${grouped(measured)} records${finished ? "" : ", so far…"}`;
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
