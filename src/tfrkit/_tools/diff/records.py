"""When two records are the same message, and how to tell a person where they differ."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, zip_longest
from typing import Any

import numpy as np

from tfrkit._native import Chunk
from tfrkit._records.base import FeatureType, RecordType
from tfrkit._records.each_record import each

ABSENT = "absent"
_SHOWN_VALUES = 5
_SHOWN_CHARACTERS = 60
_SHOWN_FEATURES = 4

_Path = tuple[str | int, ...]


@dataclass(frozen=True)
class _Leaf:
    """A feature, or a field that is not a message. Values are reprs, so NaN equals NaN."""

    kind: str
    values: tuple[str, ...] = ()
    is_list: bool = False


def canonical(kind: RecordType, chunk: Chunk) -> list[bytes]:
    """Bytes for each record that are equal exactly where the messages are."""
    if isinstance(kind, FeatureType):
        return kind.decoder.canonical(kind.examples(chunk)).payloads()
    if kind.name == "raw":
        return chunk.payloads()
    return each(kind.rows(chunk), lambda row: repr(list(_leaves(row, ()))).encode())


def differing_features(kind: RecordType, a: Chunk, b: Chunk) -> Iterator[tuple[str, str, str]]:
    """The name and both sides of each feature in which two single records differ."""
    left, right = _features(kind, a), _features(kind, b)
    for path in left | right:
        one, other = left.get(path), right.get(path)
        if one != other and not (_is_implied(path, left, right) or _is_implied(path, right, left)):
            at = _first_difference(one, other) if one and other else (0, 0)
            yield _name(path), _describe(one, *at), _describe(other, *at)


def _is_implied(path: _Path, ours: dict[_Path, _Leaf], theirs: dict[_Path, _Leaf]) -> bool:
    """An empty list or message of ours adds nothing to the lines about their items in it."""
    if ours.get(path) not in (_Leaf("empty"), _Leaf("", is_list=True)) or path in theirs:
        return False
    return any(other[: len(path)] == path for other in theirs)


def summary(kind: RecordType, record: Chunk) -> str:
    """Enough of a single record to know it by."""
    features = list(_features(kind, record).items())
    shown = [f"{_name(path)}: {_describe(leaf)}" for path, leaf in features[:_SHOWN_FEATURES]]
    return f"{{{', '.join(shown)}{', ...' if len(features) > len(shown) else ''}}}"


def _features(kind: RecordType, record: Chunk) -> dict[_Path, _Leaf]:
    (row,) = kind.rows(record)
    return {path: leaf for path, leaf in _leaves(row, ()) if path}


def _leaves(value: Any, path: _Path) -> Iterator[tuple[_Path, _Leaf]]:
    if isinstance(value, dict):
        if not value:
            yield path, _Leaf("empty")
        for key in sorted(value):
            yield from _leaves(value[key], (*path, str(key)))
    elif isinstance(value, list) and any(map(_is_nested, value)):
        for index, item in enumerate(value):
            yield from _leaves(item, (*path, index))
    else:
        yield path, _leaf(value)


def _is_nested(item: object) -> bool:
    return item is None or isinstance(item, dict | list | np.ndarray)


def _leaf(value: Any) -> _Leaf:
    if isinstance(value, np.ndarray):
        shape = "" if value.ndim == 1 else f" of shape {list(value.shape)}"
        # NumPy prints the shortest text that tells a float32 from its neighbours.
        texts = (
            map(str, value.flat) if value.dtype.kind == "f" else map(repr, value.ravel().tolist())
        )
        return _Leaf(f"{value.dtype}{shape}", tuple(texts), is_list=True)
    if isinstance(value, list):
        return _Leaf("", tuple(map(repr, value)), is_list=True)
    return _Leaf("no kind") if value is None else _Leaf("", (repr(value),))


def _name(path: _Path) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")


def _first_difference(one: _Leaf, other: _Leaf) -> tuple[int, int]:
    """The index of the first value that differs, and of the first character in it that does."""
    for index, (left, right) in enumerate(zip_longest(one.values, other.values, fillvalue="")):
        if left != right:
            return index, next(at for at in count() if left[at : at + 1] != right[at : at + 1])
    return 0, 0


def _describe(leaf: _Leaf | None, index: int = 0, character: int = 0) -> str:
    """Shows a long leaf from that value on, and a long value from near that character."""
    if leaf is None:
        return ABSENT
    first = 0 if index < _SHOWN_VALUES else index
    shown = [
        _excerpt(text, character if at == index else 0)
        for at, text in enumerate(leaf.values[first : first + _SHOWN_VALUES], first)
    ]
    if not leaf.is_list:
        return leaf.kind or shown[0]
    text = f"{leaf.kind} [{', '.join(shown)}]".lstrip()
    if len(shown) < len(leaf.values):
        text += f" (from value {first:,} of {len(leaf.values):,})"
    return text


def _excerpt(text: str, character: int) -> str:
    start = 0 if character < _SHOWN_CHARACTERS else character - _SHOWN_CHARACTERS // 2
    stop = start + _SHOWN_CHARACTERS
    return f"{'...' if start else ''}{text[start:stop]}{'...' if stop < len(text) else ''}"
