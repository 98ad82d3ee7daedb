// A driving scenario from above.

import { el, svg } from "./dom.js";
import { ask } from "./server.js";

const LAYERS = ["map", "trail", "agent"];

function draw({ size, paths }) {
  const ordered = paths.toSorted((a, b) => LAYERS.indexOf(a.layer) - LAYERS.indexOf(b.layer));
  const shapes = ordered.map(({ layer, kind, path }) =>
    svg("path", { d: path, class: layer, "data-kind": kind }),
  );
  const kinds = new Set(paths.filter(({ layer }) => layer !== "map").map(({ kind }) => kind));
  const legend = [...kinds].map((kind) => el("span.keyed", { "data-kind": kind }, kind));
  return [
    svg("svg", { viewBox: `0 0 ${size.join(" ")}`, role: "img" }, shapes),
    el("p.legend", {}, legend),
  ];
}

export function scene(record) {
  const holder = el("div.map-view");
  ask("scene", { record }).then(
    (drawn) => holder.append(...draw(drawn)),
    (error) => holder.append(el("span.absence", {}, error.message)),
  );
  return holder;
}
