"""One record in full: a tree of features, its media, and its steps."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._content import waymo
from tfrkit._content.description import judge, size_text
from tfrkit._records.type_names import type_name
from tfrkit._tools.contents import Path, is_listed, name_of, walk
from tfrkit._view.plots import plot
from tfrkit._view.record import OpenedRecord, key_of, value_at
from tfrkit._view.reels import reels
from tfrkit._view.rendering import flaw
from tfrkit._view.texts import IN_STEP, blob_text, brief, scalar_text

Node = dict[str, Any]

# What is past these is behind a link.
_MOST_NUMBERS = 512
_MOST_ITEMS = 200
_MOST_CHARACTERS = 20_000
_LEAST_PLOTTED = 17
# At each depth, the most children of a branch that starts open. The page asks for the others'.
_MOST_OPEN = (32, 12, 12, 0)


def details(record: OpenedRecord, *, is_folded: bool = False) -> dict[str, Any]:
    """If it `is_folded`, the large branches of the tree are left to `branch`."""
    features, steps = record.contents.features, record.contents.steps
    arrays = {name: value for name, value in features.items() if getattr(value, "ndim", 0) == 1}
    shapes = waymo.true_shapes(arrays)
    shaped = features | {name: arrays[name].reshape(shape) for name, shape in shapes.items()}
    most_open = _MOST_OPEN if is_folded else ()
    loose, stepped = _Tree(record, False, most_open), _Tree(record, True, most_open)
    nodes = [
        *(loose.node(name, (name,), value) for name, value in shaped.items()),
        *(stepped.node(name, (name,), _stacked(value)) for name, value in steps.items()),
    ]
    return {
        "place": record.place,
        "size": size_text(record.size),
        "error": record.error,
        "reels": [_checked(record, reel) for reel in reels(record)],
        "tracks": [_track(record, name, steps[name]) for name in sorted(steps)],
        "features": sorted(nodes, key=lambda node: node["name"]),
    }


def branch(record: OpenedRecord, key: str) -> Node:
    """A branch of the tree that started closed."""
    in_steps, path, value = value_at(record, key)
    return _Tree(record, in_steps, (math.inf, *_MOST_OPEN[1:])).node("", path, value)


def _checked(record: OpenedRecord, reel: dict[str, Any]) -> dict[str, Any]:
    """Only a single picture is decoded for this: a film may have thousands."""
    media = record.media.get(reel["frames"][0].get("key")) if len(reel["frames"]) == 1 else None
    cause = media and flaw(media)
    return reel | {"notes": [cause, *reel.get("notes", ())]} if cause else reel


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype != object


def _stacked(steps: Any) -> Any:
    """A feature list as one array, if its steps are alike."""
    if not isinstance(steps, list) or not steps:
        return steps
    if all(map(_is_array, steps)) and len({(step.shape, step.dtype) for step in steps}) == 1:
        return np.stack(steps)
    return steps


def _track(record: OpenedRecord, name: str, steps: Any) -> dict[str, Any]:
    stacked = _stacked(steps)
    drawn = plot(stacked) if _is_array(stacked) and stacked.dtype != bool else None
    return {
        "name": name,
        "cells": [brief(record, name, step, room=IN_STEP) for step in steps],
        "plot": drawn if drawn and drawn["length"] == len(steps) else None,
    }


@dataclass(frozen=True)
class _Tree:
    """A node has `children`, `items` (text and blobs) or `numbers`, and `count` of them in all."""

    record: OpenedRecord
    in_steps: bool
    # From this depth down. With none, every branch is open.
    most_open: tuple[float, ...]

    def node(self, name: str, path: Path, value: Any) -> Node:
        node: Node = {"name": name, "key": key_of(self.in_steps, path)}
        if value is None:
            return node | {"type": "no kind", "shape": None, "items": [], "count": 0}
        if isinstance(value, Mapping):
            return self._message(node, path, value)
        is_single = is_listed(value) and len(value) == 1
        place, only = ((*path, 0), value[0]) if is_single else (path, value)
        if isinstance(only, bytes) and (tensor := self._tensor_in(only, name_of(path))):
            return node | tensor | {"key": key_of(self.in_steps, place)}
        if not is_listed(value):
            is_text = isinstance(value, str | bytes)
            return node | (self._items(path, value) if is_text else self._numbers(path, value))
        if all(isinstance(item, int | float) for item in value) and len(value):
            return node | self._numbers(path, value)
        if _text_shape(value) is not None:
            return node | self._items(path, value)
        if isinstance(only, Mapping):
            return self.node(f"{name}/0", place, only)
        members = list(enumerate(value[:_MOST_ITEMS]))
        children = self._children(path, members)
        return node | {"type": "list", "shape": [len(value)], "count": len(value)} | children

    def _message(self, node: Node, path: Path, message: Mapping[Any, Any]) -> Node:
        # A message cannot tell an empty list from one that is not set.
        members = [(str(k), v) for k, v in message.items() if not (isinstance(v, list) and not v)]
        if len(members) == 1:
            [(key, only)] = members
            return self.node(f"{node['name']}/{key}", (*path, key), only)
        children = self._children(path, members)
        return node | {"type": "message", "shape": None, "count": len(members)} | children

    def _children(self, path: Path, members: list[tuple[Any, Any]]) -> Node:
        if self.most_open and len(members) > self.most_open[0]:
            return {"children": None}
        below = _Tree(self.record, self.in_steps, self.most_open[1:])
        return {"children": [below.node(str(at), (*path, at), item) for at, item in members]}

    def _tensor_in(self, data: bytes, name: str) -> Node | None:
        tensor = judge(data, self.record.contents.features, name).tensor
        if tensor is None or tensor.dtype == object:
            return None
        return self._numbers((), tensor) | {"type": f"serialized {type_name(tensor)}"}

    def _numbers(self, path: Path, value: Any) -> Node:
        array: NDArray[Any] = np.asarray(value)
        if isinstance(value, list) and isinstance(value[0], int) and array.dtype.kind == "f":
            array = np.array(value, np.uint64)
        name, first = name_of(path), array.flat[:_MOST_NUMBERS]
        return {
            "type": type_name(array),
            "shape": list(array.shape),
            "numbers": [self._number_text(name, number) for number in first],
            "count": array.size,
            "plot": plot(array) if array.size >= _LEAST_PLOTTED else None,
        }

    def _number_text(self, name: str, number: Any) -> str:
        text = scalar_text(self.record, name, number)
        return (
            f"{number} ({text})"
            if number in self.record.annotations.classes.get(name, ())
            else text
        )

    def _items(self, path: Path, value: Any) -> Node:
        found = list(islice(walk(value, path), _MOST_ITEMS))
        return {
            "type": type_name(found[0][1]) if found else "list",
            "shape": _text_shape(value),
            "items": [self._item(at, item) for at, item, _ in found],
            "count": sum(1 for _ in walk(value)),
        }

    def _item(self, path: Path, item: str | bytes) -> Node:
        key, features = key_of(self.in_steps, path), self.record.contents.features
        if isinstance(item, bytes) and (described := blob_text(item, features, name_of(path))):
            return {"text": described, "style": "blob", "key": key}
        text = item if isinstance(item, str) else item.decode()
        is_cut = len(text) > _MOST_CHARACTERS
        return {"text": text[:_MOST_CHARACTERS], "style": "text", "key": key if is_cut else None}


def _text_shape(value: Any) -> list[int] | None:
    """The shape of text or bytes, alone, in a list, or in lists of one each. Else None."""
    if isinstance(value, str | bytes):
        return []
    if not is_listed(value):
        return None
    inner = [_text_shape(item) for item in value]
    if all(shape == [] for shape in inner):
        return [len(value)]
    return [len(value), 1] if all(shape == [1] for shape in inner) else None
