"""Ranks two datasets' features by how far their distributions moved."""

from __future__ import annotations

from dataclasses import dataclass

from tfrkit._dataset.reader import Reader
from tfrkit._dataset.statistics import accumulate
from tfrkit._stats.drift import Drift, drift


@dataclass(frozen=True)
class DriftReport:
    """They are `equal` if no feature scores over `threshold`. The highest score comes first."""

    equal: bool
    records_a: int
    records_b: int
    threshold: float
    features: tuple[Drift, ...]


def compare_distributions(a: Reader, b: Reader, threshold: float) -> DriftReport:
    *_, ours = accumulate(a, with_lengths=True)
    *_, theirs = accumulate(b, with_lengths=True)
    records = ours.records, theirs.records
    features = [
        drift(key, ours.measures.get(key), theirs.measures.get(key), records)
        for key in sorted(ours.measures | theirs.measures)
    ]
    features.sort(key=lambda feature: -feature.score)
    is_equal = all(feature.score <= threshold for feature in features)
    return DriftReport(is_equal, *records, threshold, tuple(features))
