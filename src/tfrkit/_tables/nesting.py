"""Takes a nested Arrow column apart into flat values and the lists around them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfrkit._tables.values import DECIMAL_TEXT, INTEGER_TEXT, first_true

LIST_TYPES = (
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
)


@dataclass(frozen=True)
class Level:
    """One level of lists. The offsets start at 0, and a null list holds nothing."""

    offsets: NDArray[np.int64]
    nulls: pa.Array | None
    is_fixed: bool = False

    def around(self, items: pa.Array) -> pa.Array:
        return pa.LargeListArray.from_arrays(self.offsets, items, mask=self.nulls)


def row_of(levels: tuple[Level, ...], index: int) -> int:
    """The row that holds an item of the innermost level's lists."""
    for level in reversed(levels):
        index = int(np.searchsorted(level.offsets, index, side="right")) - 1
    return index


@dataclass(frozen=True)
class FlatColumn:
    """What one feature is made from. The outermost level is first."""

    name: str
    levels: tuple[Level, ...]
    values: pa.Array

    def row_with_inner_null(self) -> int | None:
        """The first row in which the innermost level has a null list."""
        nulls = self.levels[-1].nulls
        index = None if nulls is None else first_true(nulls)
        return None if index is None else row_of(self.levels[:-1], index)

    def flattened(self) -> FlatColumn:
        """With the two innermost levels made one, row-major."""
        *others, outer, inner = self.levels
        merged = Level(inner.offsets[outer.offsets], outer.nulls, outer.is_fixed and inner.is_fixed)
        return replace(self, levels=(*others, merged))

    def array(self) -> pa.Array:
        array = self.values
        for level in reversed(self.levels):
            array = level.around(array)
        return array


def leaves(name: str, array: pa.Array, levels: tuple[Level, ...] = ()) -> Iterator[FlatColumn]:
    """A struct gives a leaf for each field, also within lists, where they run in parallel."""
    if (simpler := unwrapped(array)) is not None:
        yield from leaves(name, simpler, levels)
    elif isinstance(array.type, LIST_TYPES):
        level = level_of(array)
        # `flatten` cannot make an empty array of an extension type.
        items = array.flatten() if level.offsets[-1] else array.values[:0]
        yield from leaves(name, items, (*levels, level))
    elif pa.types.is_struct(array.type):
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from leaves(f"{name}/{field.name}", child, levels)
    else:
        yield FlatColumn(name, levels, array)


def unwrapped(array: pa.Array) -> pa.Array | None:
    """The same values without an encoding or an extension type, if they have one."""
    given = array.type
    if isinstance(given, pa.BaseExtensionType) and given not in (INTEGER_TEXT, DECIMAL_TEXT):
        return array.storage
    if pa.types.is_dictionary(given):
        # Polars' categories are string views, which `take` does not handle.
        entries = array.dictionary
        return (_copied(entries) if _is_view(entries.type) else entries).take(array.indices)
    if _is_view(given):
        return _copied(array)
    if pa.types.is_run_end_encoded(given):
        return pc.run_end_decode(array)
    if pa.types.is_map(given):
        return array.view(pa.list_(pa.struct([given.key_field, given.item_field])))
    return None


def _is_view(given: pa.DataType) -> bool:
    return bool(pa.types.is_string_view(given) or pa.types.is_binary_view(given))


def _copied(views: pa.Array) -> pa.Array:
    plain = pa.large_string() if pa.types.is_string_view(views.type) else pa.large_binary()
    try:
        return views.cast(plain)
    except pa.ArrowNotImplementedError:  # Before pyarrow 18.
        return pa.array(views.tolist(), plain)


def level_of(lists: pa.Array) -> Level:
    if isinstance(lists.type, pa.ListType) and len(lists) and not lists.null_count:
        stored = np.frombuffer(lists.buffers()[1], np.int32, len(lists) + 1, 4 * lists.offset)
        return Level(stored.astype(np.int64) - stored[0], None)
    offsets = np.zeros(len(lists) + 1, np.int64)
    is_view = isinstance(lists.type, pa.ListViewType | pa.LargeListViewType)
    sizes = pc.if_else(lists.is_null(), None, lists.sizes) if is_view else lists.value_lengths()
    np.cumsum(sizes.fill_null(0).to_numpy(), out=offsets[1:])
    nulls = lists.is_null() if lists.null_count else None
    return Level(offsets, nulls, pa.types.is_fixed_size_list(lists.type))
