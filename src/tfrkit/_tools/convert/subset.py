"""Which records a conversion keeps."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from tfrkit._dataset.decoding import Decoding
from tfrkit._dataset.sources import ChunkSource
from tfrkit._errors import UsageError
from tfrkit._native import Chunk

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from tfrkit._dataset.reader import Reader
    from tfrkit._framing.parts import Item, Meter, Part

Test = Callable[[Chunk], "NDArray[np.bool_]"]


class Filter(Protocol):
    def for_pass(self) -> Test:
        """Says which records are kept of each chunk, when given them all in order."""


@dataclass(frozen=True)
class Subset:
    """The steps apply in the order of the fields; `invert` keeps what they leave out."""

    skip: int
    where: str | None
    dedupe: tuple[str, ...]
    share: float | None
    seed: int
    limit: int | None
    invert: bool

    def __post_init__(self) -> None:
        if min(self.skip, self.seed, self.limit or 0) < 0:
            raise UsageError("skip, limit and seed cannot be negative")
        if self.invert and not (self.skip or self.limit is not None or self._filters):
            raise UsageError("--invert needs --where, --sample, -n or --skip, or else --dedupe.")

    @property
    def is_window(self) -> bool:
        return not (self._filters or self.invert)

    @property
    def _filters(self) -> bool:
        return self.where is not None or self.share is not None or bool(self.dedupe)


class Choice:
    """Chooses among the input's records, a run at a time and in order."""

    def __init__(self, subset: Subset) -> None:
        self._subset = subset
        # Raw draws, one for each record of the input, are the same in every version of NumPy.
        self._draws = np.random.PCG64(subset.seed)
        self._seen = self._taken = 0

    @property
    def has_ended(self) -> bool:
        return self._taken == self._subset.limit and not self._subset.invert

    def among(self, count: int, holds: NDArray[np.bool_] | None = None) -> NDArray[np.bool_]:
        """Which of the next records are kept. `holds` is the condition's verdict on each."""
        subset = self._subset
        chosen = np.ones(count, bool) if holds is None else holds
        chosen[: max(0, subset.skip - self._seen)] = False
        if subset.share is not None:
            chosen &= (self._draws.random_raw(count) >> 11) < subset.share * 2**53
        if subset.limit is not None:
            chosen &= self._taken + chosen.cumsum() <= subset.limit
        self._seen += count
        self._taken += int(chosen.sum())
        return ~chosen if subset.invert else chosen


@dataclass(frozen=True)
class SubsetChunks(ChunkSource):
    """The records that a subset keeps of another source's."""

    whole: ChunkSource
    subset: Subset
    condition: Filter | None
    on_choice: Callable[[NDArray[np.bool_]], object] | None = None

    def items(self, parts: Sequence[Part], meter: Meter) -> Generator[Item, None, None]:
        choice, holds = Choice(self.subset), self.condition and self.condition.for_pass()
        for item in self.whole.items(parts, meter):
            if not isinstance(item, Chunk):
                yield item
                continue
            chosen = choice.among(len(item), holds(item) if holds else None)
            if self.on_choice:
                self.on_choice(chosen)
            if kept := item.take(np.flatnonzero(chosen)):
                yield kept
            if choice.has_ended:
                return


@dataclass(frozen=True)
class Input:
    """All the records, and which of them are to be written."""

    reader: Reader
    subset: Subset
    condition: Filter | None

    @property
    def surveyed(self) -> Reader:
        """What columns and features are found from, so that both sides of a split agree."""
        subset = self.subset
        return self.reader.window(subset.skip, subset.limit) if subset.is_window else self.reader

    @property
    def kept(self) -> Reader:
        if self.subset.is_window:
            return self.surveyed
        return self.reader.but(source=SubsetChunks(self.reader.source, self.subset, self.condition))


class Unreported(Decoding):
    """It leaves unmatched patterns to its caller: what one unit does not match, another may."""

    def __reduce__(self) -> tuple[Any, Any]:
        return Unreported, super().__reduce__()[1]

    def report_unmatched(self) -> None:
        pass


def check_some_selected(patterns: Iterable[str] | None, unmatched: Iterable[str]) -> None:
    if patterns and set(unmatched) >= set(patterns):
        listed = ", ".join(map(repr, patterns))
        raise UsageError(f"--select {listed} matches nothing, so every record would be empty.")
