"""Statistics as they are reported. The fields are the keys of `tfr stats --json`."""

from __future__ import annotations

import base64
import codecs
import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tfrkit._native import LABEL_BYTES
from tfrkit._stats.sketches import Table, quantiles
from tfrkit._stats.summaries import Spread, Summary

QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
_BINS = 20
_MOST_COMMON = 10


@dataclass(frozen=True)
class Histogram:
    """Bin `i` runs from `edges[i]` up to `edges[i + 1]`. Only the last includes its end."""

    edges: list[float]
    counts: list[int]


@dataclass(frozen=True)
class CommonValue:
    # A number, text, or {"$base64": ...}.
    value: Any
    count: int
    # Whether `value` is only the start of a long one.
    cut: bool = False


@dataclass(frozen=True, kw_only=True)
class ValueStats:
    """NaN and infinities are in `count`, and in no other figure but their own."""

    count: int
    min: float | None = None
    max: float | None = None
    mean: float | None = None
    std: float | None = None
    zeros: int = 0
    nan: int = 0
    infinities: int = 0
    quantiles: dict[str, float] = field(default_factory=dict)
    histogram: Histogram | None = None
    distinct: int = 0
    most_common: list[CommonValue] = field(default_factory=list)
    # The names of the fields that are estimates.
    approximate: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class FeatureStats(ValueStats):
    kind: str | None
    # Records in which the feature is absent or has no kind.
    missing: int
    # The sizes of its bytes values.
    sizes: ValueStats | None


@dataclass(frozen=True)
class Stats:
    records: int
    features: dict[str, FeatureStats]
    feature_lists: dict[str, FeatureStats]
    # The sizes of the payloads.
    record_sizes: ValueStats
    record_type: str
    sampled: bool


def feature_stats(summary: Summary, kind: str | None, missing: int) -> FeatureStats:
    sizes = value_stats(summary.sizes) if summary.sizes else None
    return FeatureStats(**vars(value_stats(summary)), kind=kind, missing=missing, sizes=sizes)


def value_stats(summary: Summary) -> ValueStats:
    spread = summary.numbers
    seen = summary.counted()
    common = [common_value(*pair) for found in seen for pair in found.table.commonest(_MOST_COMMON)]
    stats = ValueStats(
        count=summary.count,
        nan=summary.nan,
        infinities=summary.infinities,
        distinct=sum(found.distinct() for found in (spread, summary.strings) if found),
        most_common=sorted(common, key=lambda value: -value.count)[:_MOST_COMMON],
        approximate=[] if all(found.is_exact for found in seen) else ["distinct", "most_common"],
    )
    return _with_spread(stats, spread) if spread else stats


def _with_spread(stats: ValueStats, spread: Spread) -> ValueStats:
    ranks = spread.ranks.table()
    estimates = [] if spread.ranks.is_exact else ["quantiles", "histogram"]
    return replace(
        stats,
        min=spread.min,
        max=spread.max,
        mean=spread.mean if math.isfinite(spread.mean) else None,
        std=spread.std if math.isfinite(spread.std) else None,
        zeros=spread.zeros,
        quantiles=dict(zip(map(str, QUANTILES), quantiles(ranks, QUANTILES), strict=True)),
        histogram=_histogram(ranks, spread.min, spread.max),
        approximate=estimates + stats.approximate,
    )


def _histogram(table: Table, low: float, high: float) -> Histogram:
    if table.keys.dtype.kind != "f":
        # Bins of a whole width, since others would take in unequal numbers of integers.
        width = (int(high) - int(low)) // _BINS + 1
        edges: list[float] = [*range(int(low), int(high) + width + 1, width)]
        inner = np.array(edges[1:-1], table.keys.dtype)
    else:
        shares = np.linspace(0, 1, _BINS + 1 if low < high else 2)
        # Not from `high - low`, which can overflow.
        edges = np.sort(np.clip(low * (1 - shares) + high * shares, low, high)).tolist()
        inner = np.array(edges[1:-1])
    bins = np.searchsorted(inner, table.keys, "right")
    return Histogram(edges, np.bincount(bins, table.counts, len(edges) - 1).astype(int).tolist())


def common_value(value: Any, count: int) -> CommonValue:
    if not isinstance(value, bytes):
        return CommonValue(value, count)
    is_cut = len(value) > LABEL_BYTES
    return CommonValue(_as_json(value[:LABEL_BYTES], is_cut), count, is_cut)


def _as_json(data: bytes, is_cut: bool) -> str | dict[str, str]:
    try:
        return codecs.getincrementaldecoder("utf-8")().decode(data, final=not is_cut)
    except UnicodeDecodeError:
        return {"$base64": base64.b64encode(data).decode()}
