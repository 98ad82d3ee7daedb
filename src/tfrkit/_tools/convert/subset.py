"""Which records a conversion keeps."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tfrkit._dataset.sources import ChunkSource
from tfrkit._errors import UsageError
from tfrkit._native import Chunk

if TYPE_CHECKING:
    from tfrkit._framing.parts import Item, Meter, Part
    from tfrkit._tools.convert.condition import Condition


@dataclass(frozen=True)
class Subset:
    """The steps apply in the order of the fields; `invert` keeps what they leave out."""

    skip: int
    where: str | None
    share: float | None
    seed: int
    limit: int | None
    invert: bool

    def __post_init__(self) -> None:
        if min(self.skip, self.seed, self.limit or 0) < 0:
            raise UsageError("skip, limit and seed cannot be negative")
        if self.invert and not (self.skip or self.limit is not None or self._filters):
            raise UsageError("--invert needs --where, --sample, -n or --skip.")

    @property
    def is_window(self) -> bool:
        return not (self._filters or self.invert)

    @property
    def _filters(self) -> bool:
        return self.where is not None or self.share is not None


class SubsetChunks(ChunkSource):
    """The records that a subset keeps of another source's."""

    def __init__(self, whole: ChunkSource, subset: Subset, condition: Condition | None) -> None:
        self._whole, self._subset, self._condition = whole, subset, condition

    def items(self, parts: Sequence[Part], meter: Meter) -> Generator[Item, None, None]:
        subset = self._subset
        # Raw draws, one for each record of the input, are the same in every version of NumPy.
        draws = np.random.PCG64(subset.seed)
        seen = taken = 0
        for item in self._whole.items(parts, meter):
            if not isinstance(item, Chunk):
                yield item
                continue
            chosen = np.arange(seen, seen + len(item)) >= subset.skip
            if self._condition:
                chosen &= self._condition.holds(item)
            if subset.share is not None:
                chosen &= (draws.random_raw(len(item)) >> 11) < subset.share * 2**53
            if subset.limit is not None:
                chosen &= taken + chosen.cumsum() <= subset.limit
            seen, taken = seen + len(item), taken + int(chosen.sum())
            if kept := item.take(np.flatnonzero(chosen != subset.invert)):
                yield kept
            if taken == subset.limit and not subset.invert:
                return
