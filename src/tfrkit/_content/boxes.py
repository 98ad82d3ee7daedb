"""How records write bounding boxes."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

# TensorFlow Object Detection has a list for each, as `PREFIX` + `bbox/xmin` and so on.
SIDES = ("xmin", "ymin", "xmax", "ymax")
LABELS = ("class/text", "class/label", "bbox/label")


def keyed_prefix(name: str) -> str | None:
    """What the names of some boxes' lists start with, if this is the first of those."""
    return name.removesuffix("bbox/xmin") if f"/{name}".endswith("/bbox/xmin") else None


def is_numbers(values: Any) -> bool:
    return isinstance(values, np.ndarray | np.generic) and values.dtype.kind in "iuf"


def declared_edges(values: NDArray[Any], order: str) -> NDArray[np.float64]:
    """Rows of left, top, right and bottom. They are pixels unless `order` starts with `REL_`."""
    edges = values.astype(np.float64).reshape(-1, 4)
    if order.endswith("YXYX"):
        edges = edges[:, [1, 0, 3, 2]]
    if order.endswith("XYWH"):
        edges[:, 2:] += edges[:, :2]
    return edges
