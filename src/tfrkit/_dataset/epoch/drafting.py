"""Sequences whose items are made in two stages, and how one in a store is read in large blocks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._background import concurrently, in_background
from tfrkit._dataset.epoch.plan import Draw, Plan, overlaps

if TYPE_CHECKING:
    from tfrkit._dataset.epoch.feeds import Cursor
    from tfrkit._errors import DataError

_REQUESTS_AT_ONCE = 8


@dataclass(frozen=True)
class Blocks:
    """Block `i` has the items from `edges[i]` to `edges[i + 1]`, in about `nbytes`."""

    edges: NDArray[np.int64]
    nbytes: int
    # What `_drafts` needs for those items. Any thread may call it.
    load: Callable[[int], Any]


class Drafting(ABC):
    """Drafts are made on one thread at a time, and finished on many."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _drafts(self, indices: Sequence[int], loaded: Any = None) -> Iterable[Any]:
        """`loaded` joins what `Blocks.load` gave for their blocks."""

    @abstractmethod
    def _work(self, draft: Any) -> int:
        """About how many images there are to decode."""

    @abstractmethod
    def _items(self, drafts: Sequence[Any]) -> list[Any]: ...

    @abstractmethod
    def _batch(self, drafts: Sequence[Any]) -> Any:
        """They may come from several such sequences."""

    @abstractmethod
    def _pass_over(self, error: DataError) -> None:
        """As `Reader.pass_over`."""

    @abstractmethod
    def _blocks(self) -> Blocks | None:
        """None where any item is cheap to reach."""


class BlockFeed:
    """Deals blocks in random order, and shuffles the items of a window of them at a time.

    One window is loaded while the one before is handed out, so each gets half of the buffer.
    """

    def __init__(self, blocks: Blocks, plan: Plan, cursor: Cursor | None, buffer: int) -> None:
        self._blocks, self._plan = blocks, plan
        order = plan.order(len(blocks.edges) - 1)
        counts, firsts = np.diff(blocks.edges)[order].tolist(), blocks.edges[order].tolist()
        spans = [
            (order.item(at), range(firsts[at] + start, firsts[at] + stop))
            for share in plan.records(sum(counts))
            for at, start, stop in overlaps(counts, share)
        ]
        size = max(buffer // 2 // blocks.nbytes, 1)
        self._windows = [spans[first : first + size] for first in range(0, len(spans), size)]
        self._number: int = cursor[1] if cursor else 0
        self._taken: int = cursor[2] if cursor else 0
        self._order: NDArray[np.int64] | None = None
        self._loads: dict[int, Future[dict[Any, Any]]] = {}

    @property
    def cursor(self) -> Cursor:
        return ["blocks", self._number, self._taken]

    def take(self, count: int) -> NDArray[np.object_]:
        """Each entry is an index, and the feed and window to ask for what is loaded."""
        entries: list[tuple[int, BlockFeed, int]] = []
        while len(entries) < count and self._number < len(self._windows):
            if self._order is None:
                self._order = np.concatenate([span for _, span in self._windows[self._number]])
                if self._plan.settings.shuffle:
                    seat = self._plan.seat.number
                    self._plan.random(Draw.WINDOW, seat, self._number).shuffle(self._order)
            chosen = self._order[self._taken :][: count - len(entries)].tolist()
            entries += zip(chosen, repeat(self), repeat(self._number))
            self._taken += len(chosen)
            if self._taken == len(self._order):
                self._number, self._taken, self._order = self._number + 1, 0, None
        return np.fromiter(entries, object, len(entries))

    def loaded(self, window: int) -> dict[Any, Any]:
        """Windows are asked for in order."""
        self._loads = {window: self._load(window)} | {
            number: load for number, load in self._loads.items() if number > window
        }
        loaded = self._loads[window].result()
        if window + 1 < len(self._windows):
            self._loads[window + 1] = self._load(window + 1)
        return loaded

    def _load(self, window: int) -> Future[dict[Any, Any]]:
        def load() -> dict[Any, Any]:
            blocks = [block for block, _ in self._windows[window]]
            parts = concurrently(self._blocks.load, blocks, _REQUESTS_AT_ONCE)
            return {key: value for part in parts for key, value in part.items()}

        return self._loads.get(window) or in_background(load)
