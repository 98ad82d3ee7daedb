"""Bounding boxes, by the key names of TensorFlow Object Detection or by TFDS's declarations."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._content.boxes import LABELS, SIDES, declared_edges, is_numbers, keyed_prefix
from tfrkit._errors import counted
from tfrkit._view.record import OpenedRecord
from tfrkit._view.texts import labels_of

# Shares of a side stray a little past 1. Past this, the numbers must be pixels.
_MOST_SHARE = 2


@dataclass
class Boxes:
    """Each has a `label`, and `edges`: left, top, right and bottom as shares of the picture."""

    drawn: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, edges: NDArray[Any], labels: list[str]) -> None:
        if len(labels) not in (0, len(edges)):
            self.notes.append(f"{counted(len(labels), 'label')} for {len(edges):,} sets of edges")
            labels = []
        usable = np.isfinite(edges).all(axis=1) & (edges[:, :2] <= edges[:, 2:]).all(axis=1)
        if not usable.all():
            self.notes.append(f"not drawn, being inside out or not finite: {(~usable).sum():,}")
        for at in np.flatnonzero(usable):
            self.drawn.append({"edges": edges[at].tolist(), "label": labels[at] if labels else ""})


def find_boxes(record: OpenedRecord, size: tuple[int, int] | None) -> Boxes:
    """For a picture of this width and height."""
    boxes = Boxes()
    scale = np.array((size or (np.nan, np.nan)) * 2)
    for name, values in record.contents.features.items():
        leaf = record.annotations.leaves.get(name)
        if leaf and leaf.role == "box" and np.shape(values)[-1:] == (4,) and is_numbers(values):
            order = leaf.box_format or "REL_YXYX"
            edges = declared_edges(values, order) / (1 if order.startswith("REL_") else scale)
            boxes.add(edges, _declared_labels(record, leaf.path[:-1]))
        elif (prefix := keyed_prefix(name)) is not None:
            _add_by_keys(boxes, record, prefix, scale)
    return boxes


def stated_size(record: OpenedRecord) -> tuple[int, int] | None:
    """The size that a detection record gives for its picture."""
    sides = [record.contents.features.get(f"image/{side}", ()) for side in ("width", "height")]
    sizes = [np.ravel(side) for side in sides if is_numbers(side)]
    if len(sizes) == 2 and all(len(size) == 1 and 1 <= size[0] < 2**31 for size in sizes):
        return int(sizes[0][0]), int(sizes[1][0])
    return None


def _declared_labels(record: OpenedRecord, group: tuple[str, ...]) -> list[str]:
    """Of the class labels beside the boxes, the one called `label`, or else the first."""
    features, leaves = record.contents.features, record.annotations.leaves.values()
    beside = [leaf for leaf in leaves if leaf.path[:-1] == group and leaf.key in features]
    labels = [leaf for leaf in beside if leaf.role == "label" or leaf.path[-1] == "label"]
    chosen = min(labels, key=lambda leaf: leaf.path[-1] != "label", default=None)
    return labels_of(record, chosen.key) if chosen else []


def _add_by_keys(boxes: Boxes, record: OpenedRecord, prefix: str, scale: NDArray[Any]) -> None:
    sides: list[Any] = [record.contents.features.get(f"{prefix}bbox/{side}") for side in SIDES]
    if all(side is None for side in sides):
        return
    if not all(map(is_numbers, sides)) or len({side.size for side in sides}) > 1:
        boxes.notes.append(f"{prefix}bbox does not hold four lists of numbers of one length")
        return
    edges = np.stack([side.ravel() for side in sides], axis=1).astype(np.float64)
    if edges.size and np.median(edges[:, 2:]) > _MOST_SHARE:
        boxes.notes.append(f"{prefix}bbox is not from 0 to 1, and is drawn as pixels")
        edges /= scale
    choices = [labels for name in LABELS if (labels := labels_of(record, prefix + name))]
    labels = choices[0] if choices else []
    if len(choices) > 1 and len(choices[1]) == len(labels):
        labels = [text or number for text, number in zip(labels, choices[1], strict=True)]
    boxes.add(edges, labels)
