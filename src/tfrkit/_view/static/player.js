// A slider over steps: the frames and the values of the one that it is at.

import { cell, colour, el, grouped, percent } from "./dom.js";
import { frame, source } from "./picture.js";
import { plot } from "./plot.js";

const STEP_MILLISECONDS = 125;

const sizeText = (shown) => shown?.size?.join(" × ") ?? "";
const ratioOf = (shown) => shown.size?.reduce((width, height) => width / height) ?? 1.5;

export function figure(reel, content, size = el("span.faint", {}, sizeText(reel.frames[0]))) {
  const notes = (reel.notes ?? []).map((note) => el("p.warning", {}, note));
  const caption = el("figcaption", {}, el("code", {}, reel.name), size, notes);
  // Pictures of several shapes share a frame that suits them all.
  const ratios = new Set(reel.frames.map(ratioOf));
  const style = { "--ratio": ratios.size > 1 ? 4 / 3 : [...ratios][0] };
  return el(`figure.${reel.frames[0].kind}`, { style }, content, caption);
}

function screen(record, reel) {
  const frames = new Map(reel.frames.map((shown, at) => [shown.step ?? at, shown]));
  const [cover, size] = [el("div.cover"), el("span.faint")];
  function update(step) {
    const shown = frames.get(step);
    const image = cover.querySelector("img");
    const isAlike = shown?.size && sizeText(shown) === size.textContent && !shown.absence;
    size.textContent = sizeText(shown);
    // An image that is given a new source keeps the old one on show until then, and never blinks.
    if (image && isAlike && shown.kind === "image" && !reel.boxes) {
      image.src = source(record, shown);
    } else {
      const absence = el("span.absence", {}, "No image");
      cover.replaceChildren(shown ? frame(record, shown, step ? [] : reel.boxes) : absence);
    }
  }
  return { element: figure(reel, cover, size), update };
}

function track({ name, cells, plot: drawn }) {
  const value = el("div.now");
  const cursor = el("i.cursor");
  const chart = drawn && drawn.low !== drawn.high && plot(drawn);
  if (chart) chart.append(cursor);
  function update(step) {
    const shown = cells[step] ? cell({ ...cells[step], name }) : el("span.value.none", {}, "no such step");
    value.replaceChildren(...(chart && drawn.lines.length > 1 ? keyed(cells[step]) : [shown]));
    cursor.style.left = percent(Math.min(1, step / (cells.length - 1)));
  }
  const element = el("div.track", {}, el("code", {}, name), value, chart);
  const isTask = /instruction/.test(name) && cells[0]?.style === "text";
  const kind = isTask ? "task" : chart ? "charts" : "plain";
  return { element, update, kind, weight: Number(/action/.test(name)) };
}

/** A step's numbers, each marked with the colour of its line. */
function keyed(value) {
  const numbers = value?.text.split(", ") ?? [];
  return numbers.map((text, at) => el("span.keyed", { style: { "--colour": colour(at) } }, text));
}

function controls(length, update, signal) {
  const position = el("output");
  const slider = el("input", { type: "range", max: length - 1, value: 0, "aria-label": "Step" });
  const play = el("button", { "data-key": " ", title: "Play or pause (Space)" }, "Play");
  let timer = null;
  function moveTo(step) {
    slider.value = (step + length) % length;
    position.textContent = `step ${slider.value} of 0–${grouped(length - 1)}`;
    update(slider.valueAsNumber);
  }
  const advance = (by) => () => moveTo(slider.valueAsNumber + by);
  play.addEventListener("click", () => {
    clearInterval(timer);
    timer = timer ? null : setInterval(advance(1), STEP_MILLISECONDS);
    play.textContent = timer ? "Pause" : "Play";
  });
  slider.addEventListener("input", advance(0));
  // After a drag, the arrow keys go between records again.
  slider.addEventListener("pointerup", () => slider.blur());
  signal.addEventListener("abort", () => clearInterval(timer));
  moveTo(0);
  const back = el("button", { "data-key": ",", title: "Step back (,)", click: advance(-1) }, "‹");
  const on = el("button", { "data-key": ".", title: "Step on (.)", click: advance(1) }, "›");
  return el("div.controls", {}, play, back, on, slider, position);
}

export function player(record, reels, tracks, signal) {
  const lengths = [
    ...reels.map((reel) => reel.frames.length),
    ...tracks.map((t) => t.cells.length),
  ];
  const length = Math.max(0, ...lengths);
  if (!length) return null;
  const screens = reels.map((reel) => screen(record, reel));
  const unseen = tracks.filter(({ name }) => !reels.some((reel) => reel.name === name));
  const lanes = unseen.map(track).sort((a, b) => b.weight - a.weight);
  const update = (step) => [...screens, ...lanes].forEach((part) => part.update(step));
  const group = (tag, parts) =>
    parts.length > 0 &&
    el(
      tag,
      {},
      parts.map((part) => part.element),
    );
  const tracksOf = (kind) =>
    group(
      `div.tracks.${kind}`,
      lanes.filter((lane) => lane.kind === kind),
    );
  return el(
    "section.panel.player",
    {},
    tracksOf("task"),
    group("div.stage", screens),
    controls(length, update, signal),
    tracksOf("charts"),
    tracksOf("plain"),
  );
}
