"""The lines that `tfr show` prints for a row."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from tfrkit._cli.layout import one_line
from tfrkit._cli.summing_up import SummedUp, leaves
from tfrkit._content import waymo
from tfrkit._content.description import as_text, judge, size_text
from tfrkit._errors import counted
from tfrkit._records.base import FeatureType, RecordType, Row
from tfrkit._records.type_names import type_name

if TYPE_CHECKING:
    from tfrkit.tfds._declared import Declared

# A longer list keeps only its edges. Each level of nesting shows fewer.
_ITEMS = (20, 4, 2)
_EDGES = (3, 2, 1)
_TEXT_CHARACTERS = 200
_BINARY_BYTES = 32
# A message with more values has its lists of messages summed up.
_MOST_LEAVES = 120
_SUMMED_UP_ITEMS = 8


def record_lines(
    row: Row, record_type: RecordType, declared: Declared | None, *, full: bool
) -> Iterator[str]:
    beside: Row = {}
    lists: Row = {}
    if not isinstance(record_type, FeatureType):
        features = _message_features(row, record_type, full=full)
    else:
        beside = row["context"] if record_type.sequence else row
        lists = row["feature_lists"] if record_type.sequence else {}
        features = sorted([*beside.items(), *lists.items()], key=lambda feature: feature[0])
    true_shapes = _true_shapes(beside, declared)
    for name, values in features:
        yield f"Feature: {one_line(name)}"
        if isinstance(values, SummedUp):
            yield from (*_summed_up_lines(values), "")
            continue
        shape = _shape(values)
        types = set() if lists.get(name) is values and not values else _types(values)
        yield f" - Value: {_Values(beside, name, len(shape), full).text(values)}"
        yield f" - Shape: {shape}"
        yield f" - DataType: {', '.join(sorted(types)) or 'none'}"
        if name in true_shapes:
            yield f" - True shape: {true_shapes[name]}"
        yield ""


def _message_features(row: Row, record_type: RecordType, *, full: bool) -> list[tuple[str, Any]]:
    features = list(islice(leaves("", row), None if full else _MOST_LEAVES + 1))
    if full or len(features) <= _MOST_LEAVES:
        return features
    from tfrkit._tools.contents import contents_of

    return list(leaves("", contents_of(row, record_type, None).features, sums_up=True))


def _summed_up_lines(summed: SummedUp) -> Iterator[str]:
    yield f" - Value: <{counted(summed.length, 'message')}, summed up by path; --full prints each>"
    for path, column in summed.columns.items():
        inner = _shape(column.values)[1:]
        shape = (*_common(column.outer_shapes), *inner)
        types = ", ".join(sorted(_types(column.values))) or "none"
        sizes = shape[: len(shape) - len(inner)]
        is_whole = None not in sizes and math.prod(filter(None, sizes)) == len(column.values)
        count = "" if is_whole else f", {len(column.values):,} set"
        levels = 3 if inner else 1 if len(column.values) <= _SUMMED_UP_ITEMS else 2
        values = _Values({}, path, levels, full=False).text(column.values)
        yield f" - {one_line(path)}: {types} {shape}{count}: {values}"


def _true_shapes(row: Row, declared: Declared | None) -> dict[str, str]:
    if declared:
        from tfrkit.tfds._describing import true_shapes

        if shapes := true_shapes(declared, row):
            return {name: f"{shape} {dtype}" for name, (shape, dtype) in shapes.items()}
    return {name: str(shape) for name, shape in waymo.true_shapes(row).items()}


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _shape(value: Any) -> tuple[int | None, ...]:
    """None is a size that varies. No kind counts as no values."""
    if isinstance(value, np.ndarray):
        return tuple(value.shape)
    if not _is_list(value):
        return (0,) if value is None else ()
    return len(value), *_common(set(map(_shape, value)))


def _common(shapes: Iterable[tuple[int | None, ...]]) -> list[int | None]:
    return [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*shapes, strict=False)]


def _types(value: Any) -> set[str]:
    """Only a feature's bytes come as a plain list that may be empty. None has no kind."""
    if isinstance(value, list | tuple):
        return set().union(*map(_types, value)) if value else {type_name(b"")}
    return set() if value is None else {type_name(value)}


@dataclass(frozen=True)
class _Values:
    """Writes one feature's values on one line."""

    row: Row
    name: str
    levels: int
    full: bool

    def text(self, value: Any) -> str:
        if _is_list(value):
            return self._list(value)
        value = value[()] if isinstance(value, np.ndarray) else value
        if isinstance(value, bytes):
            return self._bytes(value)
        if isinstance(value, str):
            return self._string(value)
        text = "(no kind)" if value is None else str(value)
        return text[:-1] if text.endswith(".0") else text

    def _list(self, items: Any) -> str:
        brevity, text = min(self.levels, len(_ITEMS)) - 1, self.text
        if self.full or len(items) <= _ITEMS[brevity]:
            return f"[{' '.join(map(text, items))}]"
        edge = _EDGES[brevity]
        return f"[{' '.join([*map(text, items[:edge]), '...', *map(text, items[-edge:])])}]"

    def _bytes(self, data: bytes) -> str:
        if self.full:
            return repr(data if (text := as_text(data)) is None else text)
        content = judge(data, self.row, self.name)
        if content.text is not None:
            return self._string(content.text)
        if description := content.description():
            return f"<{description}>"
        if len(data) <= _BINARY_BYTES:
            return repr(data)
        return f"<binary, {size_text(len(data))}, starts {data[:8]!r}>"

    def _string(self, text: str) -> str:
        if self.full or len(text) <= _TEXT_CHARACTERS:
            return repr(text)
        return f"{text[:_TEXT_CHARACTERS]!r}... ({len(text):,} characters)"
