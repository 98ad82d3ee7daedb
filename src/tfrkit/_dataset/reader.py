"""Passes over a dataset. Every command and every public method reads through a `Reader`."""

from __future__ import annotations

import copy
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from tfrkit._dataset.damage import DamageAccount, error_for
from tfrkit._dataset.decoding import Decoding
from tfrkit._dataset.options import Options
from tfrkit._dataset.stream import Sizing, read_parts, windowed
from tfrkit._errors import Fault, UsageError
from tfrkit._framing.origin import Origin
from tfrkit._framing.parts import Item, Meter, Part
from tfrkit._native import Chunk
from tfrkit._progress import track
from tfrkit._storage.files import spool
from tfrkit._storage.inputs import Inputs, Paths, find_inputs
from tfrkit._threads import ordered_map

if TYPE_CHECKING:
    from tfrkit._records.base import RecordType

Result = TypeVar("Result")


def open_reader(paths: Paths, options: Options, *, every_split: bool = False) -> Reader:
    inputs = find_inputs(
        paths, split=options.split, storage_options=options.storage_options, every_split=every_split
    )
    return Reader(inputs, options)


class Reader:
    """A dataset's records, any number of times. It holds no file open, and can be pickled."""

    def __init__(self, inputs: Inputs, options: Options) -> None:
        self.inputs = inputs
        self.options = options
        self.parts: Sequence[Part] = [Part(shard) for shard in inputs.shards]
        self.decoding = Decoding(options)
        self.skip = 0
        self.limit: int | None = None
        self._faults: dict[Fault, None] = {}
        # The start of a pipe that was read to find its type, and the rest of it.
        self._begun: tuple[Iterator[Item], Meter] | None = None

    @property
    def damage(self) -> list[Fault]:
        return list(self._faults)

    def over(self, parts: Sequence[Part]) -> Reader:
        """A reader of other parts that shares this one's record type and damage list."""
        other = copy.copy(self)
        other.parts = parts
        return other

    def window(self, skip: int = 0, limit: int | None = None) -> Reader:
        """A reader of `limit` records after the first `skip`, sharing as `over` does."""
        if skip < 0 or (limit or 0) < 0:
            raise UsageError("a number of records cannot be negative")
        other = copy.copy(self)
        other.skip, other.limit = skip, limit
        return other

    def make_replayable(self) -> None:
        """Spools pipes to temporary files. Call it before the first of several passes."""
        self.parts = [
            replace(part, shard=replace(part.shard, file=spool(part.shard.file)))
            if part.shard.file.is_pipe
            else part
            for part in self.parts
        ]

    def record_type(self) -> RecordType:
        """Reads the first chunk, if the type is not known yet."""
        if not self.decoding.is_settled:
            meter, seen = Meter(), []
            items = read_parts(self.parts, self.options.framing, meter)
            for item in self.decoding.recognising(items):
                seen.append(item)
                if isinstance(item, Fault) and not self.options.framing.skip_damage:
                    raise error_for(item)
                if self.decoding.is_settled:
                    break
            if self._has_pipe():
                self._begun = chain(seen, items), meter
        return self.decoding.record_type

    def chunks(self, *, label: str = "Reading") -> Generator[Chunk, None, None]:
        """The records undecoded, read on the calling thread."""
        return (item for item in self.framed(label=label) if isinstance(item, Chunk))

    def count(self) -> int:
        return sum(map(len, self.chunks(label="Counting")))

    def framed(self, *, label: str = "Reading") -> Generator[Origin | Chunk, None, None]:
        """As `chunks`, with each file's origin before its records."""
        return self._pass(label, lambda items: (item for item in items), recognise=False)

    def decode(
        self,
        work: Callable[[RecordType, Chunk], Result],
        *,
        multiple_of: int | None = None,
        least_bytes: int = 512 << 10,
        columns: int = 1,
        label: str = "Reading",
        threads: int | None = None,
    ) -> Generator[Result, None, None]:
        """`work` on each chunk, on threads, in order.

        If `work` raises `BadRecord`, it is run again on the records before that one, and a
        `DataError` that names the place follows that result. See `Sizing` for the keywords.
        """
        for result in self._decoded(
            work, Sizing(multiple_of, least_bytes, columns), label, threads
        ):
            if not isinstance(result, Origin):
                yield result

    def decode_files(
        self, work: Callable[[RecordType, Chunk], Result]
    ) -> Iterator[Origin | Result]:
        """As `decode`, with each file's origin before its results."""
        return self._decoded(work, Sizing(), "Reading", None)

    def start(self) -> tuple[Iterator[Item], Meter, int]:
        """A new pass's items, its meter, and the records still to skip. Subclasses override it."""
        if self._begun:
            (items, meter), self._begun = self._begun, None
            return items, meter, self.skip
        parts, skip, meter = self.parts, self.skip, Meter()
        # An index counts damaged records too.
        if skip and not (self.options.framing.skip_damage or self._has_pipe()):
            from tfrkit._framing.index import seek

            parts, skip = seek(parts, skip, self.options.index_dir, self.options.storage_options)
        if skip != self.skip:
            self.record_type()  # From the dataset's first records, as it is without an index.
        return read_parts(parts, self.options.framing, meter), meter, skip

    def _decoded(
        self,
        work: Callable[[RecordType, Chunk], Result],
        sizing: Sizing,
        label: str,
        threads: int | None,
    ) -> Iterator[Origin | Result]:
        def run(item: Item) -> Origin | Fault | Iterator[Result]:
            if isinstance(item, Chunk):
                return self.decoding.outcome(work, item, sizing.unit)
            return item

        def on_threads(
            items: Iterable[Item],
        ) -> Generator[Origin | Fault | Iterator[Result], None, None]:
            stops = not self.options.framing.skip_damage
            return ordered_map(run, sizing.applied(items, stops_at_fault=stops), threads=threads)

        with closing(self._pass(label, on_threads, recognise=True)) as outcomes:
            for outcome in outcomes:
                self.decoding.report_unknown_fields()
                yield from (outcome,) if isinstance(outcome, Origin) else outcome
        self.decoding.report_unmatched()

    def _pass(
        self,
        label: str,
        process: Callable[[Iterable[Item]], Generator[Origin | Fault | Result, None, None]],
        *,
        recognise: bool,
    ) -> Generator[Origin | Result, None, None]:
        """Faults travel with the data, so none is told before the caller has come to it."""
        sizes = [part.stored_bytes for part in self.parts]
        stored = None if None in sizes else sum(size or 0 for size in sizes)
        account = DamageAccount(self.options, self._faults, stored)
        with track(label, stored) as task:
            items, meter, skip = self.start()
            meter.task = task
            if recognise:
                items = self.decoding.recognising(items)
            results, compressed = process(windowed(items, skip, self.limit)), False
            del items  # A traceback that held it would hold its file open.
            try:
                for result in results:
                    if isinstance(result, Fault):
                        account.add(result, compressed=compressed)
                        continue
                    if isinstance(result, Origin):
                        compressed |= result.compression is not None
                    yield result
            finally:
                results.close()
        account.close(max(meter.uncompressed, stored or 0, task.done))

    def _has_pipe(self) -> bool:
        return any(part.shard.file.is_pipe for part in self.parts)
