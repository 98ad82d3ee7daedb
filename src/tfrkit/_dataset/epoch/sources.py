"""Opens an epoch's sources. Those here are sequences, which are read by index."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._dataset.dataset import Dataset
from tfrkit._dataset.epoch.drafting import BlockFeed, Drafting
from tfrkit._dataset.epoch.feeds import Cursor, Feed, Indices
from tfrkit._dataset.epoch.files import Files
from tfrkit._dataset.epoch.given import Fetchable, Given, weighted
from tfrkit._dataset.epoch.plan import Plan, Settings
from tfrkit._dataset.epoch.source import Source
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import open_reader
from tfrkit._errors import DataError, UsageError

_FETCH_SECONDS = 0.02
_IMAGES_IN_JOB = 32


class Indexed(Source):
    """A sequence that decodes its own items, which is shuffled as a whole."""

    def __init__(self, items: Fetchable) -> None:
        self._items = items
        self.outline = len(items)

    def quota(self, plan: Plan) -> int:
        return len(plan.of_rank(self.outline))

    def feed(self, plan: Plan, cursor: Cursor | None, buffer: int) -> Feed:
        return Indices(self.outline, plan, cursor)

    def joined(self, pieces: Sequence[Any]) -> Any:
        return np.concatenate(pieces)

    def items(self, indices: Any) -> Iterable[Any]:
        """Decodes on demand. An item may be a number or a film, so time sets how many at once."""
        start, count = 0, 1
        while start < len(indices):
            began = time.perf_counter()
            fetched = self._items.__getitems__(indices[start : start + count].tolist())
            is_quick = time.perf_counter() - began < _FETCH_SECONDS
            start, count = start + count, 2 * count if is_quick else max(count // 2, 1)
            yield from fetched


class Drafted(Indexed):
    """One whose items are decoded on threads, and can be batched. A piece is indexed drafts."""

    _job_size = 1

    def __init__(self, items: Any) -> None:
        super().__init__(items)
        self._drafting: Drafting = items
        self.is_buffered = items._blocks() is not None

    @property
    def job_size(self) -> int:
        return self._job_size

    def feed(self, plan: Plan, cursor: Cursor | None, buffer: int) -> Feed:
        blocks = self._drafting._blocks() if plan.version > 1 else None
        if cursor and (cursor[0] == "blocks") != (blocks is not None):
            raise UsageError(
                "the stream cannot resume: a store is read in another order than a disk."
            )
        return (
            BlockFeed(blocks, plan, cursor, buffer)
            if blocks
            else Indices(self.outline, plan, cursor)
        )

    def prepared(self, indices: NDArray[Any]) -> list[tuple[int, Any]]:
        if indices.dtype != object:
            return self._drafted(indices.tolist(), None)
        windows = groupby(indices, lambda entry: entry[1:])
        return [
            each
            for (feed, window), entries in windows
            for each in self._drafted([entry[0] for entry in entries], feed.loaded(window))
        ]

    def items(self, indices: Any) -> list[Any]:
        return self._drafting._items([draft for _, draft in indices])

    def batches(self, pieces: Sequence[Any], places: NDArray[np.intp], size: int) -> list[Any]:
        drafts = [draft for piece in pieces for _, draft in piece]
        ordered = [drafts[place] for place in places.tolist()]
        return [
            self._drafting._batch(ordered[at : at + size]) for at in range(0, len(places), size)
        ]

    def pass_over(self, error: DataError) -> None:
        self._drafting._pass_over(error)

    def following(self, single: Any) -> Iterator[Any]:
        ((index, _),) = single
        others = chain(range(index + 1, self.outline), range(index))
        return (self._drafted([other], None) for other in others)

    def _drafted(self, indices: list[int], loaded: Any) -> list[tuple[int, Any]]:
        drafts = list(self._drafting._drafts(indices, loaded)) if indices else []
        if drafts:
            self._job_size = max(_IMAGES_IN_JOB // self._drafting._work(drafts[0]), 1)
        return list(zip(indices, drafts, strict=True))


def open_sources(
    given: Any, spec: Mapping[str, Any] | None, settings: Settings
) -> tuple[list[Source], list[float]]:
    """The sources and their weights."""
    pairs = weighted(given)
    sources = [_open(source, spec, settings) for source, _ in pairs]
    types = {source.record_type for source in sources if isinstance(source, Files)}
    if spec is not None and len(types) > 1:
        raise UsageError(f"one spec cannot read both {' and '.join(sorted(types))} records.")
    return sources, [weight for _, weight in pairs]


def _open(source: Given, spec: Mapping[str, Any] | None, settings: Settings) -> Source:
    if settings.batch_size and spec is None and not isinstance(source, Drafting):
        raise UsageError(
            "batch_size needs a spec, or a TFDS source. Or give batch_size to the DataLoader."
        )
    if isinstance(source, Dataset):
        return Files(source._reader, spec, settings)
    if isinstance(source, Fetchable):
        if spec is not None:
            raise UsageError("this source decodes its own items, and takes no spec.")
        return Drafted(source) if isinstance(source, Drafting) else Indexed(source)
    return Files(open_reader(source, Options()), spec, settings)
