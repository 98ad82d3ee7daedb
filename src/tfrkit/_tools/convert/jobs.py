"""Runs a long conversion as units, here or on Spark, and goes on from those that are done."""

from __future__ import annotations

import hashlib
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from importlib import metadata
from typing import TYPE_CHECKING, Any

from tfrkit._errors import UsageError, import_extra
from tfrkit._progress import Task, track
from tfrkit._storage.base import Store, storage_error
from tfrkit._storage.inputs import Inputs
from tfrkit._storage.made import stored_files
from tfrkit._tools.convert.pieces import Mapper, Piece, PieceChunks, cut_pieces
from tfrkit._tools.convert.work import Finished, UnitFiles, Work

if TYPE_CHECKING:
    from pyspark import SparkContext

    from tfrkit._dataset.reader import Reader
    from tfrkit._tools.convert.subset import Input


@dataclass(frozen=True)
class Unit:
    """`records` of those that the pieces keep, after `skip`."""

    pieces: Sequence[Piece]
    records: int
    skip: int = 0
    split: str = ""
    # How many files it must fill evenly, where the output has a number of shards.
    shards: int = 1

    @property
    def weight(self) -> int:
        whole = sum(piece.records for piece in self.pieces)
        return sum(piece.weight for piece in self.pieces) * self.records // max(1, whole)


class Job(ABC):
    """What is particular to an output. It is pickled for each task."""

    store: Store
    # The output, and the hidden folder in which it is made.
    path: str
    place: str
    unit_bytes: int
    # Whatever decides the output, besides the records that are read.
    settings: object

    @abstractmethod
    def units(self, pieces: list[Piece]) -> list[Unit]: ...

    @abstractmethod
    def write(self, unit: Unit, reader: Reader, files: UnitFiles) -> Any:
        """As `FolderTarget.write`."""


def run_job(
    job: Job, source: Input, spark: object, stack: ExitStack
) -> tuple[list[Finished], Work]:
    """Finishes every unit. The work folder lasts until `stack` closes, after the commit."""
    reader, context = source.reader, None
    mapper: Mapper = map
    if spark is not None:
        import_extra("pyspark", "spark")
        from tfrkit._tools.spark_session import each_in_a_task, spark_context

        if pipe := next((file for file in reader.inputs.files if file.is_pipe), None):
            raise UsageError(f"{pipe.path}: executors cannot read a pipe. Leave out --spark.")
        context = stack.enter_context(spark_context(spark, own_bar=True))
        mapper = partial(each_in_a_task, context)
    reader.record_type()  # From the first records, whichever unit comes first.
    units = job.units(cut_pieces(source, job.unit_bytes, mapper))
    work = stack.enter_context(Work(job.store, job.place, _name(job, reader, units), job.path))
    left = [(at, units[at]) for at, done in enumerate(work.finished(len(units))) if done is None]
    if done := len(units) - len(left):
        message = f"{job.path}: going on from an unfinished run, with {done:,} of {len(units):,}"
        warnings.warn(f"{message} parts done.", stacklevel=2)
    runner = _Runner(job, work, _for_units(reader), source.subset.limit is not None)
    with track("Converting", sum(unit.weight for unit in units)) as task:
        task.done = (task.total or 0) - sum(unit.weight for _, unit in left)
        if context:
            _run_on_spark(context, runner, left, task)
        else:
            for number, unit in left:
                reached = task.done + unit.weight
                runner.run(number, unit, task)
                task.done = reached
    finished = list(filter(None, work.finished(len(units))))
    if len(finished) < len(units):
        raise storage_error(job.place, "finished files were removed from this folder")
    return finished, work


def _for_units(reader: Reader) -> Reader:
    """It has the damage that was told already, and leaves the files for each unit to bring."""
    on_damage = "skip" if reader.options.framing.skip_damage else "raise"
    options = replace(reader.options, on_damage=on_damage, max_damaged=None)
    return reader.but(inputs=Inputs((), (), None), parts=[], options=options)


@dataclass(frozen=True)
class _Runner:
    job: Job
    work: Work
    reader: Reader
    has_limit: bool

    def run(self, number: int, unit: Unit, task: Task) -> None:
        source = PieceChunks(self.reader.source, unit.pieces, task, has_limit=self.has_limit)
        reader = self.reader.but(source=source, parts=[piece.part for piece in unit.pieces])
        # A unit that ends with its last piece reads on, in case the file is damaged after that.
        is_cut = unit.skip + unit.records < sum(piece.records for piece in unit.pieces)
        reader = reader.window(unit.skip, unit.records if is_cut else None)
        with self.work.new_files() as files:
            result = self.job.write(unit, reader, files)
        self.work.note(number, unit.split, unit.records, files, result)


def _run_on_spark(
    context: SparkContext, runner: _Runner, left: list[tuple[int, Unit]], task: Task
) -> None:
    from tfrkit._tools.spark_session import each_in_a_task, shared_progress

    progress = shared_progress(context, task)

    def run(numbered: tuple[int, Unit]) -> list[tuple[str, type[Warning]]]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            runner.run(*numbered, Task("", None))
        progress.add(Task("", None, numbered[1].weight))
        return [(str(each.message), each.category) for each in caught]

    told = (each for caught in each_in_a_task(context, run, left) for each in caught)
    for message, category in dict.fromkeys(told):
        warnings.warn(message, category, stacklevel=2)


def _name(job: Job, reader: Reader, units: list[Unit]) -> str:
    """The same only for a job that would write the same files."""
    files = stored_files(reader.inputs.files)
    options = replace(reader.options, storage_options=None, index_dir=None)
    # A pipe has no version, and a file of definitions may have changed.
    if options.proto is not None or any(file.version is None for file in files):
        return os.urandom(16).hex()
    digest = hashlib.sha256(repr((metadata.version("tfrkit"), job.settings, options)).encode())
    for file in files:
        shown = options.with_source and file.path  # As it was spelled, which goes into `_file`.
        digest.update(repr((file.location, shown, file.size, file.version)).encode())
    if reader.inputs.folders:
        from tfrkit._dataset.image_files import shared_classes

        # A class folder with no file in it moves the labels too.
        digest.update(repr(shared_classes(reader.inputs.files)).encode())
    for unit in units:
        pieces = [
            (
                each.part.shard.file.name,
                each.part.shard.start,
                each.part.number,
                each.count,
                each.kept,
            )
            for each in unit.pieces
        ]
        digest.update(repr((replace(unit, pieces=()), pieces)).encode())
    return digest.hexdigest()[:32]
