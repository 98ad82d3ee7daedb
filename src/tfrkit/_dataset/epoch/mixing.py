"""Draws groups of records from weighted feeds."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._dataset.epoch.feeds import Cursor, Feed
from tfrkit._dataset.epoch.plan import Draw, Plan

_GROUP_BYTES = 1 << 20
_MOST_RECORDS = 4096


@dataclass(frozen=True)
class Position:
    """A group, as its number, its size and where the feeds stood, and its records that are done."""

    group: int
    size: int
    cursors: Sequence[Cursor | None]
    done: int = 0
    # The records of the groups before it.
    drawn: int = 0


@dataclass(frozen=True)
class Group:
    """Records that are decoded together: pieces from the sources, and whose turn each place is."""

    start: Position
    sources: list[int]
    pieces: list[Any]
    turns: NDArray[np.intp]


def groups(
    feeds: Sequence[Feed], weights: Sequence[float], plan: Plan, start: Position
) -> Iterator[Group]:
    """Each but the last holds a whole number of batches."""
    unit, size, done = plan.settings.batch_size or 1, start.size, start.done
    drawn, length = start.drawn, plan.settings.length
    quota = sys.maxsize if length is None else len(plan.of_worker(plan.of_rank(length)))
    for number in count(start.group):
        if not (size := min(size, quota - drawn)):
            return
        position = Position(number, size, [feed.cursor for feed in feeds], done, drawn)
        drawn += size
        if len(feeds) == 1:
            piece = feeds[0].take(size)
            group = Group(position, [0], [piece], np.zeros(len(piece), np.intp))
        else:
            group = _drawn(
                feeds, weights, plan.random(Draw.MIX, plan.seat.number, number), position
            )
        if len(group.turns) > done:
            yield _without_done(group) if done else group
        if len(group.turns) < size:
            return
        fitting = size * _GROUP_BYTES // (sum(piece.nbytes for piece in group.pieces) + 1)
        size, done = max(min(4 * size, fitting, _MOST_RECORDS) // unit, 1) * unit, 0


def _drawn(
    feeds: Sequence[Feed], weights: Sequence[float], random: np.random.RandomState, start: Position
) -> Group:
    """The places that fall to a feed which has run out are drawn again among the others."""
    chances, missing = np.array(weights, float), start.size
    pieces: list[Any] = []
    sources, rounds = [], []
    while missing and chances.any():
        drawn = random.choice(len(feeds), missing, p=chances / chances.sum())
        turns = np.full(missing, -1)
        for source in np.unique(drawn).tolist():
            places = np.flatnonzero(drawn == source)
            piece = feeds[source].take(len(places))
            if len(piece) < len(places):
                chances[source] = 0
            turns[places[: len(piece)]] = len(pieces)
            sources.append(source)
            pieces.append(piece)
            missing -= len(piece)
        rounds.append(turns[turns >= 0])
    return Group(start, sources, pieces, np.concatenate(rounds))


def _without_done(group: Group) -> Group:
    done = group.start.done
    spent = np.bincount(group.turns[:done], minlength=len(group.pieces)).tolist()
    pieces = [piece[first:] for piece, first in zip(group.pieces, spent, strict=True)]
    return Group(group.start, group.sources, pieces, group.turns[done:])
