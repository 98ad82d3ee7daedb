"""One feature of one record: from its stored lists to its declared dtype and shape."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._errors import counted
from tfrkit._parse.ragged import Ragged, splits_of
from tfrkit._parse.spec import as_dtype
from tfrkit._tfds_info.leaf import Leaf, Shape
from tfrkit.tfds._example_spec import FLAT_VALUES, row_lengths_name, stored_kind

_MOST_FILLED = 1 << 20

numpy_dtype = cache(as_dtype)


class MisfitError(Exception):
    """What is stored is not what is declared. The text follows the feature's name."""


@dataclass(slots=True)
class Values:
    """An array, and the row splits of each ragged dimension before it, outermost first."""

    flat: NDArray[Any]
    splits: tuple[NDArray[np.int64], ...] = ()

    def __len__(self) -> int:
        return len(self.splits[0]) - 1 if self.splits else len(self.flat)

    def take(self, rows: NDArray[np.int64]) -> Values:
        """A copy of some rows."""
        taken = []
        for splits in self.splits:
            lengths = splits[rows + 1] - splits[rows]
            taken.append(splits_of(lengths))
            rows = np.repeat(splits[rows] - taken[-1][:-1], lengths) + np.arange(taken[-1][-1])
        return Values(self.flat[rows], tuple(taken))

    def row(self, index: int) -> Values:
        """A copy of one row, without the outermost dimension."""
        if not self.splits:
            return Values(self.flat[index, ...].copy())
        taken = self.take(np.array([index]))
        return Values(taken.flat, taken.splits[1:])

    def plain(self) -> Any:
        """A scalar, an array or a `Ragged`."""
        if not self.splits:
            return self.flat if self.flat.ndim else self.flat[()]
        value: Any = self.flat
        for splits in reversed(self.splits):
            value = Ragged(value, splits)
        return value


def objects(elements: Iterable[Any], shape: tuple[int, ...]) -> NDArray[np.object_]:
    """Unlike `np.array`, this never looks inside the elements."""
    return np.fromiter(elements, object, math.prod(shape)).reshape(shape)


def as_array(stored: list[bytes] | NDArray[Any]) -> NDArray[Any]:
    return objects(stored, (len(stored),)) if isinstance(stored, list) else stored


def shape_text(shape: Sequence[int | None]) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in shape)}]"


def mismatch(found: str, declared: Shape) -> MisfitError:
    return MisfitError(f"{found}, but features.json declares {shape_text(declared)}")


def fits(shape: Sequence[int], declared: Shape) -> bool:
    return len(shape) == len(declared) and all(
        wanted in (None, size) for size, wanted in zip(shape, declared, strict=True)
    )


