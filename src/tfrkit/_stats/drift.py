"""How far one feature's distribution moved. The fields are keys of `tfr diff --stats --json`."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfrkit._stats.distances import Divergence, Sizes, aligned, beyond_noise, divergence
from tfrkit._stats.measuring import Key, Measure
from tfrkit._stats.report import CommonValue, common_value
from tfrkit._stats.sketches import Frequencies, Table
from tfrkit._stats.summaries import Summary

_SHOWN = 5


@dataclass(frozen=True)
class ShareChange:
    """A value, and its share of each side's values."""

    value: Any
    a: float
    b: float


@dataclass(frozen=True)
class Unshared:
    """The values that only one side has, and their share of its values."""

    distinct: int
    share: float
    most_common: list[CommonValue]


@dataclass(frozen=True, kw_only=True)
class Drift:
    """`score` is the largest change that noise does not explain, and `cause` names its field."""

    name: str
    is_list: bool
    score: float
    cause: str | None
    kind: tuple[str | None, str | None]
    presence: tuple[float, float]
    lengths: Divergence | None = None
    numbers: Divergence | None = None
    sizes: Divergence | None = None
    share: ShareChange | None = None
    new: Unshared | None = None
    vanished: Unshared | None = None
    approximate: bool = False


def drift(key: Key, a: Measure | None, b: Measure | None, records: Sizes) -> Drift:
    a, b = (side or Measure(set(), 0, Summary(), Summary()) for side in (a, b))
    presence = a.found / max(records[0], 1), b.found / max(records[1], 1)
    # Each field that can be worked out, with its score.
    changes: dict[str, tuple[Any, float]] = {
        "kind": ((a.kind, b.kind), float(bool(a.kinds and b.kinds and a.kinds != b.kinds))),
        "presence": (presence, _presence_score(presence, records)),
    }
    if a.found and b.found:
        changes["lengths"] = _scored(divergence(a.lengths, b.lengths, (a.found, b.found)))
    if a.summary.count and b.summary.count:
        changes |= _of_values(a, b)
    cause = max(changes, key=lambda name: changes[name][1])
    score = changes[cause][1]
    return Drift(
        name=key[1],
        is_list=key[0],
        score=score,
        cause=cause if score else None,
        approximate=not all(found.is_exact for side in (a, b) for found in side.summary.counted()),
        **{name: found for name, (found, _) in changes.items()},
    )


def _presence_score(presence: tuple[float, float], records: Sizes) -> float:
    """A feature that came or went altogether has moved as far as one can."""
    if 0 in records or set(presence) == {0, 1}:
        return float(any(presence))
    gap = beyond_noise(*presence, records)
    return 1.0 if gap and 0 in presence else gap


def _scored(found: Divergence) -> tuple[Divergence, float]:
    """Its root is a distance, which grows about as a share does."""
    return found, math.sqrt(found.divergence) if found.divergence > found.noise else 0.0


def _of_values(a: Measure, b: Measure) -> dict[str, tuple[Any, float]]:
    ours, theirs = a.summary, b.summary
    sizes = _records_with_values(a), _records_with_values(b)
    changes: dict[str, tuple[Any, float]] = {}
    if ours.sizes and theirs.sizes:
        changes["sizes"] = _scored(divergence(ours.sizes, theirs.sizes, sizes))
    elif not (ours.sizes or theirs.sizes):
        changes["numbers"] = _scored(divergence(ours, theirs, sizes))
    if a.kinds == b.kinds and ours.counted() and theirs.counted() and a.kind != "mixed":
        changes |= _of_categories(a, b, (ours.counted()[0], theirs.counted()[0]), sizes)
    return changes


def _records_with_values(side: Measure) -> int:
    assert side.lengths.numbers
    return side.found - side.lengths.numbers.zeros


def _of_categories(
    a: Measure, b: Measure, counted: tuple[Frequencies, Frequencies], sizes: Sizes
) -> dict[str, tuple[Any, float]]:
    ours, theirs = aligned(counted[0].table, counted[1].table)
    before, after = ours.counts / a.summary.count, theirs.counts / b.summary.count
    at = np.array([np.abs(before - after).argmax()])
    value = common_value(ours.take(at).values()[0], 0).value
    share = ShareChange(value, before[at].item(), after[at].item())
    changes: dict[str, tuple[Any, float]] = {
        "share": (share, beyond_noise(share.a, share.b, sizes))
    }
    if a.kind != "float" and all(found.is_exact for found in counted):
        changes["new"] = _unshared(theirs, ours, a, sizes)
        changes["vanished"] = _unshared(ours, theirs, b, sizes)
    return changes


def _unshared(table: Table, other: Table, others: Measure, sizes: Sizes) -> tuple[Unshared, float]:
    """Ids are always new. By Good and Turing, as large a share is expected to be as the other side
    has of values that only one record holds: here, that one record could hold."""
    assert others.lengths.numbers
    only = table.take(np.flatnonzero(other.counts == 0))
    share = float(only.counts.sum() / table.counts.sum())
    rare = other.counts[other.counts <= others.lengths.numbers.max]
    expected = min(share, float(rare.sum() / other.counts.sum()))
    shown = [common_value(*pair) for pair in only.commonest(_SHOWN)]
    return Unshared(len(only.keys), share, shown), beyond_noise(share, expected, sizes)
