"""`steps`: a row for each step of each episode, in the declared shapes. Images stay encoded."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tfrkit._dataset.decoding import Decoding
from tfrkit._dataset.inference import infer_schema
from tfrkit._dataset.named_tables import Table
from tfrkit._errors import UsageError
from tfrkit._parse.ragged import Ragged, splits_of
from tfrkit._tables.layout import unused_name
from tfrkit._tables.losses import Losses
from tfrkit.tfds._declared import Declared, declared
from tfrkit.tfds._encoded import Encoded
from tfrkit.tfds._episode import Episode, Unshaped
from tfrkit.tfds._example_spec import stored_tensors
from tfrkit.tfds._restoring import Restorer

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._native import Chunk, Selection
    from tfrkit._tfds_info.leaf import Leaf

_NUMBERS = ("episode", "step")
# An episode's own values are repeated for each step, in batches that take about this much.
_REPEATED_BYTES = 16 << 20


@dataclass(frozen=True)
class _Column:
    field: pa.Field
    leaf: Leaf
    is_step: bool


def table_of(reader: Reader) -> Table:
    found = declared(reader.inputs)
    if found is None or found.steps is None:
        raise UsageError(
            "the table steps is made of episodes: give one RLDS or LeRobot folder, whose features"
            " have a sequence of steps."
        )
    plain = reader.but(decoding=Decoding(replace(reader.options.as_stored, record="example")))
    columns, losses = _columns(found, plain, reader.decoding.selection), Losses()
    keys = [column.leaf.key for column in columns]
    if not any(column.is_step for column in columns):  # Some feature must count the steps.
        keys += [
            leaf.key for leaf in found.leaves if found.is_step(leaf) and leaf.role != "unknown"
        ][:1]
    restorer = Restorer(found, keys if reader.decoding.selection else None, decode=False)
    fields = [*(pa.field(name, pa.int64()) for name in _NUMBERS), *(each.field for each in columns)]
    sources = reader.decoding.source_columns.beside([field.name for field in fields])
    schema = pa.schema([*fields, *sources.fields()])

    def episodes() -> Iterator[tuple[Episode, Chunk]]:
        for chunk, rows in plain.decode(lambda _, chunk: (chunk, restorer.rows(chunk))):
            for index, episode in enumerate(restorer.episodes(chunk, rows)):
                yield episode, chunk[index : index + 1]

    def batches() -> Iterator[pa.RecordBatch]:
        for number, (episode, record) in enumerate(episodes()):
            for path, feature in episode.features.items():
                if isinstance(feature, Unshaped) and not isinstance(feature.value, dict):
                    change = "its shape is not declared, so the table steps leaves it out"
                    losses.tell("/".join(path), "undeclared", change)
            of_steps = [_array(episode, column) for column in columns if column.is_step]
            own = [_array(episode, column) for column in columns if not column.is_step]
            own += sources.arrays(record)
            size = _REPEATED_BYTES // (sum(array.nbytes for array in own) + 1) + 1
            for start in range(0, episode.step_count, size):
                steps = np.arange(start, min(start + size, episode.step_count))
                arrays = [np.full(len(steps), number), steps]
                arrays += [array.slice(start, len(steps)) for array in of_steps]
                arrays += [array.take(np.zeros_like(steps)) for array in own]
                yield pa.record_batch(arrays, schema=schema)
        reader.decoding.report_unmatched()

    return Table(schema, batches)


def _columns(found: Declared, reader: Reader, selection: Selection | None) -> list[_Column]:
    assert found.steps
    features = cache(lambda: infer_schema(reader).features)

    def is_text(leaf: Leaf) -> bool:
        """Only a pass tells whether a tensor of strings holds text."""
        stored = (features().get(key) for key in stored_tensors(leaf))
        return leaf.role == "text" or any(each and each.content == "text" for each in stored)

    columns, taken = [], set(_NUMBERS)
    known = (leaf for leaf in found.leaves if leaf.role != "unknown")
    for leaf in sorted(known, key=lambda leaf: not found.is_step(leaf)):
        is_step = found.is_step(leaf)
        path = leaf.path[len(found.steps.path) :] if is_step else leaf.path
        name = "/".join(path)
        if name in taken:
            name = unused_name(leaf.key if is_step else f"episode/{name}", taken)
        taken.add(name)
        if selection is None or _is_selected(selection, [name.split("/"), leaf.key.split("/")]):
            field = pa.field(name, _column_type(leaf, is_step, is_text))
            columns.append(_Column(field, leaf, is_step))
    return columns


def _is_selected(selection: Selection, paths: list[list[str]]) -> bool:
    """By the column's name, by its key, or by a dict that it is in."""
    names = ["/".join(path[: depth + 1]) for path in paths for depth in range(len(path))]
    # Every name is tried, so that each pattern knows that it matched.
    is_excluded = selection.excluded and sum(map(selection.excluded.matches, names))
    return bool(sum(map(selection.matches, names)) and not is_excluded)


def _column_type(leaf: Leaf, is_step: bool, is_text: Callable[[Leaf], bool]) -> pa.DataType:
    is_file = leaf.encoding in ("image", "file")
    if is_file or leaf.dtype == "string":
        held = pa.string() if not is_file and is_text(leaf) else pa.binary()
    else:
        # DuckDB has no 16-bit floats.
        held = pa.from_numpy_dtype("float32" if "float16" in leaf.dtype else leaf.dtype)
    for _ in range(len(leaf.lengths if is_file else leaf.full_shape) - is_step):
        held = pa.list_(held)
    return held


def _array(episode: Episode, column: _Column) -> pa.Array:
    """A row for each step, or one row for what is the episode's own."""
    feature = episode.features[column.leaf.path]
    values = (feature.decoded({}) if isinstance(feature, Encoded) else feature).plain()
    try:
        return _rows(values if column.is_step else [values], column.field.type)
    except pa.ArrowInvalid:
        raise episode.home.error(column.leaf.key, "is declared as text, but is not UTF-8") from None


def _rows(values: Any, kind: pa.DataType) -> pa.Array:
    """A row for each item of an array, a `Ragged`, or a sequence of either."""
    if not pa.types.is_list(kind):
        if pa.types.is_binary(kind) or pa.types.is_string(kind):
            return pa.array(values, pa.binary()).cast(kind)
        return pa.array(np.asarray(values, np.float32 if kind == pa.float32() else None), kind)
    if isinstance(values, Ragged):
        splits, items = values.row_splits, _rows(values.values, kind.value_type)
    elif isinstance(values, np.ndarray) and values.ndim > 1:
        rows, size, *inner = values.shape
        splits = np.arange(rows + 1) * size
        items = _rows(values.reshape(rows * size, *inner), kind.value_type)
    else:
        parts = [_rows(value, kind.value_type) for value in values]
        splits = splits_of(np.array([len(part) for part in parts], np.int64))
        items = pa.concat_arrays([pa.array([], kind.value_type), *parts])
    return pa.ListArray.from_arrays(pa.array(splits, pa.int32()), items)
