import { link } from "./address.js";
import { cell, counted, el, grouped } from "./dom.js";
import { frame } from "./picture.js";
import { tellingOrder } from "./telling.js";

const CAPTIONS = 2;

function caption(value) {
  const name = value.name.split(/\/|_(?=instruction)/).at(-1);
  return el("div.caption", { title: value.name }, el("span.faint", {}, name), cell(value));
}

function card({ number, cover, cells, steps, error }, order) {
  const telling = cells
    .filter(({ style, text }) => text && style !== "blob" && style !== "none")
    .sort((a, b) => order.get(a.name) - order.get(b.name));
  const absence = el("span.absence", {}, error ? "Does not decode" : "No image");
  const remark = cover?.notes?.length
    ? el("span.warning", { title: cover.notes.join("\n") }, "check boxes")
    : el("span.faint", {}, steps ? counted(steps, "step") : "");
  return el(
    "a.card",
    { href: link({ record: number }), "data-record": number },
    el("div.cover", {}, cover ? frame(number, cover.frames[0], cover.boxes) : absence),
    el("div.caption.heading", {}, el("strong", {}, `#${grouped(number)}`), remark),
    telling.slice(0, CAPTIONS).map(caption),
  );
}

export function gallery(records) {
  const order = new Map(tellingOrder(records).map((name, at) => [name, at]));
  const cards = records.map((record) => card(record, order));
  return el("div.gallery", {}, cards);
}
