import { link } from "./address.js";
import { cell, counted, el, grouped } from "./dom.js";
import { frame } from "./picture.js";

// A card has room for two features. These are the likeliest to say what it shows.
const TELLING = [/instruction|caption|class\/text/, /label|class|category|text/, /name|id$/];
const CAPTIONS = 2;

function rank({ name, style, text }) {
  if (style === "blob" || style === "none" || !text) return Infinity;
  const found = TELLING.findIndex((pattern) => pattern.test(name));
  return found < 0 ? TELLING.length : found;
}

function caption(value) {
  const name = value.name.split(/\/|_(?=instruction)/).at(-1);
  return el("div.caption", { title: value.name }, el("span.faint", {}, name), cell(value));
}

function card({ number, cover, cells, steps, error }) {
  const telling = cells.filter((value) => rank(value) < Infinity).sort((a, b) => rank(a) - rank(b));
  const absence = el("span.absence", {}, error ? "Does not decode" : "No image");
  const remark = cover?.notes?.length
    ? el("span.warning", { title: cover.notes.join("\n") }, "check boxes")
    : el("span.faint", {}, steps ? counted(steps, "step") : "");
  return el(
    "a.card",
    { href: link({ record: number }) },
    el("div.cover", {}, cover ? frame(number, cover.frames[0], cover.boxes) : absence),
    el("div.caption.heading", {}, el("strong", {}, `#${grouped(number)}`), remark),
    telling.slice(0, CAPTIONS).map(caption),
  );
}

export function gallery(records) {
  return el("div.gallery", {}, records.map(card));
}
