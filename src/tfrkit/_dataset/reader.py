"""Passes over a dataset. Every command and every public method reads through a `Reader`."""

from __future__ import annotations

import copy
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from tfrkit._dataset.choosing import choose_source, recognise_folder
from tfrkit._dataset.damage import BadImageError, DamageAccount, error_for, pass_over
from tfrkit._dataset.decoding import Decoding
from tfrkit._dataset.options import Options
from tfrkit._dataset.sources import ChunkSource
from tfrkit._dataset.stream import Sizing, windowed
from tfrkit._errors import DataError, Fault, UsageError
from tfrkit._framing.origin import Origin
from tfrkit._framing.parts import Item, Meter, Part, has_large_records
from tfrkit._native import Chunk
from tfrkit._progress import track
from tfrkit._storage.files import spool
from tfrkit._storage.inputs import Inputs, Paths, Shard, find_inputs, listed
from tfrkit._threads import ordered_map

if TYPE_CHECKING:
    from tfrkit._records.base import RecordType

Result = TypeVar("Result")


def open_reader(paths: Paths, options: Options, *, every_split: bool = False) -> Reader:
    """A shard that is missing counts as damage, unless its unknown size could break a budget."""
    find = partial(
        find_inputs,
        listed(paths),
        split=options.split,
        storage_options=options.storage_options,
        every_split=every_split,
        recognise=recognise_folder,
        count=lambda file: Reader(Inputs((Shard(file),), (), None), Options()).count(),
    )
    inputs = find(allow_missing=options.on_damage == "skip" and options.max_damaged is None)
    is_mistyped = inputs.missing and not inputs.shards and not inputs.tfds
    return Reader(find() if is_mistyped else inputs, options)


