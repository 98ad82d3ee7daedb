// One record in full.

import { link } from "./address.js";
import { arrow, el, grouped, notice } from "./dom.js";
import { total } from "./header.js";
import { listLink } from "./list.js";
import { frame } from "./picture.js";
import { figure, player } from "./player.js";
import { ask } from "./server.js";
import { feature } from "./tree.js";

function toolbar(address, number, { place, size }) {
  const back = { href: listLink(address.split, number), "data-key": "Escape", title: "Escape" };
  const at = (record) => (record < 0 || record >= total() ? null : link({ record }));
  return el(
    "div.toolbar",
    {},
    el("a.button", back, "All records"),
    el("h2", {}, `Record ${grouped(number)}`),
    el("span.faint.place", { title: place }, `${size} · ${place.split("/").at(-1)}`),
    el(
      "div.pager",
      {},
      arrow("ArrowLeft", "Previous record", at(number - 1)),
      arrow("ArrowRight", "Next record", at(number + 1)),
    ),
  );
}

function still(number, reel) {
  return figure(reel, el("div.cover", {}, frame(number, reel.frames[0], reel.boxes)));
}

export async function showRecord(address, show, signal) {
  const record = await ask("record", { record: address.record }, signal);
  const number = Number(address.record);
  const loose = record.reels.filter((reel) => !reel.inSteps);
  const stills = loose
    .filter((reel) => reel.frames.length === 1)
    .map((reel) => still(number, reel));
  const films = loose.filter((reel) => reel.frames.length > 1);
  const cameras = record.reels.filter((reel) => reel.inSteps);
  const features = record.features.map((node) => feature(number, node));
  show(
    toolbar(address, number, record),
    record.error && el("p.panel.alert", {}, record.error),
    player(number, cameras, record.tracks, signal),
    ...films.map((reel) => player(number, [reel], [], signal)),
    el(
      stills.length ? "div.beside" : "div",
      {},
      stills.length > 0 && el("section.panel.stage.stills", {}, stills),
      el("section.panel.features", {}, features.length ? features : notice("It has no features")),
    ),
  );
}
