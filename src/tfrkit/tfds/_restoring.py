"""From stored records to nested dicts, in two stages, so that decoding can wait for a choice."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tfrkit._dataset.decoding import Decoding
from tfrkit._errors import DataError
from tfrkit._framing.origin import error_at
from tfrkit._native import Chunk, Decoder, Selection
from tfrkit._tfds_info.leaf import Leaf
from tfrkit.tfds._declared import Declared
from tfrkit.tfds._encodings import decoded, stacked
from tfrkit.tfds._example_spec import stored_tensors
from tfrkit.tfds._items import Item
from tfrkit.tfds._values import MisfitError, Unpacker, Values

Path = tuple[str, ...]
# The leaf is there if the elements are stored encoded, and are to be decoded.
Field = tuple[Path, Values, Leaf | None]


@dataclass(frozen=True)
class Record:
    """A record's features in their declared shapes, with no element decoded yet."""

    chunk: Chunk
    index: int
    fields: list[Field]
    undeclared: dict[Path, Any]
    step_count: int

    def decoded(self, fields: Iterable[Field]) -> list[Field]:
        return [
            (path, self._guarded(decoded, leaf, values) if leaf else values, leaf)
            for path, values, leaf in fields
        ]

    def nested(self, decoded_fields: Iterable[Field]) -> Item:
        item: Item = {}
        for path, values, leaf in decoded_fields:
            _put(item, path, (self._guarded(stacked, leaf, values) if leaf else values).plain())
        return item

    def item(self) -> Item:
        item = self.nested(self.decoded(self.fields))
        for path, value in self.undeclared.items():
            _put(item, path, value)
        return item

    def _guarded(
        self, work: Callable[[Leaf, Values], Values], leaf: Leaf, values: Values
    ) -> Values:
        try:
            return work(leaf, values)
        except MisfitError as misfit:
            raise _misfit_error(self.chunk, self.index, leaf, misfit) from misfit


class Restorer:
    """Makes `Record`s of the selected features, on any number of threads at once."""

    def __init__(
        self, declared: Declared, decoding: Decoding, select: Sequence[str] | None, *, decode: bool
    ) -> None:
        self.declared = declared
        self._decoding = decoding
        self._told: set[str] = set()
        chosen = [leaf for leaf in declared.leaves if select is None or _is_selected(leaf, select)]
        self.leaves = [leaf for leaf in chosen if leaf.role != "unknown"]
        encodings = ("bytes", "zlib", "image") if decode else ("bytes", "zlib")
        self._plan = [
            (
                leaf,
                Unpacker(leaf),
                leaf if leaf.encoding in encodings else None,
                declared.is_step(leaf),
            )
            for leaf in self.leaves
        ]
        self.decodes = any(leaf.encoding in encodings for leaf in self.leaves)
        self._patterns = None
        if select is not None:
            keys = [key for leaf in self.leaves for key in stored_tensors(leaf)]
            self._patterns = [*keys, *_with_inner(select)]
        self._unmatched = [
            pattern
            for pattern in select or ()
            if not any(_is_selected(leaf, [pattern]) for leaf in chosen)
        ]
        self._declared_keys = {*declared.stored, *(leaf.key for leaf in self.leaves)}
        self._groups = {
            "/".join(group): group
            for leaf in declared.leaves
            for group in ([*leaf.groups, leaf.path] if leaf.role == "unknown" else leaf.groups)
        }
        self._dicts = {"/".join(group) for leaf in declared.leaves for group in leaf.groups}
        self._texts = [leaf for leaf in self.leaves if leaf.role == "text" and not leaf.levels]
        self._warn_of_unknown([leaf for leaf in chosen if leaf.role == "unknown"])

    def records(self, chunk: Chunk) -> Iterator[Record]:
        selection = None if self._patterns is None else Selection(self._patterns)
        decoder = Decoder(sequence=False, strict=True, selection=selection)
        results, error = self._decoding.attempt(lambda _, good: decoder.rows(good), chunk)
        for rows in results:
            for index, row in enumerate(rows):
                yield self._record(chunk, index, row)
        if error:
            raise error

    def warn_once(self, message: str, category: type[Warning] = UserWarning) -> None:
        if message not in self._told:
            self._told.add(message)
            warnings.warn(message, category, stacklevel=2)

    def _record(self, chunk: Chunk, index: int, row: dict[str, Any]) -> Record:
        self._warn_of_unmatched(row)
        self._fill_texts(row)
        fields, steps = [], []
        for leaf, unpack, encoded, is_step in self._plan:
            try:
                values = unpack(row)
            except MisfitError as misfit:
                raise _misfit_error(chunk, index, leaf, misfit) from None
            fields.append((leaf.path, values, encoded))
            if is_step:
                steps.append((len(values), leaf))
        if any(count != steps[0][0] for count, _ in steps):
            raise _uneven_error(chunk, index, steps)
        undeclared = {
            self._place_of(key, row): row[key] for key in sorted(row.keys() - self._declared_keys)
        }
        return Record(chunk, index, fields, undeclared, steps[0][0] if steps else 0)

    def _place_of(self, key: str, row: Mapping[str, Any]) -> Path:
        """In the innermost declared dict that its name starts with, under the rest of its name."""
        if key in self._dicts:
            return (*self._groups[key], "")
        group = key
        while group := group.rpartition("/")[0]:
            if group in self._dicts or (group in self._groups and group not in row):
                return (*self._groups[group], key[len(group) + 1 :])
        return (key,)

    def _fill_texts(self, row: dict[str, Any]) -> None:
        for leaf in self._texts:
            if row.get(leaf.key) is None:
                row[leaf.key] = [b""]
                self.warn_once(
                    f"feature {leaf.key!r} is missing from some records, and is read as empty"
                    " there: features.json does not say whether a Text is optional."
                )

    def _warn_of_unmatched(self, row: Mapping[str, Any]) -> None:
        patterns, self._unmatched = self._unmatched, []
        for pattern in patterns:
            if not any(map(Selection(_with_inner([pattern])).matches, row)):
                self.warn_once(
                    f"select {pattern!r} matches nothing in features.json or the first record read."
                )

    def _warn_of_unknown(self, leaves: Sequence[Leaf]) -> None:
        if leaves:
            listed = ", ".join(f"{leaf.key!r} ({leaf.class_name})" for leaf in leaves)
            self.warn_once(
                f"{self.declared.features_path}: features of unknown classes are given as they"
                f" are stored: {listed}."
            )


def _with_inner(patterns: Sequence[str]) -> list[str]:
    return [*patterns, *(f"{pattern}/*" for pattern in patterns)]


def _is_selected(leaf: Leaf, patterns: Sequence[str]) -> bool:
    return any(map(Selection(_with_inner(patterns)).matches, [leaf.key, *stored_tensors(leaf)]))


def _put(item: Item, path: Path, value: Any) -> None:
    for name in path[:-1]:
        item = item.setdefault(name, {})
    item[path[-1]] = value


def _misfit_error(chunk: Chunk, index: int, leaf: Leaf, misfit: object) -> DataError:
    return error_at(chunk, index, f"feature {leaf.key!r} {misfit}")


def _uneven_error(chunk: Chunk, index: int, steps: list[tuple[int, Leaf]]) -> DataError:
    counts = [count for count, _ in steps]
    steps = sorted(steps, key=lambda step: counts.count(step[0]))
    (count, leaf), (usual, other) = (
        steps[0],
        next(step for step in steps[::-1] if step[0] != steps[0][0]),
    )
    return _misfit_error(
        chunk, index, leaf, f"has {count:,} steps, but {other.key!r} has {usual:,}"
    )
