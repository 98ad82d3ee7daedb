"""Cuts a group of drawn records into jobs for threads, and decodes them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._dataset.damage import BadImageError
from tfrkit._dataset.epoch.mixing import Group, Position
from tfrkit._dataset.epoch.plan import Settings
from tfrkit._dataset.epoch.source import Source
from tfrkit._errors import DataError

# In the place of an item, or a whole batch, that was left out.
SKIPPED: Any = object()
_MOST_STAND_INS = 10_000
_Single = tuple[Source, Any]


@dataclass(frozen=True)
class DecodingJob:
    """Whole batches of a group, after `done` of its records."""

    start: Position
    done: int
    sources: list[Source]
    pieces: list[Any]
    turns: NDArray[np.intp]


def jobs(group: Group, sources: Sequence[Source], step: int) -> Iterator[DecodingJob]:
    used, first = [sources[number] for number in group.sources], 0
    spent = np.zeros(len(used), np.intp)
    while first < len(group.turns):
        size = max(min(source.job_size for source in used) // step, 1) * step
        turns = group.turns[first : first + size]
        ends = spent + np.bincount(turns, minlength=len(used))
        spans = zip(used, group.pieces, spent.tolist(), ends.tolist(), strict=True)
        pieces = [source.prepared(piece[start:stop]) for source, piece, start, stop in spans]
        yield DecodingJob(group.start, group.start.done + first, used, pieces, turns)
        spent, first = ends, first + size


def decoded(job: DecodingJob, settings: Settings) -> Iterable[Any]:
    """An item for each record, or a batch for each `batch_size` of them."""
    try:
        return _decoded(job.sources, job.pieces, job.turns, settings.batch_size)
    except BadImageError:
        return _around_bad_images(job, settings)


def _decoded(
    sources: Sequence[Source], pieces: Sequence[Any], turns: NDArray[np.intp], size: int | None
) -> Iterable[Any]:
    if size:
        return sources[0].batches(pieces, np.argsort(np.argsort(turns, kind="stable")), size)
    items = [iter(source.items(piece)) for source, piece in zip(sources, pieces, strict=True)]
    return (next(items[turn]) for turn in turns.tolist())


def _around_bad_images(job: DecodingJob, settings: Settings) -> Iterator[Any]:
    """Where the ranks must stay in step, the next sound record stands in for a bad one."""
    spent, singles = [0] * len(job.pieces), []
    for turn in job.turns.tolist():
        singles.append((job.sources[turn], job.pieces[turn][spent[turn] :][:1]))
        spent[turn] += 1
    step = settings.batch_size or 1
    for first in range(0, len(singles), step):
        tried = [(single, _is_sound(*single)) for single in singles[first : first + step]]
        kept = [single for single, is_sound in tried if is_sound]
        if settings.length is not None or settings.even == "pad" or (settings.even and not kept):
            kept = [single if is_sound else _stand_in(*single) for single, is_sound in tried]
        if kept:
            sources, pieces = zip(*kept, strict=True)
            yield from _decoded(sources, pieces, np.arange(len(kept)), settings.batch_size)
        else:
            yield SKIPPED


def _is_sound(source: Source, single: Any) -> bool:
    try:
        source.items(single)
    except BadImageError as error:
        source.pass_over(error)
        return False
    return True


def _stand_in(source: Source, bad: Any) -> _Single:
    for single in islice(source.following(bad), _MOST_STAND_INS):
        if _is_sound(source, single):
            return source, single
    raise DataError("no record near a bad image has one that decodes, to stand in for it.")
