"""Reshards on a Spark cluster, into the same files that one machine would write."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader
from tfrkit._dataset.sources import FileChunks
from tfrkit._dataset.stream import windowed
from tfrkit._errors import DataError, Error, UsageError
from tfrkit._framing.frame import FRAMING_BYTES
from tfrkit._framing.parts import Part
from tfrkit._framing.shards import RecordFiles, even_counts
from tfrkit._native import Chunk
from tfrkit._storage.base import File, storage_error
from tfrkit._storage.inputs import Inputs, Shard
from tfrkit._storage.local import LocalFile
from tfrkit._tools.copying import payload_chunks
from tfrkit._tools.reshard.spark_shuffle import KeyRanges, Parcel
from tfrkit._tools.spans import counted_parts, spans, starts
from tfrkit._tools.spark_session import each_in_a_task, run_tasks, spark_context
from tfrkit.spark._staging import StagedFile, Staging

if TYPE_CHECKING:
    from pyspark import SparkContext

    from tfrkit._storage.outputs import Output

_PIECE_BYTES = 128 << 20
# How much a task sorts into parcels at once.
_BLOCK_BYTES = 8 << 20


@dataclass(frozen=True)
class _Piece:
    """Counted records that any executor can read."""

    part: Part
    options: Options
    records: int

    def chunks(self) -> Iterator[Chunk]:
        return _chunks_of(self.part, self.options)


def reshard_with_spark(
    reader: Reader,
    output: Output,
    spark: object,
    *,
    shuffle: bool,
    seed: int,
    memory: int,
    files: RecordFiles,
) -> list[int]:
    """Fills and commits the output, and returns its shards' counts."""
    if output.is_pipe:
        raise UsageError(f"{output.path}: executors cannot write to a pipe. Leave out --spark.")
    with spark_context(spark) as context:
        staging = Staging(output.store, output.path, output.path)
        try:
            pieces = _pieces(context, reader, staging)
            counts = even_counts(sum(piece.records for piece in pieces), output.shard_count or 1)
            job = _Job(staging, files, counts)
            if shuffle:
                staged = job.shuffled(context, pieces, KeyRanges(seed, counts), memory)
            else:
                staged = job.in_order(context, pieces)
            if [file.records for file in staged] != counts:
                raise DataError("the input changed between being counted and being copied.")
            for index, file in enumerate(staged):
                output.adopt(index, file.location)
            output.commit()
        finally:
            staging.remove()
    return counts


def _pieces(context: SparkContext, reader: Reader, staging: Staging) -> list[_Piece]:
    shards, options = reader.inputs.shards, reader.options
    shares_disks = re.fullmatch(r"local(\[.*\])?", str(context.master))
    is_unseen = (
        each.file.is_pipe or (isinstance(each.file, LocalFile) and not shares_disks)
        for each in shards
    )
    # Damage is told, and held to its limit, in one account: the driver's.
    is_table = not isinstance(reader.source, FileChunks)
    if not shards or any(is_unseen) or is_table or options.framing.skip_damage:
        return _uploaded(context, reader, staging)
    found = each_in_a_task(
        context, partial(counted_parts, options=options, size=_PIECE_BYTES), shards
    )
    return [_Piece(part, options, count) for part, count in chain.from_iterable(found)]


def _uploaded(context: SparkContext, reader: Reader, staging: Staging) -> list[_Piece]:
    """Streams the input through the driver to where the output will be."""
    run_tasks(
        context.parallelize(range(context.defaultParallelism)), lambda *_: staging.check_shared()
    )
    pieces = []
    for chunks in _runs(payload_chunks(reader, "Uploading"), _PIECE_BYTES):
        staged = staging.write(chunks, RecordFiles(None))
        if not isinstance(file := staging.store.find(staged.location), File):
            raise storage_error(staged.location, "it was removed")
        pieces.append(_Piece(Part(Shard(file)), Options(container="tfrecord"), staged.records))
    return pieces


def _chunks_of(part: Part, options: Options) -> Iterator[Chunk]:
    return payload_chunks(Reader(Inputs((), (), None), options).over([part]), "Reading")


def _runs(chunks: Iterator[Chunk], size: int) -> Iterator[Iterator[Chunk]]:
    """Runs of about `size` bytes. Each must be used up before the next is taken."""

    def run(first: Chunk) -> Iterator[Chunk]:
        taken = 0
        for chunk in chain([first], chunks):
            yield chunk
            taken += chunk.nbytes + FRAMING_BYTES * len(chunk)
            if taken >= size:
                return

    return map(run, chunks)


@dataclass(frozen=True)
class _Job:
    """Writes each shard in a task of its own."""

    staging: Staging
    files: RecordFiles
    counts: list[int]

    def in_order(self, context: SparkContext, pieces: list[_Piece]) -> list[StagedFile]:
        """Each task reads the pieces that its shard lies in, so Spark moves no records."""
        found = spans([piece.records for piece in pieces], self.counts)
        shards = [
            (pieces[span], skip, n) for (span, skip), n in zip(found, self.counts, strict=True)
        ]
        return each_in_a_task(context, self._copy, shards)

    def shuffled(
        self, context: SparkContext, pieces: list[_Piece], ranges: KeyRanges, memory: int
    ) -> list[StagedFile]:
        def send(placed: tuple[_Piece, int]) -> Iterator[tuple[int, Parcel | Error]]:
            piece, position = placed
            blocks = (Chunk.join(list(run)) for run in _runs(piece.chunks(), _BLOCK_BYTES))
            try:
                yield from ranges.parcels(blocks, position)
            except Error as error:  # Only the last stage's tasks can answer the driver.
                yield 0, error

        def receive(shard: int, sent: Iterator[tuple[int, Parcel | Error]]) -> StagedFile:
            chunks = ranges.in_order(shard, _parcels(sent), memory)
            return self.staging.write(chunks, self.files)

        placed = list(zip(pieces, starts(piece.records for piece in pieces), strict=False))
        sent = context.parallelize(placed, len(placed) or 1).flatMap(send)
        return run_tasks(sent.partitionBy(len(self.counts), int), receive)

    def _copy(self, shard: tuple[list[_Piece], int, int]) -> StagedFile:
        pieces, skip, count = shard
        chunks = chain.from_iterable(piece.chunks() for piece in pieces)
        taken: Iterator[Any] = windowed(chunks, skip, count)
        return self.staging.write(taken, self.files)


def _parcels(sent: Iterable[tuple[int, Parcel | Error]]) -> Iterator[Parcel]:
    for _, parcel in sent:
        if isinstance(parcel, Error):
            raise parcel
        yield parcel