def reshaped(values: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """At most one dimension of `shape` is unknown."""
    unknown = -1 if values.size else 0
    try:
        return values.reshape([unknown if size is None else size for size in shape])
    except ValueError:
        raise mismatch(f"holds {counted(values.size, 'value')}", shape) from None


class Unpacker:
    """`unpack` for one feature, with a shortcut for values that plainly fit."""

    def __init__(self, leaf: Leaf) -> None:
        self._leaf = leaf
        is_plain = leaf.encoding == "none"
        self._key = None if leaf.stores_shape else leaf.key
        self._dtype = numpy_dtype(leaf.dtype if is_plain else "string")
        self._kind = stored_kind(self._dtype)
        shape = leaf.full_shape if is_plain else leaf.lengths
        self._shape = tuple(-1 if size is None else size for size in shape)

    def __call__(self, row: Mapping[Any, Any]) -> Values:
        values = row.get(self._key)
        if isinstance(values, list):
            values = np.fromiter(values, object, len(values))
        if values is not None and values.dtype != self._dtype:
            values = _narrowed(values, self._dtype) if self._kind == "int64" else None
        if values is not None:
            try:
                return Values(values.reshape(self._shape))
            except ValueError:
                pass
        return unpack(self._leaf, row)


def _narrowed(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any] | None:
    """None unless they are integers that all keep their values, or for uint64 their bits."""
    if values.dtype.kind != "i":
        return None
    cast = values.astype(dtype)
    return cast if cast.astype(np.int64).tobytes() == values.tobytes() else None


def unpack(leaf: Leaf, row: Mapping[str, Any]) -> Values:
    """An encoded element stays as bytes, or as its stored shape and bytes."""
    if leaf.encoding == "none":
        return _tensor(leaf, row, leaf.key, leaf.dtype, leaf.shape)
    if not leaf.stores_shape:
        return _tensor(leaf, row, leaf.key, "string", ())
    data = _tensor(leaf, row, f"{leaf.key}/value", "string", ())
    shapes = _tensor(leaf, row, f"{leaf.key}/shape", "int64", (len(leaf.shape),)).flat
    if shapes.shape[:-1] != data.flat.shape:
        raise MisfitError("does not hold one shape for each value")
    pairs = zip(shapes.reshape(-1, len(leaf.shape)).tolist(), data.flat.flat, strict=True)
    return Values(objects(pairs, data.flat.shape), data.splits)


def _tensor(leaf: Leaf, row: Mapping[str, Any], key: str, dtype: str, shape: Shape) -> Values:
    stored = row.get(key)
    if stored is None and len(leaf.levels) > 1:
        return _ragged(row, key, dtype, leaf.lengths, shape)
    shape = leaf.lengths + shape
    if stored is None and None not in shape:
        if not leaf.optional or leaf.encoding != "none":
            raise MisfitError("is missing")
        return Values(_lowest(dtype, shape))
    return Values(reshaped(_cast(stored, dtype), shape))


def _ragged(row: Mapping[str, Any], key: str, dtype: str, lengths: Shape, shape: Shape) -> Values:
    flat = reshaped(_cast(row.get(f"{key}/{FLAT_VALUES}"), dtype), (None, *shape))
    splits: list[NDArray[np.int64]] = []
    count = len(flat)
    for depth, declared in reversed(list(enumerate(lengths[1:]))):
        found = _cast(row.get(f"{key}/{row_lengths_name(depth)}"), "int64")
        if ((found < 0) | (found > count)).any() or found.sum() != count:
            raise MisfitError(f"has row lengths that do not add up to its {count:,} values")
        if declared is not None and (found != declared).any():
            raise MisfitError(f"has a row whose length is not the declared {declared:,}")
        if declared is None or splits:
            splits.insert(0, splits_of(found))
        else:
            flat = reshaped(flat, (len(found), declared, *flat.shape[1:]))
        count = len(found)
    if lengths[0] not in (None, count):
        raise MisfitError(f"has {counted(count, 'row')}, not the declared {lengths[0]:,}")
    return Values(flat, tuple(splits))


def _cast(stored: Any, name: str) -> NDArray[Any]:
    dtype = numpy_dtype(name)
    if stored is None or not len(stored):
        return np.empty(0, dtype)
    values = as_array(stored)
    if values.dtype == dtype:
        return values
    kind = stored_kind(values.dtype)
    if kind != stored_kind(dtype):
        raise MisfitError(f"holds {kind} values, but features.json declares {name}")
    cast = _narrowed(values, dtype) if kind == "int64" else values.astype(dtype)
    if cast is None:
        changed = values[values.astype(dtype) != values]
        raise MisfitError(f"holds {changed[0]}, which is out of range for {name}")
    return cast


def _lowest(name: str, shape: Any) -> NDArray[Any]:
    """What TFDS gives for an optional feature that is absent."""
    dtype = numpy_dtype(name)
    if dtype.kind in "Ob":
        value: Any = b"" if name == "string" else False
    elif name == "float64":
        value = -np.inf  # Its lowest value, after passing through float32.
    else:
        import ml_dtypes

        value = (ml_dtypes.iinfo if dtype.kind in "iu" else ml_dtypes.finfo)(dtype).min
    try:
        filled = np.broadcast_to(np.array(value, dtype), shape)
    except ValueError:
        raise MisfitError(f"is missing, and {shape_text(shape)} is too large to fill") from None
    # No stored bytes vouch for the shape, so a large one stays a view of one value.
    return filled.copy() if filled.size <= _MOST_FILLED else filled
