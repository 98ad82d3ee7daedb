"""The true shapes of the features of a Waymo Open Motion record, which are stored flat."""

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
    """Empty unless the row holds agents' states as Waymo does. A misfit is left out."""
    fitted = {name: _fit(name, values) for name, values in row.items()}
    shapes = {name: shape for name, shape in fitted.items() if shape}
    has_agents = any(name.startswith("state/") and len(shapes[name]) == 2 for name in shapes)
    return shapes if has_agents else {}


def _fit(name: str, values: Any) -> tuple[int, ...] | None:
    shape = next((shape for names, shape in _SHAPES.items() if re.fullmatch(names, name)), None)
    if shape is None or values is None:
        return None
    if shape[0] == -1:
        shape = (len(values) // shape[1], shape[1])
    return shape if math.prod(shape) == len(values) else None
