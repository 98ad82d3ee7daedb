// One record in full.

import { link } from "./address.js";
import { arrow, el, grouped, notice } from "./dom.js";
import { frame } from "./picture.js";
import { listLink } from "./place.js";
import { figure, player } from "./player.js";
import { ask } from "./server.js";
import { feature } from "./tree.js";

// With more pictures than this, the features go below them.
const MOST_BESIDE = 1;

function pager({ filter }, { previous, next }) {
  const at = (record) => record !== null && link({ record });
  const noun = filter.length ? "match" : "record";
  return [
    arrow("ArrowLeft", `Previous ${noun}`, at(previous)),
    arrow("ArrowRight", `Next ${noun}`, at(next)),
  ];
}

function toolbar({ filter }, number, { place, size, pageStart }, arrows) {
  const back = { href: listLink(number, pageStart), "data-key": "Escape", title: "Escape" };
  return el(
    "div.toolbar",
    {},
    el("a.button", back, filter.length ? "All matches" : "All records"),
    el("h2", {}, `Record ${grouped(number)}`),
    el("span.faint.place", { title: place }, `${size} · ${place.split("/").at(-1)}`),
    arrows,
  );
}

function still(number, reel) {
  return figure(reel, el("div.cover", {}, frame(number, reel.frames[0], reel.boxes)));
}

export async function showRecord(address, show, signal) {
  const asked = { record: address.record, filter: address.filter };
  const record = await ask("record", { ...asked, folded: "" }, signal);
  const arrows = el("div.pager", {}, pager(address, record));
  const number = Number(address.record);
  const loose = record.reels.filter((reel) => !reel.inSteps);
  const stills = loose
    .filter((reel) => reel.frames.length === 1)
    .map((reel) => still(number, reel));
  const films = loose.filter((reel) => reel.frames.length > 1);
  const cameras = record.reels.filter((reel) => reel.inSteps);
  const features = record.features.map((node) => feature(number, node));
  show(
    toolbar(address, number, record, arrows),
    record.error && el("p.panel.alert", {}, record.error),
    player(number, cameras, record.tracks, signal),
    ...films.map((reel) => player(number, [reel], [], signal)),
    el(
      stills.length && stills.length <= MOST_BESIDE ? "div.beside" : "div.stacked",
      {},
      stills.length > 0 && el("section.panel.stage.stills", {}, stills),
      el("section.panel.features", {}, features.length ? features : notice("It has no features")),
    ),
  );
  let beside = record;
  while (beside.searching) {
    beside = await ask("neighbours", asked, signal);
    arrows.replaceChildren(...pager(address, beside));
  }
}
