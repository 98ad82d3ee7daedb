"""A stream's `source` argument as a list of weighted sources. An endless one is refused."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable
from numbers import Real
from typing import Any, Protocol, runtime_checkable

from tfrkit._dataset.dataset import Dataset
from tfrkit._errors import UsageError
from tfrkit._storage.inputs import finite


@runtime_checkable
class Fetchable(Protocol):
    def __len__(self) -> int: ...
    def __getitems__(self, indices: list[int]) -> list[Any]: ...


Given = Dataset | Fetchable | list[str | os.PathLike[str]]


def weighted(given: Any) -> list[tuple[Given, float]]:
    if not _has_entries(given):
        return [(_source(given), 1.0)]
    paths, pairs = [], []
    for entry in finite(given):
        if isinstance(entry, list | tuple) and len(entry) == 2:
            pairs.append((_source(entry[0]), _weight(entry[1])))
        else:
            paths.append(_path(entry))
        if paths and pairs:
            raise _not_a_source("both paths and pairs")
    return pairs or [(paths, 1.0)]


def _has_entries(given: object) -> bool:
    is_whole = isinstance(given, str | os.PathLike | Dataset | Fetchable)
    return isinstance(given, Iterable) and not is_whole


def _source(given: Any) -> Given:
    if isinstance(given, Dataset | Fetchable):
        return given
    return [_path(entry) for entry in (finite(given) if _has_entries(given) else [given])]


def _path(entry: object) -> str | os.PathLike[str]:
    if not isinstance(entry, str | os.PathLike):
        raise _not_a_source(f"values of type {type(entry).__name__}")
    return entry


def _weight(weight: object) -> float:
    if not isinstance(weight, Real) or not 0 < float(weight) < math.inf:
        raise UsageError(f"a source's weight must be a number above 0, not {weight!r}")
    return float(weight)


def _not_a_source(found: str) -> UsageError:
    return UsageError(
        f"source must be paths, a dataset, or a list of (source, weight) pairs, not {found}."
    )
