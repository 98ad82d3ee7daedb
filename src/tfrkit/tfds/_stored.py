"""A split's stored records, by number: whole, or only the pieces that are needed."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfrkit._dataset.indexed import IndexedRecords
from tfrkit._dataset.numbering import Stretch, in_runs, threads_for
from tfrkit._errors import Fault
from tfrkit._framing.index_files import StaleError, index_files, warn_stale
from tfrkit._framing.parts import Framing, Part
from tfrkit._native import BadRecord, Chunk, Decoder
from tfrkit._threads import ordered_map
from tfrkit.tfds._encoded import Home
from tfrkit.tfds._step_index import SUFFIX, Outline, StepIndex, StepIndexWriter

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._storage.inputs import Shard
    from tfrkit.tfds._declared import Declared
    from tfrkit.tfds._episode import Episode
    from tfrkit.tfds._restoring import Restorer


class _Run(NamedTuple):
    steps: StepIndex
    rows: range


class StoredSplit:
    """What it has found out serves every dataset that is derived from one `open`."""

    def __init__(self, reader: Reader, restorer: Restorer) -> None:
        self.reader, self._restorer = reader, restorer

    def __len__(self) -> int:
        return len(self._records)

    def in_order(self, restorer: Restorer) -> Iterator[Episode]:
        # Nearly all of the work is Python's, so threads would only fight over the GIL.
        decoded = self.reader.decode(lambda _, chunk: (chunk, restorer.rows(chunk)), threads=0)
        for chunk, rows in decoded:
            yield from restorer.episodes(chunk, rows)

    def whole(self, numbers: Sequence[int], restorer: Restorer) -> Iterator[Episode]:
        yield from episodes_in(self._records.chunk(numbers), self.reader, restorer)

    def in_part(self, number: int, restorer: Restorer) -> Episode:
        """Its frames are read when they are decoded."""
        which = bisect_right(self._starts, number) - 1
        index, rows = self._runs[which]
        row = rows[number - self._starts[which]]
        if (stored := index.stored_row(row, restorer.reads)) is None:
            return next(self.whole([number], restorer))
        payload = stored.payload()
        try:
            (small,) = restorer.rows(Chunk([payload]))
        except BadRecord:  # The whole record tells where and why, if it is at fault.
            return next(self.whole([number], restorer))
        home = Home(index.file.path, index.first + row, stored.offset, stored.values)
        frames = sum(map(len, stored.frames.values()))
        return restorer.episode(small | stored.frames, home, 4 * len(payload) + 50 * frames)

    def step_counts(self) -> NDArray[np.int64]:
        counts = (run.steps.episodes["steps"][run.rows] for run in self._runs)
        return np.concatenate([np.zeros(0, np.int64), *counts])

    @cached_property
    def _runs(self) -> list[_Run]:
        reader = self.reader
        if reader.options.framing.skip_damage:
            runs = self._indexed_now(reader)
        else:
            found = ordered_map(self._of_shard, reader.parts, threads=threads_for(reader.parts))
            runs = [run for each in found for run in each]
        if all(run.steps.is_plain for run in runs):  # Which saves finding the records again.
            stretches = [Stretch(run.steps, run.rows.start, len(run.rows)) for run in runs]
            self._records = IndexedRecords(reader, stretches=stretches)
        return runs

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(run.rows) for run in self._runs)]

    @cached_property
    def _records(self) -> IndexedRecords:
        return IndexedRecords(self.reader)

    def _of_shard(self, part: Part) -> list[_Run]:
        shard = part.shard
        for index in step_indexes(shard, self.reader.options.framing, self._restorer.declared):
            if isinstance(index, StepIndex):
                return [_Run(index, range(len(index.episodes))[shard.start : shard.stop])]
            warn_stale(index)
        return self._indexed_now(self.reader.over([part]))

    def _indexed_now(self, reader: Reader) -> list[_Run]:
        return [
            _Run(index, range(len(index.episodes))) for index in index_steps(reader, self._restorer)
        ]


def episodes_in(chunk: Chunk, reader: Reader, restorer: Restorer) -> Iterator[Episode]:
    """Those before the first bad record, and then its error."""
    results, error = reader.decoding.attempt(lambda _, good: restorer.rows(good), chunk)
    yield from restorer.episodes(chunk, results[0] if results else ())
    if error:
        raise error


def step_indexes(
    shard: Shard, framing: Framing, declared: Declared, *, fully: bool = False
) -> Iterator[StepIndex | Fault]:
    """The shard's stored ones, or why each cannot be trusted."""
    for found in index_files(shard, framing, SUFFIX):
        try:
            index = StepIndex(shard.file, found, 0, framing.check_crc)
            index.check(declared, fully=fully)
            if shard.expected not in (None, len(index.episodes)):
                raise StaleError("dataset_info.json lists another number of records")
            yield index
        except StaleError as stale:
            yield stale.fault(shard.file, found.path)


def index_steps(reader: Reader, restorer: Restorer) -> Iterator[StepIndex]:
    """From one pass: an index in memory for each run of intact records in each file."""
    declared, finder = restorer.declared, Decoder(sequence=False, strict=True, selection=None)
    apart = [key for key, leaf in declared.stored.items() if leaf.encoding not in ("none", "file")]
    files = {part.shard.file.path: part.shard.file for part in reader.parts}

    def outlined(_: object, chunk: Chunk) -> tuple[Chunk, list[Outline]]:
        counts = [episode.step_count for episode in restorer.episodes(chunk, restorer.rows(chunk))]
        return chunk, list(zip(counts, finder.pieces(chunk, apart), strict=True))

    for _, run in in_runs(reader.decode(outlined, label="Indexing steps"), lambda each: each[0]):
        writer, place = StepIndexWriter(), None
        for chunk, outlines in run:
            writer.add(chunk, outlines)
            place = place or chunk.place(0)
        assert place
        file, first = files[place[0].path], place[1]
        stored = writer.finish(file, declared)
        yield StepIndex(file, stored, first, reader.options.check_crc, place[0].is_plain)
