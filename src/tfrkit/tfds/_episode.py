"""One record's features in their declared shapes, and the nested dict that users see."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from tfrkit._parse.ragged import Ragged
from tfrkit._tfds_info.leaf import Path
from tfrkit.tfds._encoded import Encoded, Home
from tfrkit.tfds._frames import Frames, unwrapped
from tfrkit.tfds._values import Values

Item: TypeAlias = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Unshaped:
    """A stored feature that is not declared, or an empty dict."""

    value: Any

    def plain(self) -> Any:
        return None if self.value is None else self.value.copy()


Feature: TypeAlias = Values | Encoded | Unshaped


@dataclass(slots=True)
class Episode:
    """Or any other example. Its images are undecoded."""

    home: Home
    features: dict[Path, Feature]
    step_count: int = 0
    # What it holds in memory, roughly.
    nbytes: int = 0
    is_edited: bool = False
    # The features that steps are cut from, once they have been worked out.
    by_step: dict[Path, Any] | None = field(default=None, repr=False)

    def as_given(self) -> Item:
        """For `filter` and `map`."""
        return nested((path, _given(feature)) for path, feature in self.features.items())


def nested(pairs: Iterable[tuple[Path, Any]]) -> Item:
    item: Item = {}
    for path, value in pairs:
        inner = item
        for name in path[:-1]:
            inner = inner.setdefault(name, {})
        inner[path[-1]] = value
    return item


def features_of(
    item: Mapping[str, Any], unshaped: Container[Path], above: Path = ()
) -> Iterator[tuple[Path, Feature]]:
    """The reverse of `Episode.as_given`, for whatever a user's function made of it."""
    for name, value in item.items():
        if isinstance(value, Mapping) and value:
            yield from features_of(value, unshaped, (*above, name))
        elif (*above, name) in unshaped and isinstance(value, list | np.ndarray):
            yield (*above, name), Unshaped(value)
        else:
            yield (*above, name), _feature(value)


def _given(feature: Feature) -> Any:
    if isinstance(feature, Encoded):
        return (
            Frames(feature)
            if feature.form.leaf.encoding == "image"
            else feature.decoded({}).plain()
        )
    return feature.plain()


def _feature(value: Any) -> Feature:
    if value is None or isinstance(value, Mapping):
        return Unshaped(None if value is None else {})
    is_list = isinstance(value, list | tuple) and len(value) > 0
    if all(isinstance(each, Frames) for each in (value if is_list else [value])):
        return unwrapped(value)
    splits = []
    while isinstance(value, Ragged):
        splits.append(value.row_splits)
        value = value.values
    array = np.asarray(value)
    # NumPy's own strings would drop the zeros at their ends.
    return Values(np.array(value, object) if array.dtype.kind in "SU" else array, tuple(splits))
