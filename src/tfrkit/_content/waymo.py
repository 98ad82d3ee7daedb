"""What Waymo's records do not say: the shapes of Motion's flat features, and whose a picture is."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

_AGENTS, _LIGHTS, _PATHS, _PATH_POINTS = 128, 16, 45, 800
_STEPS = {"past": 10, "current": 1, "future": 80}
# The first pattern that matches a name gives its shape. -1 is a size that varies by release.
_SHAPES: dict[str, tuple[int, ...]] = {
    **{f"state/{time}/.*": (_AGENTS, steps) for time, steps in _STEPS.items()},
    "state/.*": (_AGENTS,),
    **{f"traffic_light_state/{time}/timestamp_micros": (n,) for time, n in _STEPS.items()},
    **{f"traffic_light_state/{time}/.*": (n, _LIGHTS) for time, n in _STEPS.items()},
    "roadgraph_samples/(xyz|dir)": (-1, 3),
    "roadgraph_samples/.*": (-1, 1),
    "path_samples/xyz": (_PATHS, _PATH_POINTS, 3),
    "path_samples/on_route": (_PATHS, 1),
    "path_samples/.*": (_PATHS, _PATH_POINTS),
    "scenario/id": (1,),
}


def true_shapes(row: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    return shapes_by_length(
        {name: len(values) for name, values in row.items() if values is not None}
    )


def shapes_by_length(lengths: Mapping[str, int]) -> dict[str, tuple[int, ...]]:
    """Empty unless the features hold agents' states as Waymo's do. A misfit is left out."""
    if not any(name.startswith("state/") for name in lengths):
        return {}
    fitted = {name: _fit(name, length) for name, length in lengths.items()}
    shapes = {name: shape for name, shape in fitted.items() if shape}
    has_agents = any(name.startswith("state/") and len(shapes[name]) == 2 for name in shapes)
    return shapes if has_agents else {}


def camera(name: str, image: Mapping[str, Any]) -> str | None:
    """The camera's name, such as `FRONT_LEFT`, if this is the picture of one in a Frame."""
    found = image.get("name") if name == "images/image" else None
    return found if isinstance(found, str) else None


def _fit(name: str, length: int) -> tuple[int, ...] | None:
    shape = next((shape for names, shape in _SHAPES.items() if re.fullmatch(names, name)), None)
    if shape is None:
        return None
    if shape[0] == -1:
        shape = (length // shape[1], shape[1])
    return shape if math.prod(shape) == length else None
