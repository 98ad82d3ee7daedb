"""One reader's pass over its share of an epoch, and the state from which it resumes."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from tfrkit._dataset.epoch.feeds import Endless, Feed
from tfrkit._dataset.epoch.files import Files
from tfrkit._dataset.epoch.jobs import SKIPPED, decoded, jobs
from tfrkit._dataset.epoch.mixing import Position, groups
from tfrkit._dataset.epoch.plan import VERSION, Plan, Seat, Settings
from tfrkit._dataset.epoch.source import Source
from tfrkit._errors import UsageError
from tfrkit._threads import ordered_map

_NOT_A_STATE = "this is not what RecordStream.state_dict() returns."


@dataclass(frozen=True)
class Recipe:
    """All that a stream is, apart from who reads it and when."""

    sources: Sequence[Source]
    weights: Sequence[float]
    settings: Settings

    def count(self, *, cheaply: bool = False) -> None:
        """Counts every file now, and not in every worker of every epoch."""
        for source in self.sources:
            if isinstance(source, Files) and self.settings.length is None:
                source.count(cheaply=cheaply)

    def is_counted(self) -> bool:
        return self.settings.length is not None or all(each.is_counted for each in self.sources)

    def length(self, seat: Seat, epoch: int) -> int:
        """The items or batches of the seat's whole rank."""
        plan, length = Plan(self.settings, seat, epoch), self.settings.length
        self.count(cheaply=True)
        quotas = (each.quota(replace(plan, source=at)) for at, each in enumerate(self.sources))
        records = sum(quotas) if length is None else len(plan.of_rank(length))
        return -(-records // (self.settings.batch_size or 1))

    def describe(self) -> dict[str, Any]:
        outline = [[source.outline for source in self.sources], list(self.weights)]
        return {**asdict(self.settings), "source": zlib.crc32(json.dumps(outline).encode())}


class Pass:
    """With no `seat`, a pass that has not begun, and that any reader can take up."""

    version = 1  # Of one that was pickled without it.

    def __init__(
        self,
        recipe: Recipe,
        epoch: int,
        seat: Seat | None = None,
        start: Position | None = None,
        version: int = VERSION,
    ) -> None:
        self.epoch, self.seat, self.version = epoch, seat, version
        self._recipe = recipe
        first = Position(0, recipe.settings.batch_size or 1, [None] * len(recipe.sources))
        self._start = start or first
        self._done = self._start.done

    def taken_up(self, seat: Seat) -> Pass:
        """A pass that goes on from where this one stands."""
        if self.version == 1 or self.seat:
            seat = replace(
                seat, step=self.seat.step if self.seat else None
            )  # The shares stay as they were dealt.
            check_same(asdict(self.seat or seat), asdict(seat))
        return Pass(
            self._recipe, self.epoch, seat, replace(self._start, done=self._done), self.version
        )

    def state(self) -> dict[str, Any]:
        return {
            "version": self.version,
            "epoch": self.epoch,
            "seat": self.seat and vars(self.seat).copy(),
            "position": {**vars(self._start), "done": self._done},
        }

    @classmethod
    def from_state(cls, recipe: Recipe, state: Mapping[str, Any]) -> Pass:
        try:
            if state["version"] not in range(1, VERSION + 1):
                raise UsageError("this state was saved by a later version of tfrkit.")
            seat = state["seat"] and Seat(**state["seat"])
            return cls(
                recipe, state["epoch"], seat, Position(**state["position"]), state["version"]
            )
        except (KeyError, TypeError):
            raise UsageError(_NOT_A_STATE) from None

    def items(self) -> Iterator[Any]:
        """Rows, parsed records or batches. Each counts as done from when it is handed out."""
        assert self.seat
        recipe, settings = self._recipe, self._recipe.settings
        plan = Plan(settings, self.seat, self.epoch, version=self.version)
        step = settings.batch_size or 1
        drawn = groups(list(self._feeds(plan)), recipe.weights, plan, self._start)
        waiting = (job for group in drawn for job in jobs(group, recipe.sources, step))
        # Workers already share the cores between them.
        threads = 1 if self.seat.num_workers else None
        results = ordered_map(
            lambda job: (job.start, job.done, decoded(job, settings)), waiting, threads=threads
        )
        for start, done, items in results:
            for number, item in enumerate(items, 1):
                self._start, self._done = start, done + number * step
                if item is not SKIPPED:
                    yield item
        for source in recipe.sources:
            if isinstance(source, Files):
                source.report()

    def _buffers(self) -> list[int]:
        """Each source's share of the shuffle buffer."""
        sources, weights = self._recipe.sources, self._recipe.weights
        pairs = zip(sources, weights, strict=True)
        shares = [weight * source.is_buffered for source, weight in pairs]
        if self.version == 1:
            shares = [isinstance(source, Files) for source in sources]
        whole = sum(shares) or 1
        return [int(self._recipe.settings.shuffle_buffer * share // whole) + 1 for share in shares]

    def _feeds(self, plan: Plan) -> Iterator[Feed]:
        sources, settings = self._recipe.sources, plan.settings
        for source, cursor, buffer in zip(
            sources, self._start.cursors, self._buffers(), strict=True
        ):
            is_endless = settings.length is not None
            yield (
                Endless(source, plan, cursor, buffer)
                if is_endless
                else source.feed(plan, cursor, buffer)
            )
            dealt = source.quota(plan) if plan.seat.step and not is_endless else 0
            plan = replace(plan, source=plan.source + 1, before=plan.before + dealt)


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
