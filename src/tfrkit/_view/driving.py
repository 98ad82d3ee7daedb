"""Waymo's records as pictures: the boxes of a Frame's cameras, and a Scenario from above."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._records.base import Row
from tfrkit._view.boxes import Boxes
from tfrkit._view.series import MAP_POINTS

_CORNERS = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1], [1, 1]]) / 2
_MARGIN_METRES = 15


def camera_boxes(frame: Row, camera: str, size: tuple[int, int] | None) -> Boxes:
    """The camera's own labels or, in a frame that has none, the lidar's as they fall on it."""
    groups = frame.get("camera_labels") or frame.get("projected_lidar_labels") or ()
    labels = [
        each for group in groups if group.get("name") == camera for each in group.get("labels", ())
    ]
    boxes = Boxes()
    if labels and size:
        places = [each.get("box", {}) for each in labels]
        centres = _numbers(places, "center_x", "center_y")
        halves = _numbers(places, "length", "width") / 2
        edges = np.hstack([centres - halves, centres + halves]) / (size * 2)
        boxes.add(edges, [_kind(each.get("type")) for each in labels])
    return boxes


def scene(scenario: Row) -> dict[str, Any]:
    """SVG paths in metres, with north up: the map, each track, and each agent at the present."""
    lines: defaultdict[tuple[str, str], list[NDArray[Any]]] = defaultdict(list)
    for kind, points in MAP_POINTS.items():
        for feature in scenario.get("map_features", ()):
            line = _columns(feature.get(kind, {}).get(points, {}), "x", "y")
            lines["map", kind].append(np.vstack([line, line[:1]]) if points == "polygon" else line)
    for layer, kind, line in _agents(scenario):
        lines[layer, kind].append(line)
    drawn = {
        key: kept
        for key, found in lines.items()
        if (kept := [line * (1, -1) for line in found if len(line) and (abs(line) < 1e9).all()])
    }
    # The map reaches far past the traffic.
    framed = [line for key, found in drawn.items() if key[0] != "map" for line in found]
    framed = framed or [line for found in drawn.values() for line in found] or [np.zeros((1, 2))]
    corner = np.vstack(framed).min(axis=0) - _MARGIN_METRES
    return {
        "size": (np.vstack(framed).max(axis=0) + _MARGIN_METRES - corner).tolist(),
        "paths": [
            {"layer": layer, "kind": kind, "path": "".join(_path(line - corner) for line in found)}
            for (layer, kind), found in drawn.items()
        ],
    }


def _agents(scenario: Row) -> Iterator[tuple[str, str, NDArray[Any]]]:
    now = scenario.get("current_time_index", 0)
    own = scenario.get("sdc_track_index")
    # The car that recorded the scene comes last, to be drawn on top.
    for index, track in sorted(enumerate(scenario.get("tracks", ())), key=lambda at: at[0] == own):
        kind = "self-driving car" if index == own else _kind(track.get("object_type"))
        names = "valid", "center_x", "center_y", "length", "width", "heading"
        states = _columns(track.get("states", {}), *names)
        yield "trail", kind, states[states[:, 0] == 1, 1:3]
        if 0 <= now < len(states) and states[now, 0]:
            x, y, length, width, heading = np.nan_to_num(states[now, 1:])
            cos, sin = np.cos(heading), np.sin(heading)
            yield "agent", kind, _CORNERS * (length, width) @ [[cos, sin], [-sin, cos]] + (x, y)


def _numbers(messages: Sequence[Row], *names: str) -> NDArray[np.float64]:
    rows = [[message.get(name, 0) for name in names] for message in messages]
    return np.array(rows, np.float64).reshape(-1, len(names))


def _columns(run: Row, *names: str) -> NDArray[np.float64]:
    unset = np.zeros(max(map(len, run.values()), default=0))
    return np.stack([run.get(name, unset) for name in names], axis=1).astype(np.float64)


def _kind(name: object) -> str:
    return str(name or "unknown").removeprefix("TYPE_").lower()


def _path(line: NDArray[Any]) -> str:
    return "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in line.tolist()) + "h0"
