"""What metadata.jsonl says of a blob: the values that belong to it, and not to its neighbours."""

from __future__ import annotations

import json
from collections.abc import Container, Iterator, Mapping
from typing import Any

import numpy as np

from tfrkit._records.base import Row
from tfrkit._schema.schema import Schema
from tfrkit._tables.layout import unused_name
from tfrkit._tools.contents import Contents, FoundBlob, Path, is_listed
from tfrkit._tools.json_form import for_json
from tfrkit.tfds._declared import Declared

_FILE_NAME = "file_name"

# Where a frame is: in the steps (None) or in a feature's list, and its number there.
Position = tuple[str | None, int]


class Describer:
    """Without a schema, as for other messages than Examples, no list is taken apart."""

    def __init__(self, schema: Schema | None, tfds: Declared | None) -> None:
        self._features = schema.features if schema else {}
        self._declared = tfds.stored if tfds else {}
        # Those that never hold more or less than one value, and have no declared shape.
        self._singles = {
            (in_steps, name)
            for in_steps, features in enumerate(
                (self._features, schema.feature_lists if schema else {})
            )
            for name, feature in features.items()
            if feature.min_length == feature.max_length == 1 and name not in self._declared
        }

    def position(self, blob: FoundBlob) -> Position | None:
        """None unless the blob is one of a sequence."""
        name = blob.path[0]
        if blob.in_steps:
            return None, blob.path[1]
        facts = self._features.get(name)
        is_listed_one = facts and len(blob.path) > 1 and (facts.max_length or 0) > 1
        return (name, blob.path[1]) if is_listed_one else None

    def others(self, contents: Contents, written: Container[Path], at: Position | None) -> Row:
        """The record less its blobs. A frame comes with its own values, not with whole lists."""
        others: Row = {}
        for name, path, value in sorted(self._members(contents, at), key=lambda member: member[0]):
            for kept in _without(written, path, value):
                is_single = path[:2] in self._singles and (len(path) > 2 or not path[0])
                plain = for_json(kept[0] if is_single and np.ndim(kept) == 1 else kept)
                others[unused_name(name, others)] = plain
        return others

    def _members(self, contents: Contents, at: Position | None) -> Iterator[tuple[str, Path, Any]]:
        sequence, index = at or (None, None)
        for name, value in contents.features.items():
            rows = None if sequence is None else self._beside(contents.features, name, sequence)
            if rows is None:
                yield name, (False, name), value
            else:
                yield name, (False, name, index), rows[index]
        for name, values in contents.steps.items():
            if index is None or sequence is not None:
                yield name, (True, name), values
            elif index < len(values):
                yield name, (True, name, index), values[index]

    def _beside(self, features: Row, name: str, sequence: str) -> Any:
        """Its values with a row for each frame of `sequence`, if it keeps step with that."""
        value, count = features[name], len(features[sequence])
        ours, theirs = self._features.get(name), self._features[sequence]
        leaf = self._declared.get(name)
        if not ours or not isinstance(value, list | np.ndarray) or (leaf and not leaf.full_shape):
            return None
        each = (ours.max_length or 0) // (theirs.max_length or 1)
        span = each * (theirs.min_length or 0), each * (theirs.max_length or 0)
        is_fixed = theirs.min_length == theirs.max_length
        if not each or (ours.min_length, ours.max_length) != span:
            return None
        if leaf:  # It has its declared shape. A vector may be as long as a sequence by chance.
            return value if len(value) == count and (leaf.levels or not is_fixed) else None
        if len(value) != each * count or (each > 1 and (is_fixed or is_listed(value))):
            return None
        return value if each == 1 else np.reshape(value, (count, each))


def metadata_line(file_name: str, others: Row) -> bytes:
    own = unused_name(_FILE_NAME, [_FILE_NAME, *others])
    renamed = {own if name == _FILE_NAME else name: value for name, value in others.items()}
    return json.dumps({_FILE_NAME: file_name} | renamed).encode() + b"\n"


def _without(written: Container[Path], path: Path, value: Any) -> Iterator[Any]:
    """The value less its blobs, or nothing if they were all that it held."""
    kept: Any
    if isinstance(value, Mapping):
        kept = {
            key: rest
            for key, member in value.items()
            for rest in _without(written, (*path, str(key)), member)
        }
    elif is_listed(value):
        kept = [
            rest for at, item in enumerate(value) for rest in _without(written, (*path, at), item)
        ]
    else:
        if path not in written:
            yield value
        return
    if kept or not len(value):
        yield kept
