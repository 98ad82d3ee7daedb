"""From a nested dict to the record that TFDS would store for it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tfrkit._content.images import BadImage
from tfrkit._errors import DataError, counted
from tfrkit._native import BadRecord, Chunk, Encoder
from tfrkit._tables.losses import Losses
from tfrkit._tfds_info.declaration import Declaration
from tfrkit._tfds_info.features import MAX_DEPTH
from tfrkit._tfds_info.leaf import Leaf, Path
from tfrkit.tfds import _elements
from tfrkit.tfds._example_spec import stored_tensors
from tfrkit.tfds._features import DEFAULT_QUALITY
from tfrkit.tfds._values import MisfitError
from tfrkit.tfds._walking import MissingError, is_list, kind_of, peel, pick

# For each sequence, by its path and depth: the first feature seen in it, and its rows' lengths.
_Lengths = dict[tuple[Path, int], tuple[Leaf, list[int]]]


class ItemEncoder:
    """Encodes items by a declaration, for one thread at a time. Images go to several."""

    def __init__(self, declaration: Declaration) -> None:
        self.declaration = declaration
        self._encoder, self._losses = Encoder(sequence=False), Losses()
        leaves = declaration.leaves
        if not leaves:
            raise DataError("there are no features")
        self._keys = {leaf: [*stored_tensors(leaf)] for leaf in leaves if leaf.role != "unknown"}
        self._unknown = [
            leaf for leaf in leaves if leaf.role == "unknown" and not leaf.is_empty_dict
        ]
        self._paths = {leaf.path for leaf in leaves if not leaf.is_empty_dict}
        self._dicts = {(), *(leaf.path for leaf in leaves if leaf.is_empty_dict)}
        self._dicts |= {group for leaf in leaves for group in leaf.groups}
        self._classes = {leaf: self._by_name(leaf) for leaf in leaves if leaf.role == "label"}
        for key, count in Counter(key for keys in self._keys.values() for key in keys).items():
            if count > 1:
                raise DataError(f"two features would be stored under the one key {key!r}")

    def encode(self, item: Any) -> Chunk:
        """One record. A misfit is a `DataError` with no place, and harms nothing."""
        row: dict[str, Any] = {}
        for key, value in () if () in self._paths else self._beside_unknown(item, ()):
            row.setdefault(key, []).append(value)
        lengths: _Lengths = {}
        for leaf in [*self._keys, *self._unknown]:
            try:
                row.update(self._stored(leaf, pick(item, leaf.path), lengths))
            except (MisfitError, BadImage) as misfit:
                if not (isinstance(misfit, MissingError) and _may_be_absent(leaf)):
                    raise DataError(f"feature {leaf.key!r} {misfit}") from None
        try:
            self._encoder.add(row)
        except BadRecord as bad:
            raise DataError(bad.args[1]) from None
        for key in self._encoder.narrowed():
            self._tell_of_rounding(key, "float32")
        return self._encoder.take()

    def _beside_unknown(self, value: Any, path: Path) -> Iterator[tuple[str, Any]]:
        """Refuses values that are not declared, but for the stored features of an unknown class."""
        if len(path) > MAX_DEPTH:
            raise DataError(f"features nest more than {MAX_DEPTH} deep")
        if isinstance(value, Mapping):
            for name, inner in value.items():
                if (place := (*path, name)) not in self._paths:
                    yield from self._beside_unknown(inner, place)
        elif path in self._dicts and is_list(value):
            for each in value:
                yield from self._beside_unknown(each, path)
        else:
            key = "/".join(map(str, path))
            if path in self._dicts:
                subject = f"feature {key!r}" if path else "an item"
                raise DataError(f"{subject} should be a dict, not {kind_of(value)}")
            if not any(key.startswith(f"{leaf.key}/") for leaf in self._unknown):
                raise DataError(f"feature {key!r} is not among the dataset's features")
            yield key, value

    def _stored(self, leaf: Leaf, value: Any, seen: _Lengths) -> Mapping[str, Any]:
        if leaf.role == "unknown":
            return {leaf.key: value} if leaf.path else value
        elements, lengths = peel(value, len(leaf.levels))
        _check_lengths(leaf, lengths, seen)
        ragged = [np.array(each, np.int64) for each in lengths[1:]]
        values = [each for column in self._columns(leaf, elements) for each in (*ragged, column)]
        return dict(zip(self._keys[leaf], values, strict=True))

    def _columns(self, leaf: Leaf, elements: Any) -> list[Any]:
        def on_loss(dtype: str) -> None:
            self._tell_of_rounding(leaf.key, dtype)

        if leaf.encoding == "image":
            quality = self.declaration.qualities.get(leaf.key, DEFAULT_QUALITY)
            return [_elements.image_files(leaf, elements, quality, on_loss)]
        if leaf.encoding in ("bytes", "zlib"):
            return _elements.raw_tensors(leaf, elements, on_loss)
        if leaf.role == "label":
            return [_elements.labels(leaf, elements, self._classes[leaf], on_loss)]
        if leaf.dtype == "string":
            return [_elements.strings(elements, leaf.shape)]
        return [_elements.numbers(leaf, elements, on_loss)]

    def _by_name(self, leaf: Leaf) -> dict[str | bytes, int]:
        names = enumerate(self.declaration.class_names(leaf) or ())
        return {form: number for number, name in names for form in (name, name.encode())}

    def _tell_of_rounding(self, key: str, dtype: str) -> None:
        self._losses.tell(key, "narrowed", f"values are narrowed to {dtype}")


def _may_be_absent(leaf: Leaf) -> bool:
    """Elsewhere an optional feature that is absent could not be read."""
    is_filled = leaf.optional and leaf.encoding == "none" and not leaf.levels
    return is_filled or leaf.role == "unknown"


def _check_lengths(leaf: Leaf, lengths: list[list[int]], seen: _Lengths) -> None:
    for depth, (level, found) in enumerate(zip(leaf.levels, lengths, strict=True)):
        other, theirs = seen.setdefault((level.path, depth), (leaf, found))
        for length, usual in zip(found, theirs, strict=True):
            if level.length not in (None, length) or length != usual:
                held = counted(length, "step" if level.class_name == "Dataset" else "element")
                if level.length is None:
                    raise MisfitError(f"has {held}, but {other.key!r} has {usual:,}")
                raise MisfitError(f"has {held}, but is declared with {level.length:,}")
