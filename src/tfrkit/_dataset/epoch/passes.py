"""One reader's pass over its share of an epoch, and the state from which it resumes."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from tfrkit._dataset.epoch.mixing import Group, Position, groups
from tfrkit._dataset.epoch.plan import Plan, Seat, Settings
from tfrkit._dataset.epoch.sources import Files, Source
from tfrkit._errors import UsageError
from tfrkit._native import Chunk
from tfrkit._threads import ordered_map

_STATE_VERSION = 1
_NOT_A_STATE = "this is not what RecordStream.state_dict() returns."


@dataclass(frozen=True)
class Recipe:
    """All that a stream is, apart from who reads it and when."""

    sources: Sequence[Source]
    weights: Sequence[float]
    settings: Settings

    def describe(self) -> dict[str, Any]:
        outline = [[source.outline for source in self.sources], list(self.weights)]
        return {**asdict(self.settings), "source": zlib.crc32(json.dumps(outline).encode())}


class Pass:
    """With no `seat`, a pass that has not begun, and that any reader can take up."""

    def __init__(
        self, recipe: Recipe, epoch: int, seat: Seat | None = None, start: Position | None = None
    ) -> None:
        self.epoch, self.seat = epoch, seat
        self._recipe = recipe
        first = Position(0, recipe.settings.batch_size or 1, [None] * len(recipe.sources))
        self._start = start or first
        self._done = self._start.done

    def taken_up(self, seat: Seat) -> Pass:
        """A pass that goes on from where this one stands."""
        if self.seat:
            seat = replace(seat, step=self.seat.step)  # The shares stay as they were dealt.
            check_same(asdict(self.seat), asdict(seat))
        return Pass(self._recipe, self.epoch, seat, replace(self._start, done=self._done))

    def state(self) -> dict[str, Any]:
        return {
            "version": _STATE_VERSION,
            "epoch": self.epoch,
            "seat": self.seat and vars(self.seat).copy(),
            "position": {**vars(self._start), "done": self._done},
        }

    @classmethod
    def from_state(cls, recipe: Recipe, state: Mapping[str, Any]) -> Pass:
        try:
            if state["version"] != _STATE_VERSION:
                raise UsageError("this state was saved by a later version of tfrkit.")
            seat = state["seat"] and Seat(**state["seat"])
            return cls(recipe, state["epoch"], seat, Position(**state["position"]))
        except (KeyError, TypeError):
            raise UsageError(_NOT_A_STATE) from None

    def items(self) -> Iterator[Any]:
        """Rows, parsed records or batches. Each counts as done from when it is handed out."""
        assert self.seat
        recipe = self._recipe
        plan = whole = Plan(recipe.settings, self.seat, self.epoch)
        files = [source for source in recipe.sources if isinstance(source, Files)]
        buffer = recipe.settings.shuffle_buffer // max(len(files), 1) + 1
        feeds = []
        for source, cursor in zip(recipe.sources, self._start.cursors, strict=True):
            feeds.append(source.feed(plan, cursor, buffer))
            before = plan.before + source.count() if self.seat.step else 0
            plan = replace(plan, source=plan.source + 1, before=before)
        step = recipe.settings.batch_size or 1
        # Workers already share the cores between them.
        threads = 1 if self.seat.num_workers else None
        drawn = groups(feeds, recipe.weights, whole, self._start)
        for start, items in ordered_map(self._decoded, drawn, threads=threads):
            for number, item in enumerate(items, 1):
                self._start, self._done = start, start.done + number * step
                yield item
        for source in files:
            source.report()

    def _decoded(self, group: Group) -> tuple[Position, Iterable[Any]]:
        sources = [self._recipe.sources[number] for number in group.sources]
        if size := self._recipe.settings.batch_size:
            assert isinstance(sources[0], Files)
            places = np.argsort(np.argsort(group.turns, kind="stable"))
            return group.start, sources[0].batches(Chunk.join(group.pieces).take(places), size)
        pairs = zip(sources, group.pieces, strict=True)
        decoded = [iter(source.items(piece)) for source, piece in pairs]
        return group.start, (next(decoded[turn]) for turn in group.turns.tolist())


def check_same(saved: Mapping[str, Any], current: Mapping[str, Any]) -> None:
    """A position means something only in the very order that it was saved from."""
    changes = [
        "the source's files, sizes or weights differ"
        if name == "source"
        else f"{name} was {saved.get(name)!r}, and is now {value!r}"
        for name, value in current.items()
        if saved.get(name) != value
    ]
    if changes:
        raise UsageError(f"the stream cannot resume from this state: {'; '.join(changes)}.")
