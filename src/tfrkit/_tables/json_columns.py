"""From parsed JSON values to Arrow columns, a whole column at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from types import NoneType
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tfrkit._native import BadRecord
from tfrkit._tables.json_values import Decimal, Empty
from tfrkit._tables.layout import LIST_KEY, NAME_KEY
from tfrkit._tables.losses import Losses
from tfrkit._tables.nesting import FlatColumn, Level, leaves, row_of
from tfrkit._tables.values import DECIMAL_TEXT, INTEGER_TEXT, plain_floats

if TYPE_CHECKING:
    from tfrkit._records.base import Kind

MAX_DEPTH = 100
_KINDS: dict[type, Kind] = {
    bool: "int64",
    int: "int64",
    Decimal: "float",
    str: "bytes",
    bytes: "bytes",
}
_WORDS = {"int64": "numbers", "float": "numbers", "bytes": "text"}


@dataclass(frozen=True)
class _Cells:
    """The values that a block of rows has under one name."""

    name: str
    items: list[Any]
    levels: tuple[Level, ...] = ()
    # The kinds of the empty lists around them.
    tagged: frozenset[Kind] = frozenset()
    depth: int = 0
    # The keys that lead here. A name does not tell, as a key may have a slash.
    path: tuple[str, ...] = ()
    # Which of the innermost lists were a bare value.
    bare: NDArray[np.bool_] | None = None

    def refusal(self, is_wrong: Callable[[Any], bool], cause: str) -> BadRecord:
        index = next((at for at, item in enumerate(self.items) if is_wrong(item)), None)
        row = 0 if index is None else row_of(self.levels, index)
        return BadRecord(row, f"feature {self.name!r} {cause}")


@dataclass
class _Feature:
    kinds: set[Kind] = field(default_factory=set)
    levels: int = 0
    has_values: bool = False


@dataclass
class _Lists:
    """What any row has had at one path. It holds for all, wherever their blocks end."""

    depth: int = 0
    tagged: frozenset[Kind] = frozenset()


class JsonColumns:
    """Learns the features from every block of rows, and then makes each block's columns.

    With `are_lists`, every feature is a feature list. Else those with lists of lists are.
    """

    def __init__(
        self, is_selected: Callable[[str], bool], losses: Losses, *, are_lists: bool = False
    ) -> None:
        self._is_selected = is_selected
        self._losses = losses
        self._least_levels = 2 if are_lists else 0
        self._features: dict[str, _Feature] = {}
        # The keys that objects have had under each name.
        self._keys: dict[str, dict[str, None]] = defaultdict(dict)
        self._lists: dict[tuple[str, ...], _Lists] = defaultdict(_Lists)

    @property
    def has_lists_of_lists(self) -> bool:
        return any(feature.levels > 1 for feature in self._features.values())

    def survey(self, rows: list[dict[str, Any]]) -> None:
        for cells in self._flat_cells(rows):
            feature = self._features.setdefault(cells.name, _Feature(levels=self._least_levels))
            feature.levels = max(feature.levels, len(cells.levels))
            found = {_KINDS[each] for each in set(map(type, cells.items)) - {NoneType}}
            if len({_WORDS[kind] for kind in feature.kinds | found | cells.tagged}) > 1:
                raise _mixture(cells, feature.kinds)
            feature.kinds |= found | cells.tagged
            feature.has_values |= bool(found)

    def columns(self, rows: list[dict[str, Any]]) -> Iterator[tuple[pa.Field, pa.Array]]:
        for cells in self._flat_cells(rows):
            feature = self._features.get(cells.name, _Feature())
            cells = _opened(cells) if feature.levels > 1 and not cells.levels else cells
            cells = _without_bare_nulls(cells) if feature.levels == len(cells.levels) else cells
            yield self._column(FlatColumn(cells.name, cells.levels, _values(cells, feature.kinds)))

    def arrow_columns(self, batch: pa.RecordBatch) -> list[tuple[pa.Field, pa.Array]] | None:
        """The same from what pyarrow has parsed, or None where it might not be the same."""
        found: dict[str, FlatColumn] = {}
        for leaf in chain.from_iterable(map(leaves, batch.schema.names, batch.columns)):
            if not self._is_selected(leaf.name):
                continue
            feature, values = self._features.get(leaf.name), leaf.values
            if not feature or leaf.name in found or feature.levels != len(leaf.levels):
                return None
            if "float" in feature.kinds:
                values = plain_floats(leaf.name, values, self._losses)
                # pyarrow gives the integer `-0` a sign.
                if values is None or (len(feature.kinds) > 1 and _has_negative_zero(values)):
                    return None
            elif feature.kinds and values.type == pa.null():
                return None
            elif values.type == pa.string():
                values = values.cast(pa.binary())
            found[leaf.name] = replace(leaf, values=values)
        return list(map(self._column, found.values()))

    def _column(self, leaf: FlatColumn) -> tuple[pa.Field, pa.Array]:
        feature = self._features.get(leaf.name, _Feature())
        if len(feature.kinds) > 1 and feature.levels:
            change = "its lists hold both integers and decimals, so all become floats"
            self._losses.tell(leaf.name, "integers", change)
        metadata = {NAME_KEY: leaf.name} | ({LIST_KEY: "true"} if feature.levels > 1 else {})
        array = leaf.array()
        return pa.field("", array.type, metadata=metadata), array

    def _flat_cells(self, rows: list[dict[str, Any]]) -> Iterator[_Cells]:
        for key in dict.fromkeys(chain.from_iterable(rows)):
            yield from self._split(_Cells(key, [row.get(key) for row in rows], path=(key,)))

    def _split(self, cells: _Cells, opened: int = 0) -> Iterator[_Cells]:
        if cells.depth > MAX_DEPTH:
            cause = f"nests deeper than the limit of {MAX_DEPTH}"
            raise replace(cells, name=cells.name[:40]).refusal(lambda item: item is not None, cause)
        types, lists = set(map(type, cells.items)), self._lists[cells.path]
        if list in types or Empty in types or opened < lists.depth:
            cells = _opened(cells)
            lists.depth, lists.tagged = max(lists.depth, opened + 1), lists.tagged | cells.tagged
            yield from self._split(replace(cells, tagged=lists.tagged), opened + 1)
        elif dict in types or cells.name in self._keys:
            yield from self._split_objects(cells, types)
        elif self._is_selected(cells.name):
            if not _is_unicode(cells.name):
                raise cells.refusal(lambda item: item is not None, "has a name that is not Unicode")
            yield cells

    def _split_objects(self, cells: _Cells, types: set[type]) -> Iterator[_Cells]:
        earlier = self._features.pop(cells.name, _Feature())
        if earlier.has_values or not types <= {dict, NoneType}:
            first = next((type(item) for item in cells.items if item is not None), None)
            begins_with_value = first is not dict and not self._keys[cells.name]
            odd = {dict} if earlier.has_values or begins_with_value else types - {dict, NoneType}
            raise cells.refusal(lambda item: type(item) in odd, "holds both objects and values")
        keys = dict.fromkeys(chain.from_iterable(filter(None, cells.items)))
        self._keys[cells.name].update(keys)
        # An empty list of objects is an empty list under each key that any of them has had.
        for key in self._keys[cells.name] if cells.levels else keys:
            items = [item.get(key) if item else None for item in cells.items]
            name, path, depth = f"{cells.name}/{key}", (*cells.path, key), cells.depth + 1
            yield from self._split(replace(cells, name=name, items=items, depth=depth, path=path))


def null_names(row: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """The features that a row gives no kind."""
    for key, value in row.items():
        if value is None:
            yield prefix + key
        elif type(value) is dict:
            yield from null_names(value, f"{prefix}{key}/")


def _opened(cells: _Cells) -> _Cells:
    """What the lists hold. A value beside lists stands for a list of one."""
    lists, nulls, bare, tagged = cells.items, None, None, cells.tagged
    if set(map(type, lists)) != {list}:
        nulls = pa.array([item is None for item in lists], pa.bool_())
        bare = np.array([not isinstance(item, list | NoneType) for item in lists], bool)
        tagged |= {item.kind for item in lists if type(item) is Empty}
        lists = [() if x is None else x if isinstance(x, list) else (x,) for x in lists]
    level = Level(np.cumsum([0, *map(len, lists)], dtype=np.int64), nulls)
    items = list(chain.from_iterable(lists))
    return _Cells(
        cells.name, items, (*cells.levels, level), tagged, cells.depth + 1, cells.path, bare
    )


def _without_bare_nulls(cells: _Cells) -> _Cells:
    """An object beside lists of objects has no list at all under a key that it lacks."""
    if cells.bare is None or not cells.bare.any():
        return cells
    *outer, level = cells.levels
    gone = cells.bare & np.array([*(x is None for x in cells.items), False])[level.offsets[:-1]]
    kept = np.repeat(~gone, np.diff(level.offsets))
    level = Level(level.offsets - np.append(0, gone.cumsum()), pa.array(gone | level.nulls))
    return replace(cells, items=list(compress(cells.items, kept)), levels=(*outer, level))


def _mixture(cells: _Cells, earlier: set[Kind]) -> BadRecord:
    kinds = (_KINDS[type(item)] for item in cells.items if item is not None)
    first = _WORDS[next(chain(earlier, kinds, cells.tagged))]
    return cells.refusal(
        lambda item: item is not None and _WORDS[_KINDS[type(item)]] != first,
        f"holds both numbers and text, but a feature has one kind; it began with {first}",
    )


def _values(cells: _Cells, kinds: set[Kind]) -> pa.Array:
    items = cells.items
    if not kinds:
        return pa.nulls(len(items))
    if "bytes" in kinds:
        try:
            return pa.array(items, pa.large_binary())
        except UnicodeEncodeError:
            cause = "holds half of a surrogate pair, which is not Unicode"
            raise cells.refusal(lambda x: type(x) is str and not _is_unicode(x), cause) from None
    types = set(map(type, items))
    if "float" not in kinds and bool not in types:
        try:
            return pa.array(items, pa.int64())
        except OverflowError:
            pass  # As text, the value gets an error that names its row.
    if int in types or bool in types:
        items = [str(int(item)) if isinstance(item, int) else item for item in items]
    spelled = DECIMAL_TEXT if "float" in kinds else INTEGER_TEXT
    return spelled.wrap_array(pa.array(items, pa.string()))


def _has_negative_zero(floats: pa.Array) -> bool:
    numbers = floats.to_numpy(zero_copy_only=False)
    return bool(np.signbit(numbers[numbers == 0]).any())


def _is_unicode(text: str) -> bool:
    return text.encode(errors="replace").decode() == text
