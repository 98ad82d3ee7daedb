// A slider over steps: the frames and the values of the one that it is at.

import { cell, colour, el, grouped, percent } from "./dom.js";
import { frame, source } from "./picture.js";
import { plot } from "./plot.js";

const STEP_MILLISECONDS = 125;

export function figure(reel, content) {
  const size = reel.frames[0].size?.join(" × ");
  const notes = (reel.notes ?? []).map((note) => el("p.warning", {}, note));
  const caption = el(
    "figcaption",
    {},
    el("code", {}, reel.name),
    el("span.faint", {}, size),
    notes,
  );
  const ratio = reel.frames[0].size?.reduce((width, height) => width / height) ?? 1.5;
  return el(`figure.${reel.frames[0].kind}`, { style: { "--ratio": ratio } }, content, caption);
}

function screen(record, reel) {
  const frames = new Map(reel.frames.map((shown, at) => [shown.step ?? at, shown]));
  const cover = el("div.cover");
  function update(step) {
    const shown = frames.get(step);
    const image = cover.querySelector("img");
    // An image that is given a new source keeps the old one on show until then, and never blinks.
    if (image && shown?.kind === "image" && !shown.absence && !reel.boxes) {
      image.src = source(record, shown);
    } else {
      const absence = el("span.absence", {}, "No image");
      cover.replaceChildren(shown ? frame(record, shown, step ? [] : reel.boxes) : absence);
    }
  }
  return { element: figure(reel, cover), update };
}

function track({ name, cells, plot: drawn }) {
  const value = el("div.now");
  const cursor = el("i.cursor");
  const chart = drawn && drawn.low !== drawn.high && plot(drawn);
  if (chart) chart.append(cursor);
  function update(step) {
    const shown = cells[step] ? cell(cells[step]) : el("span.value.none", {}, "no such step");
    value.replaceChildren(...(chart && drawn.lines.length > 1 ? keyed(cells[step]) : [shown]));
    cursor.style.left = percent(Math.min(1, step / (cells.length - 1)));
  }
  const element = el("div.track", {}, el("code", {}, name), value, chart);
  return { element, update, weight: /action/.test(name) + 2 * Boolean(chart) };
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
  return el(
    "section.panel.player",
    {},
    group("div.stage", screens),
    controls(length, update, signal),
    group(
      "div.tracks",
      lanes.filter((lane) => lane.weight > 1),
    ),
    group(
      "div.tracks.plain",
      lanes.filter((lane) => lane.weight <= 1),
    ),
  );
}