class Reader:
    """A dataset's records, any number of times. It holds no file open, and can be pickled."""

    def __init__(self, inputs: Inputs, options: Options) -> None:
        if options.with_source:
            from tfrkit._dataset.source_columns import source_kinds

            options = replace(options, source_kinds=source_kinds(inputs.shards))
        self.inputs = inputs
        self.options = options
        self.parts: Sequence[Part] = [Part(shard) for shard in inputs.shards]
        self.decoding = Decoding(options)
        self.skip = 0
        self.limit: int | None = None
        self._faults: dict[Fault, None] = {}

    @cached_property
    def source(self) -> ChunkSource:
        """Told from the first bytes when it is first needed, so that opening waits for no pipe."""
        return choose_source(self)

    @property
    def damage(self) -> list[Fault]:
        return list(self._faults)

    def pass_over(self, error: DataError) -> None:
        pass_over(error, self.options, self._faults)

    def but(self, **changes: Any) -> Reader:
        """A reader with other attributes, that shares the rest: source, record type and damage."""
        changes.setdefault("source", self.source)
        other = copy.copy(self)
        vars(other).update(changes)
        return other

    def over(self, parts: Sequence[Part]) -> Reader:
        return self.but(parts=parts)

    def window(self, skip: int = 0, limit: int | None = None) -> Reader:
        if skip < 0 or (limit or 0) < 0:
            raise UsageError("a number of records cannot be negative")
        return self.but(skip=skip, limit=limit)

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
            with ExitStack() as stack:
                items = self.source.items(self.parts, Meter())
                for part in self.parts:
                    stack.enter_context(part.shard.file.rewinding())
                for item in self.decoding.recognising(stack.enter_context(closing(items))):
                    if isinstance(item, Fault) and not self.options.framing.skip_damage:
                        raise error_for(item)
                    if self.decoding.is_settled:
                        break
        return self.decoding.record_type

    def items(self, meter: Meter) -> Generator[Item, None, None]:
        """The stream behind every pass, for a job that tells of damage in its own way."""
        source = self.source
        parts, skip = source.seek(self.parts, self.skip) if self.skip else (self.parts, 0)
        if skip != self.skip:
            self.record_type()  # From the dataset's first records, as it is without an index.
        with closing(source.items(parts, meter)) as items:
            yield from windowed(items, skip, self.limit)

    def chunks(self, *, label: str = "Reading") -> Generator[Chunk, None, None]:
        """The records undecoded, read on the calling thread."""
        return (item for item in self.framed(label=label) if isinstance(item, Chunk))

    def framed(self, *, label: str = "Reading") -> Generator[Origin | Chunk, None, None]:
        """As `chunks`, with each file's origin before its records."""
        return self._pass(label, lambda items: items)

    def count(self) -> int:
        return sum(count for _, count in self.counts())

    def counts(self) -> list[tuple[str, int]]:
        """The path and count of each file that opens. Every checksum is checked."""
        counts = []
        with track("Counting", self._stored_bytes()) as task:
            source = self.source
            for part in () if self.skip or self.limit is not None else self.parts:
                if (count := source.count(part, task)) is None:
                    break
                counts.append((part.shard.file.path, count))
        # A pass starts at the first file that is in doubt, and tells what is wrong with it.
        for item in self.over(self.parts[len(counts) :]).framed(label="Counting"):
            if isinstance(item, Origin):
                counts.append((item.path, 0))
            else:
                counts[-1] = counts[-1][0], counts[-1][1] + len(item)
        return counts

    def decode(
        self,
        work: Callable[[RecordType, Chunk], Result],
        *,
        multiple_of: int | None = None,
        least_bytes: int = 512 << 10,
        columns: int = 1,
        label: str = "Reading",
        threads: int | None = None,
        on_origin: Callable[[Origin], object] = lambda _: None,
    ) -> Generator[Result, None, None]:
        """`work` on each chunk, on threads, in order.

        If `work` raises `BadRecord`, it is run again on the records before that one, and a
        `DataError` that names the place follows that result. See `Sizing` for the keywords.
        """
        decoding, sizing = self.decoding, Sizing(multiple_of, least_bytes, columns)

        def run(item: Item) -> Origin | Fault | Iterator[Result | BadImageError]:
            return decoding.outcome(work, item, sizing.unit) if isinstance(item, Chunk) else item

        def on_threads(
            items: Iterable[Item],
        ) -> Generator[Origin | Fault | Iterator[Result | BadImageError], None, None]:
            stops = not self.options.framing.skip_damage
            sized = sizing.applied(decoding.recognising(items), stops_at_fault=stops)
            return ordered_map(run, sized, threads=threads, is_large=has_large_records)

        with closing(self._pass(label, on_threads)) as outcomes:
            for outcome in outcomes:
                decoding.report_unknown_fields()
                if isinstance(outcome, Origin):
                    on_origin(outcome)
                    continue
                for result in outcome:
                    if isinstance(result, BadImageError):
                        self.pass_over(result)
                    else:
                        yield result
                    del result  # Or it would be held while the next is made.
        decoding.report_unmatched()

    def _pass(
        self,
        label: str,
        process: Callable[
            [Generator[Item, None, None]], Generator[Origin | Fault | Result, None, None]
        ],
    ) -> Generator[Origin | Result, None, None]:
        """Faults travel with the data, so none is told before the caller has come to it."""
        stored = self._stored_bytes()
        account, compressed = DamageAccount(self.options, self._faults, stored), False
        account.add_missing(self.inputs.missing)
        with track(label, stored) as task:
            meter = Meter(task)
            with closing(process(self.items(meter))) as results:
                for result in results:
                    if isinstance(result, Fault):
                        account.add(result, compressed=compressed)
                        continue
                    if isinstance(result, Origin):
                        compressed |= result.compression is not None
                    yield result
        account.close(max(meter.uncompressed, stored or 0, task.done))

    def _stored_bytes(self) -> int | None:
        sizes = [part.stored_bytes for part in self.parts]
        return None if None in sizes else sum(filter(None, sizes))
