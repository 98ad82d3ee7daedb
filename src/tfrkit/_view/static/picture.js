// One picture with its boxes, or one sound, film or map.

import { colour, el, percent } from "./dom.js";
import { scene } from "./scene.js";
import { url } from "./server.js";

// A smaller picture is enlarged with square pixels, as it is stored.
const LEAST_SMOOTH_SIDE = 100;
const LABEL_ROOM = 0.1;
const labelColours = new Map();

export function source(record, { key }) {
  return url("value", { record, key, shown: 1 });
}

function box({ edges: [left, top, right, bottom], label }) {
  if (!labelColours.has(label)) labelColours.set(label, colour(labelColours.size));
  const style = {
    left: percent(left),
    top: percent(top),
    width: percent(right - left),
    height: percent(bottom - top),
    "--colour": labelColours.get(label),
  };
  const tag = label !== "" && el(top < LABEL_ROOM ? "span.inside" : "span", {}, label);
  return el("div.box", { style, title: label }, tag);
}

function broken({ format }, noun, more = "") {
  const words = ["Broken", format, noun].filter(Boolean).join(" ");
  return el("span.absence.warning", {}, words + more);
}

function picture(record, shown, boxes) {
  const holder = el("div.picture");
  const fit = (width, height) => {
    holder.style.setProperty("--ratio", width / height);
    holder.classList.toggle("coarse", Math.max(width, height) < LEAST_SMOOTH_SIDE);
  };
  const load = ({ target }) => shown.size || fit(target.naturalWidth, target.naturalHeight);
  const error = ({ target }) => target.replaceWith(broken(shown, "image"));
  fit(...(shown.size ?? [1, 1]));
  holder.append(
    shown.absence
      ? el("span.absence", {}, shown.absence)
      : el("img", { alt: `Record ${record}`, load, error, src: source(record, shown) }),
  );
  for (const each of boxes) holder.append(box(each));
  return holder;
}

/** It fills as much of its parent as its shape allows. */
export function frame(record, shown, boxes = []) {
  if (shown.kind === "image") return picture(record, shown, boxes);
  if (shown.kind === "scene") return scene(record);
  const noun = shown.kind === "audio" ? "sound" : "video";
  const failure = broken(shown, noun, ", or one that this browser cannot play");
  const error = ({ target }) => target.replaceWith(failure);
  return el(shown.kind, { controls: true, error, preload: "metadata", src: source(record, shown) });
}
