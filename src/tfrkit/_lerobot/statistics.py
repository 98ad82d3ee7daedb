"""Statistics of an episode and of a dataset, by LeRobot's rules."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Statistics: TypeAlias = dict[str, NDArray[Any]]
# Rising values, and how often each occurs.
Tally: TypeAlias = tuple[NDArray[Any], NDArray[Any]]

_QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
_MOMENTS = ("min", "max", "mean", "std")
_BINS, _MARGIN = 5000, 1e-10


def of_tensors(values: NDArray[Any]) -> Statistics:
    """Time is first. Each place in the last dimension is measured over all the others."""
    columns = values.reshape(-1, values.shape[-1] if values.ndim > 1 else 1).T
    return _of_tallies(map(_tally, columns), len(values))


class ImageSample:
    """The part of an episode's frames that LeRobot measures: some frames, and some pixels."""

    def __init__(self, length: int) -> None:
        steps = np.linspace(0, length - 1, _sample_size(length))
        self.steps = set(steps.round().astype(int).tolist())
        self._length = length
        self._colours = np.zeros((3, 256), np.int64)
        self._depths: list[NDArray[Any]] = []

    def add(self, pixels: NDArray[Any]) -> None:
        from PIL import Image

        longest = max(pixels.shape[:2])
        stride = longest // 150 if longest >= 300 else 1
        pixels = pixels[::stride, ::stride]
        if pixels.dtype != np.uint8:
            if pixels.shape[2] == 1:
                self._depths.append(pixels.flatten())
                return
            pixels = (pixels >> 8).astype(np.uint8)
        image = Image.fromarray(pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., 0])
        self._colours += np.reshape(image.histogram(), (-1, 256))

    def statistics(self) -> Statistics:
        """Depth keeps its unit, and colours go from 0 to 1."""
        if self._depths:
            tallies, scale = [_tally(np.concatenate(self._depths))], 1
        else:
            tallies, scale = [(np.flatnonzero(row), row[row > 0]) for row in self._colours], 255
        found = _of_tallies(tallies, self._length)
        count = {"count": found["count"]}
        return {name: value[:, None, None] / scale for name, value in found.items()} | count


def combined(one: Statistics, other: Statistics) -> Statistics:
    """A quantile of the whole is the outermost of its parts', so it is only a bound."""
    count = one["count"] + other["count"]
    share, gap = other["count"] / count, other["mean"] - one["mean"]
    variance = (1 - share) * (one["std"] ** 2 + share * gap**2) + share * other["std"] ** 2
    return {
        "min": np.minimum(one["min"], other["min"]),
        "max": np.maximum(one["max"], other["max"]),
        "mean": one["mean"] + share * gap,
        "std": np.sqrt(variance),
        "count": count,
    } | {
        name: (np.minimum if quantile <= 0.5 else np.maximum)(one[name], other[name])
        for name, quantile in _QUANTILES.items()
    }


def as_lists(features: Mapping[str, Statistics]) -> dict[str, dict[str, Any]]:
    return {
        feature: {name: value.tolist() for name, value in statistics.items()}
        for feature, statistics in features.items()
    }


def as_in_v2(statistics: Statistics, values: NDArray[Any] | None) -> Statistics:
    """It has no quantiles. Given `values` of several dimensions, it measures each place alone.

    An image always has three channels, and counts only the frames that were measured.
    """
    shape, count = statistics["mean"].shape, statistics["count"]
    if values is not None:
        shape, statistics = values.shape[1:], of_tensors(values.reshape(len(values), -1))
    elif len(shape) == 3:
        shape, count = (3, 1, 1), np.array([_sample_size(count[0])])
    return {name: np.resize(statistics[name], shape) for name in _MOMENTS} | {"count": count}


def _sample_size(frames: int) -> int:
    return max(min(frames, 100), min(int(frames**0.75), 10_000))


def _tally(values: NDArray[Any]) -> Tally:
    """One NaN or infinity would spoil every statistic, and JSON has neither."""
    finite = values[np.isfinite(values)]
    return np.unique(finite if finite.size else np.zeros(1), return_counts=True)


def _of_tallies(tallies: Iterable[Tally], count: int) -> Statistics:
    table = np.array([_measures(values.astype(float), counts) for values, counts in tallies]).T
    moments = dict(zip(_MOMENTS, table, strict=False))
    return moments | {"count": np.array([count])} | dict(zip(_QUANTILES, table[4:], strict=True))


def _measures(values: NDArray[Any], counts: NDArray[Any]) -> list[float]:
    """A quantile is interpolated inside one bin of a histogram, and is not NumPy's."""
    before = np.concatenate([[0], np.cumsum(counts)])
    mean = values @ counts / before[-1]
    deviation = np.sqrt((values - mean) ** 2 @ counts / before[-1])
    edges = np.linspace(values[0] - _MARGIN, values[-1] + _MARGIN, _BINS + 1)
    ranks = np.array([*_QUANTILES.values()]) * before[-1]
    reached = values[np.searchsorted(before, ranks) - 1]
    bins = np.minimum(np.searchsorted(edges, reached, "right"), _BINS) - 1
    low, high = edges[bins], edges[bins + 1]
    below = before[np.searchsorted(values, low)]
    within = np.where(bins == _BINS - 1, before[-1], before[np.searchsorted(values, high)]) - below
    quantiles = np.where(bins == 0, low, low + (high - low) * (ranks - below) / within)
    return [values[0], values[-1], mean, deviation, *quantiles]
