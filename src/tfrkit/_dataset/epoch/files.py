"""Files as a source of an epoch: which of their records fall to a reader, and their decoding."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._dataset.epoch.feeds import Cursor, Feed, Sequential, Shuffled, Span
from tfrkit._dataset.epoch.plan import Plan, Settings, overlaps
from tfrkit._dataset.epoch.source import Source
from tfrkit._dataset.indexed import decoded, rows_of
from tfrkit._dataset.reader import Reader
from tfrkit._dataset.splitting import count_records
from tfrkit._dataset.stream import Sizing
from tfrkit._errors import DataError, UsageError
from tfrkit._framing.index_files import index_files
from tfrkit._framing.parts import listed_count
from tfrkit._native import Chunk
from tfrkit._parse.parser import Batch, Parser
from tfrkit._parse.ragged import Ragged
from tfrkit._storage.local import LocalFile


class UnknownLengthError(UsageError, TypeError):
    """`list` and loaders take a TypeError to mean that there is no length."""


class Files(Source):
    is_buffered = True

    def __init__(self, reader: Reader, spec: Mapping[str, Any] | None, settings: Settings) -> None:
        """Files that must be counted are counted now, so that no worker has to."""
        reader.make_replayable()
        record_type = reader.record_type()
        self._reader = reader
        self._parser = None if spec is None else Parser(spec, record_type)
        self._counts: dict[int, int] = {}
        shards = [part.shard for part in reader.parts]
        is_listed = None not in map(listed_count, shards) and not reader.options.framing.skip_damage
        is_wanted = bool(settings.even) if settings.length is None else self._can_count()
        self._is_counted = is_listed or is_wanted
        if self._is_counted:
            self._counts = {at: count_records(reader, shard) for at, shard in enumerate(shards)}
        self.outline = [[shard.file.size, shard.start, shard.stop] for shard in shards]
        self.record_type = record_type.name

    @property
    def is_counted(self) -> bool:
        return self._is_counted

    @property
    def job_size(self) -> int:
        return Sizing(columns=self._parser.cells if self._parser else 1).most

    def count(self, *, cheaply: bool = False) -> None:
        if cheaply and len(self._counts) < len(self._reader.parts) and not self._can_count():
            raise UnknownLengthError(
                "len() would have to read these remote files. Run `tfr index` on them, or give the"
                " stream `even` or `length`."
            )
        for file in range(len(self._reader.parts)):
            self._count(file)

    def quota(self, plan: Plan) -> int:
        if self._is_counted:
            return len(plan.of_rank(sum(self._counts.values())))
        return sum(map(len, self._of_rank(plan).values()))

    def feed(self, plan: Plan, cursor: Cursor | None, buffer: int) -> Feed:
        spans = [
            Span(
                self._reader.parts[file],
                start,
                None if stop is None or stop == self._counts[file] else stop,
            )
            for file, start, stop in self._share(plan)
        ]
        if plan.settings.shuffle:
            return Shuffled(self._reader, spans, cursor, plan, buffer)
        return Sequential(self._reader, spans, cursor)

    def joined(self, pieces: Sequence[Chunk]) -> Chunk:
        return Chunk.join(list(pieces))

    def items(self, chunk: Chunk) -> Iterable[Any]:
        if self._parser:
            return map(_unbatched, self._parsed(chunk, 1))
        return rows_of(self._reader.decoding, chunk)

    def batches(self, pieces: Sequence[Chunk], places: NDArray[np.intp], size: int) -> list[Batch]:
        return self._parsed(self.joined(pieces).take(places), size)

    def pass_over(self, error: DataError) -> None:
        self._reader.pass_over(error)

    def following(self, single: Chunk) -> Iterator[Chunk]:
        origin, number, _ = single.place(0)
        part = next(part for part in self._reader.parts if part.shard.file.path == origin.path)
        rest = self._reader.over([part]).window(max(number + 1 - part.shard.start, 0))
        for reader in (rest, self._reader):
            yield from (chunk[at : at + 1] for chunk in reader.chunks() for at in range(len(chunk)))

    def report(self) -> None:
        self._reader.decoding.report_unmatched()

    def _parsed(self, chunk: Chunk, size: int) -> list[Batch]:
        assert self._parser
        work = partial(self._parser.batches, batch_size=size)
        return list(decoded(self._reader.decoding, work, chunk))

    def _share(self, plan: Plan) -> Iterator[tuple[int, int, int | None]]:
        """Each file's number, and this reader's records in it."""
        order = plan.order(len(self._reader.parts)).tolist()
        if self._is_counted:
            counts = [self._counts[file] for file in order]
            for share in plan.records(sum(counts)):
                for at, start, stop in overlaps(counts, share):
                    yield order[at], start, stop
        elif plan.settings.length is not None:
            yield from ((order[at], 0, None) for share in plan.records(len(order)) for at in share)
        elif plan.seat.step:
            spans = list(self._of_rank(plan).items())
            counts = [len(span) for _, span in spans]
            for at, start, stop in overlaps(counts, plan.of_worker(range(sum(counts)))):
                yield spans[at][0], spans[at][1].start + start, spans[at][1].start + stop
        else:
            yield from self._by_bytes(plan, order, whole_rank=False)

    def _of_rank(self, plan: Plan) -> dict[int, range]:
        order = plan.order(len(self._reader.parts)).tolist()
        spans = self._by_bytes(plan, order, whole_rank=True)
        return {
            file: range(start, self._count(file) if stop is None else stop)
            for file, start, stop in spans
        }

    def _by_bytes(
        self, plan: Plan, order: list[int], *, whole_rank: bool
    ) -> Iterator[tuple[int, int, int | None]]:
        """Only a file that is shared with another reader is counted."""
        sizes = [self._reader.parts[file].stored_bytes or 1 for file in order]
        for at, start, stop in overlaps(sizes, plan.bytes(sizes, whole_rank=whole_rank)):
            file, size = order[at], sizes[at]
            first = self._count(file) * start // size if start else 0
            yield file, first, self._count(file) * stop // size if stop < size else None

    def _can_count(self) -> bool:
        """Whether that takes no reading from a store."""
        framing = self._reader.options.framing
        return all(
            isinstance(part.shard.file, LocalFile)
            or (not framing.skip_damage and any(index_files(part.shard, framing)))
            for part in self._reader.parts
        )

    def _count(self, file: int) -> int:
        if file not in self._counts:
            self._counts[file] = count_records(self._reader, self._reader.parts[file].shard)
        return self._counts[file]


def _unbatched(value: Any) -> Any:
    """The one record of a batch."""
    if isinstance(value, dict):
        return {name: _unbatched(inner) for name, inner in value.items()}
    return value.values if isinstance(value, Ragged) else value[0, ...]
