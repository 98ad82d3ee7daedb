"""`statistics`: exact, for each dimension of one feature."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._errors import UsageError
from tfrkit.tfds._encoded import Encoded
from tfrkit.tfds._values import Values, shape_text

if TYPE_CHECKING:
    from tfrkit.tfds._episodes import Episodes


@dataclass(frozen=True)
class Statistics:
    """Of `count` steps, or episodes. Each array has the shape of one step's value."""

    count: int
    mean: NDArray[np.float64]
    std: NDArray[np.float64]
    min: NDArray[Any]
    max: NDArray[Any]
    quantiles: dict[float, NDArray[np.float64]]


def statistics(episodes: Episodes, key: str, quantiles: Iterable[float]) -> Statistics:
    shares = list(quantiles)
    if not all(0 <= share <= 1 for share in shares):
        raise UsageError(f"quantiles are from 0 to 1, not {shares}")
    parts = [part for part in _rows(episodes, key) if len(part)]
    if not parts:
        raise UsageError(f"there is no value of {key!r} to take statistics of.")
    shape, count = parts[0].shape[1:], sum(map(len, parts))
    if odd := {part.shape[1:] for part in parts} - {shape}:
        raise UsageError(
            f"{key!r} has both the shapes {shape_text(shape)} and {shape_text(odd.pop())}."
        )
    flat = [part.reshape(len(part), -1) for part in parts]
    figures, extremes = [], []
    # A dimension at a time, so that only one is ever held as float64.
    for dimension in range(flat[0].shape[1]):
        column = np.concatenate([part[:, dimension] for part in flat])
        wide = column.astype(np.float64)
        figures.append([wide.mean(), wide.std(), *np.quantile(wide, shares, overwrite_input=True)])
        extremes.append([column.min(), column.max()])
    mean, std, *cuts = np.transpose(figures).reshape(2 + len(shares), *shape)
    least, most = np.transpose(extremes).reshape(2, *shape)
    return Statistics(count, mean, std, least, most, dict(zip(shares, cuts, strict=True)))


def _rows(episodes: Episodes, key: str) -> Iterator[NDArray[Any]]:
    steps = episodes.steps_path
    for _, episode in episodes.narrowed([key]).without_frames():
        named = {"/".join(path): (path, each) for path, each in episode.features.items()}
        if key not in named:
            there = ", ".join(named or (leaf.key for leaf in episodes.restorer.leaves))
            raise UsageError(f"there is no feature {key!r}: give the whole key of one of {there}.")
        path, feature = named[key]
        if isinstance(feature, Encoded) and feature.form.leaf.encoding != "image":
            feature = feature.decoded({})
        if not isinstance(feature, Values) or feature.splits or feature.flat.dtype.kind in "Oc":
            raise UsageError(f"{key!r} is not an array of real numbers, so it has no statistics.")
        yield feature.flat if path[: len(steps)] == steps else feature.flat[None]
