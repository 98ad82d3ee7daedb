"""A record of any type in one form: its features, and those that hold something for each step."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfrkit._content import waymo
from tfrkit._content.description import Content, judge
from tfrkit._records.base import FeatureType, RecordType, Row
from tfrkit._records.message import MessageType
from tfrkit._tools.single_floats import with_single_floats
from tfrkit.tfds._declared import Declared
from tfrkit.tfds._values import MisfitError, as_array, unpack

# Keys and indices, from the name of a feature down.
Path = tuple[Any, ...]
# Up to this size, binary data is taken for an id or a hash.
_SHORT_BINARY_BYTES = 64


@dataclass(frozen=True)
class Contents:
    """`steps` holds feature lists, or an episode's features with a row for each step."""

    features: Row
    steps: Row

    def by_name(self) -> dict[str, list[Any]]:
        """The arrays and scalars under each name, such as `summary/value/tag`."""
        found: dict[str, list[Any]] = {}
        for part in (self.features, self.steps):
            for path, value, _ in walk(part):
                found.setdefault(name_of(path), []).append(value)
        return found

    def array_bytes(self) -> int:
        """A tensor that is stored compressed, or as one repeated value, outweighs its record."""
        values = (value for part in (self.features, self.steps) for _, value, _ in walk(part))
        return sum(value.nbytes for value in values if isinstance(value, np.ndarray))


def contents_of(row: Row, record_type: RecordType, declared: Declared | None) -> Contents:
    if isinstance(message := getattr(record_type, "plain", record_type), MessageType):
        row = with_single_floats(row, message.descriptor)
    if not isinstance(record_type, FeatureType):
        return Contents(row, {})
    if record_type.sequence:
        return Contents(row["context"], row["feature_lists"])
    shaped = _declared_shapes(row, declared) if declared else {}
    if declared and declared.leaves:
        steps = {key: shaped[key] for key in declared.step_keys if key in shaped}
    else:
        steps = _undeclared_steps(row)
    return Contents({key: shaped.get(key, row[key]) for key in row if key not in steps}, steps)


def _declared_shapes(row: Row, declared: Declared) -> Row:
    """A feature that is ragged, or is not what the folder declares, stays as it is stored."""
    shaped = {}
    for leaf in declared.leaves:
        if leaf.key in declared.stored and row.get(leaf.key) is not None:
            with suppress(MisfitError):
                shaped[leaf.key] = unpack(leaf, row).plain()
    return shaped


def _undeclared_steps(row: Row) -> Row:
    """A shard of episodes that is read without its folder still has a flag for each step."""
    flags = (row.get(f"steps/{name}") for name in ("is_first", "is_last"))
    count = max(0 if values is None else len(values) for values in flags)
    return {
        key: as_array(values).reshape((count,) if len(values) == count else (count, -1))
        for key, values in row.items()
        if count and key.startswith("steps/") and values is not None
        if len(values) and len(values) % count == 0
    }


@dataclass(frozen=True)
class FoundBlob:
    path: Path
    in_steps: bool
    content: Content
    # Its number among the files inside the value at `path`, if it is not that whole value.
    inner: int | None = None
    # Of a picture in a Waymo Frame.
    camera: str | None = None

    @property
    def step(self) -> int | None:
        return self.path[1] if self.in_steps else None


def find_blobs(contents: Contents) -> Iterator[FoundBlob]:
    """Files, raw pixels, files inside serialized messages, and other long binary data."""
    for in_steps, part in ((False, contents.features), (True, contents.steps)):
        for path, value, beside in walk(part):
            if not isinstance(value, bytes):
                continue
            found = judge(value, contents.features if in_steps else beside, name_of(path))
            is_long_binary = found.text is None and len(value) > _SHORT_BINARY_BYTES
            if found.files:
                yield from (FoundBlob(path, in_steps, f, at) for at, f in enumerate(found.files))
            elif found.format or found.raw or is_long_binary:
                yield FoundBlob(path, in_steps, found, camera=waymo.camera(name_of(path), beside))


def is_listed(value: Any) -> bool:
    """Whether it is a sequence of anything, as against an array of numbers."""
    if isinstance(value, np.ndarray):
        return bool(value.dtype == object and value.ndim)
    return isinstance(value, list)


def walk(value: Any, path: Path = (), beside: Any = None) -> Iterator[tuple[Path, Any, Row]]:
    """Each scalar and array of numbers, between its path and the message that it is in."""
    if isinstance(value, Mapping):
        for key, member in value.items():
            yield from walk(member, (*path, str(key)), value)
    elif is_listed(value):
        for index, item in enumerate(value):
            yield from walk(item, (*path, index), beside)
    else:
        yield path, value[()] if getattr(value, "ndim", None) == 0 else value, beside


def name_of(path: Path) -> str:
    return "/".join(key for key in path if isinstance(key, str))
