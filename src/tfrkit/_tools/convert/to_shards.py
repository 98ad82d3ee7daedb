"""`OUT@N` as a long job."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from tfrkit._dataset.batches import file_layout
from tfrkit._dataset.decoding import Decoding
from tfrkit._dataset.options import Options
from tfrkit._errors import UsageError
from tfrkit._framing.shards import EvenShards, even_counts
from tfrkit._storage.base import Sink, split_name
from tfrkit._storage.commit import UNFINISHED
from tfrkit._tables.layout import StructLayout
from tfrkit._tools.convert.jobs import Job, Unit, run_job
from tfrkit._tools.convert.subset import Input, Unreported, check_some_selected
from tfrkit._tools.spans import spans

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._native import Selection
    from tfrkit._storage.outputs import Output
    from tfrkit._tools.convert.pieces import Piece
    from tfrkit._tools.convert.targets import Target
    from tfrkit._tools.convert.work import UnitFiles


def write_shards(source: Input, output: Output, target: Target, spark: object) -> int:
    """Commits the output, and gives its number of records."""
    if output.is_pipe:
        raise UsageError(f"{output.path}: executors cannot write to a pipe. Leave out --spark.")
    options, selection = source.reader.options, source.reader.decoding.selection
    source = replace(source, reader=source.reader.but(decoding=Unreported(options)))
    with ExitStack() as stack:
        units, _ = run_job(_ShardsJob(output, target), source, spark, stack)
        records = sum(unit.records for unit in units)
        if selection and records:
            unmatched = set(_unmatched(selection)).intersection(*(unit.result for unit in units))
            if target.layout is None:  # Or else the pass that found it has told of them.
                select, exclude = (
                    unmatched.intersection(each or ()) for each in (options.select, options.exclude)
                )
                Decoding(Options(select=sorted(select), exclude=sorted(exclude))).report_unmatched()
            check_some_selected(options.select, unmatched)
        if options.renames and records and target.layout is None:
            missed = (
                pair
                for pair in options.renames
                if all(_missed(pair[0]) in unit.result for unit in units)
            )
            Decoding(Options(renames=tuple(missed))).report_unmatched()
        files = (unit.files[str(at)] for unit in units for at in range(len(unit.files)))
        for index, file in enumerate(files):
            output.adopt(index, file.location)
        output.commit()
    return records


def _missed(old: str) -> str:
    """How a unit tells of a name to be changed that it did not meet."""
    return f"--rename {old}"


def _unmatched(selection: Selection | None) -> list[str]:
    return [*selection.unmatched(), *_unmatched(selection.excluded)] if selection else []


class _ShardsJob(Job):
    unit_bytes = 64 << 20

    def __init__(self, output: Output, target: Target) -> None:
        folder, name = split_name(output.path)
        self.store, self.path = output.store, output.path
        self.place = f"{folder}.{name[:50]}{UNFINISHED}"
        self._shards, self._replaced = output.shard_count or 1, output.replaced[:1]
        self._target: Target | None = target
        self._kind, self._writing = type(target), target.writing
        # That of a message's definition cannot be pickled, and takes no pass to find again.
        self._layout = None if isinstance(target.layout, StructLayout) else target.layout
        columns = target.layout and target.layout.schema.serialize().to_pybytes()
        self.settings = name, self._kind.__name__, self._writing, columns

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_target": None}

    def units(self, pieces: list[Piece]) -> list[Unit]:
        """Shards that start in one piece are one unit, so no piece is read more than twice."""
        counts = even_counts(sum(piece.records for piece in pieces), self._shards)
        units: list[Unit] = []
        first = 0
        for (span, skip), count in zip(
            spans([piece.records for piece in pieces], counts), counts, strict=True
        ):
            passed = sum(piece.weight for piece in pieces[first : span.start])
            if not units or (count and passed >= self.unit_bytes):
                first = span.start
                units.append(Unit((), 0, skip, shards=0))
            last = units[-1]
            units[-1] = Unit(
                pieces[first : span.stop], last.records + count, last.skip, shards=last.shards + 1
            )
        return units

    def write(self, unit: Unit, reader: Reader, files: UnitFiles) -> list[str]:
        if self._target is None:
            self._target = self._kind(
                self._writing, lambda: self._layout or file_layout(reader, None)
            )
        shards = EvenShards(_Shards(self, files, unit.shards), self._target.open, unit.records)
        for piece in self._target.pieces(reader):
            shards.write(piece)
        shards.close()
        decoding = reader.decoding
        return [*_unmatched(decoding.selection), *map(_missed, _unmatched(decoding.renamed))]

    def open(self, files: UnitFiles, index: int) -> Sink:
        """The file is never more widely readable than the old data."""
        sink = files.open(index)
        for old in self._replaced:
            self.store.inherit(files.locations[str(index)], old, writable=True)
        return sink


@dataclass
class _Shards:
    job: _ShardsJob
    files: UnitFiles
    shard_count: int | None

    def open(self, index: int = 0) -> Sink:
        return self.job.open(self.files, index)
