"""What an epoch is drawn from: files that are read in order, and sequences read by index."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._dataset.dataset import Dataset
from tfrkit._dataset.epoch.feeds import Cursor, Feed, Indices, InOrder, Shuffled, Span
from tfrkit._dataset.epoch.given import Fetchable, Given, weighted
from tfrkit._dataset.epoch.plan import Plan, overlaps
from tfrkit._dataset.indexed import decoded, rows_of
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader, open_reader
from tfrkit._dataset.splitting import count_records
from tfrkit._errors import UsageError
from tfrkit._framing.parts import listed_count
from tfrkit._native import Chunk
from tfrkit._parse.parser import Batch, Parser
from tfrkit._parse.ragged import Ragged

_FETCH_SECONDS = 0.02


class Files:
    def __init__(self, reader: Reader, spec: Mapping[str, Any] | None, *, count: bool) -> None:
        """With `count`, every file is counted now, so that no worker has to."""
        reader.make_replayable()
        record_type = reader.record_type()
        self._reader = reader
        self._parser = None if spec is None else Parser(spec, record_type)
        self._counts: dict[int, int] = {}
        shards = [part.shard for part in reader.parts]
        is_listed = None not in map(listed_count, shards) and not reader.options.framing.skip_damage
        self._is_counted = count or is_listed
        if self._is_counted:
            self._counts = {at: count_records(reader, shard) for at, shard in enumerate(shards)}
        self.outline = [[shard.file.size, shard.start, shard.stop] for shard in shards]
        self.record_type = record_type.name

    def count(self) -> int:
        return sum(map(self._count, range(len(self._reader.parts))))

    def feed(self, plan: Plan, cursor: Cursor | None, buffer: int) -> Feed:
        order = plan.order(len(self._reader.parts)).tolist()
        split = self._by_records if self._is_counted or plan.seat.step else self._by_bytes
        spans = list(split(order, plan))
        if plan.settings.shuffle:
            return Shuffled(self._reader, spans, cursor, plan, buffer)
        return InOrder(self._reader, spans, cursor)

    def items(self, chunk: Chunk) -> Iterable[Any]:
        if self._parser:
            return map(_unbatched, self.batches(chunk, 1))
        return rows_of(self._reader.decoding, chunk)

    def batches(self, chunk: Chunk, size: int) -> list[Batch]:
        assert self._parser
        work = partial(self._parser.batches, batch_size=size)
        return list(decoded(self._reader.decoding, work, chunk))

    def report(self) -> None:
        self._reader.decoding.report_unmatched()

    def _by_records(self, order: list[int], plan: Plan) -> Iterator[Span]:
        counts = [self._count(file) for file in order]
        for share in plan.records(sum(counts)):
            for at, start, stop in overlaps(counts, share):
                yield Span(
                    self._reader.parts[order[at]], start, stop if stop < counts[at] else None
                )

    def _by_bytes(self, order: list[int], plan: Plan) -> Iterator[Span]:
        """Only a file that is shared with another reader is counted."""
        sizes = [self._reader.parts[file].stored_bytes or 1 for file in order]
        for at, start, stop in overlaps(sizes, plan.bytes(sizes)):
            file, size = order[at], sizes[at]
            first = self._count(file) * start // size if start else 0
            end = self._count(file) * stop // size if stop < size else None
            yield Span(self._reader.parts[file], first, end)

    def _count(self, file: int) -> int:
        if file not in self._counts:
            self._counts[file] = count_records(self._reader, self._reader.parts[file].shard)
        return self._counts[file]


def _unbatched(value: Any) -> Any:
    """The one record of a batch."""
    if isinstance(value, dict):
        return {name: _unbatched(inner) for name, inner in value.items()}
    return value.values if isinstance(value, Ragged) else value[0, ...]


class Indexed:
    """A sequence that decodes its own items, which is shuffled as a whole."""

    def __init__(self, items: Fetchable) -> None:
        self._items = items
        self.outline = len(items)

    def count(self) -> int:
        return len(self._items)

    def feed(self, plan: Plan, cursor: Cursor | None, buffer: int) -> Feed:
        order = plan.order(len(self._items))
        shares = [order[share.start : share.stop] for share in plan.records(len(order))]
        return Indices(np.concatenate([order[:0], *shares]), cursor)

    def items(self, indices: NDArray[np.integer]) -> Iterator[Any]:
        """Decodes on demand. An item may be a number or a film, so time sets how many at once."""
        start, count = 0, 1
        while start < len(indices):
            began = time.perf_counter()
            fetched = self._items.__getitems__(indices[start : start + count].tolist())
            is_quick = time.perf_counter() - began < _FETCH_SECONDS
            start, count = start + count, 2 * count if is_quick else max(count // 2, 1)
            yield from fetched


Source = Files | Indexed


def open_sources(
    given: Any, spec: Mapping[str, Any] | None, *, count: bool
) -> tuple[list[Source], list[float]]:
    """The sources and their weights."""
    pairs = weighted(given)
    sources = [_open(source, spec, count) for source, _ in pairs]
    types = {source.record_type for source in sources if isinstance(source, Files)}
    if spec is not None and len(types) > 1:
        raise UsageError(f"one spec cannot read both {' and '.join(sorted(types))} records.")
    return sources, [weight for _, weight in pairs]


def _open(source: Given, spec: Mapping[str, Any] | None, count: bool) -> Source:
    if isinstance(source, Dataset):
        return Files(source._reader, spec, count=count)
    if isinstance(source, Fetchable):
        if spec is not None:
            raise UsageError(
                "this source decodes its own items, and takes no spec. For batches of them, give"
                " batch_size to the DataLoader."
            )
        return Indexed(source)
    return Files(open_reader(source, Options()), spec, count=count)
