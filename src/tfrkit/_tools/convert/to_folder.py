"""Converts to a format that is a folder, as a long job."""

from __future__ import annotations

import importlib
import os
import warnings
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from dataclasses import astuple, replace
from typing import TYPE_CHECKING, Any

from tfrkit._dataset.decoding import Decoding
from tfrkit._dataset.image_files import ImageFiles
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader, open_reader
from tfrkit._dataset.renaming import renamed_chunk
from tfrkit._dataset.sources import ChunkSource
from tfrkit._errors import DataError, LossWarning, UsageError
from tfrkit._framing.origin import error_at
from tfrkit._native import BadRecord, Chunk, Decoder, Selection
from tfrkit._storage.base import File, join, split_name
from tfrkit._storage.commit import UNFINISHED, check_replaceable
from tfrkit._storage.files import locate
from tfrkit._storage.inputs import NoSplitsError, Paths, listed
from tfrkit._storage.listing import files_below
from tfrkit._storage.made import stored_files
from tfrkit._storage.names import parse_shard_set
from tfrkit._tools.convert.declaring import Fitting, declare_input
from tfrkit._tools.convert.folders import FOLDER_TARGETS, FolderTarget, Request
from tfrkit._tools.convert.jobs import Job, Unit, run_job
from tfrkit._tools.convert.subset import Input
from tfrkit._tools.convert.targets import standing_alone

if TYPE_CHECKING:
    from tfrkit._framing.parts import Item, Meter, Part
    from tfrkit._tools.convert.pieces import Piece
    from tfrkit._tools.convert.work import UnitFiles

_DEFAULT_SPLIT = "train"


def open_splits(paths: Paths, options: Options) -> Reader:
    """Every split, unless one is asked for. For input that has none, `split` names the new one."""
    paths = listed(paths)
    try:
        inputs = open_reader(paths, options, every_split=True).inputs
    except NoSplitsError:
        inputs = open_reader(paths, replace(options, split=None)).inputs
        renamed = (replace(each, split=each.split and options.split) for each in inputs.shards)
        inputs = replace(inputs, shards=tuple(renamed))
    shards = (
        replace(shard, file=shard.file.for_tfds()) if isinstance(shard.file, ImageFiles) else shard
        for shard in inputs.shards
    )
    return Reader(replace(inputs, shards=tuple(shards)), options)


def write_folder(
    source: Input,
    out: str | os.PathLike[str],
    to: str,
    *,
    name: str | None,
    fps: float | None,
    overwrite: bool,
    spark: object,
) -> tuple[int, Sequence[str]]:
    """The number of records, and the paths."""
    reader, options = source.reader, source.reader.options
    store, folder = locate(out, options.storage_options)
    if folder in ("", "-") or store.read_only or isinstance(store.find(folder), File):
        raise UsageError(f"--to {to} writes a folder, and {folder!r} cannot be one.")
    if parse_shard_set(split_name(folder)[1]):
        raise UsageError(f"{folder}: --to {to} cuts its own shards, so leave out the @N.")
    check_replaceable(files_below(store, folder), stored_files(reader.inputs.files), overwrite=True)
    unnamed = _DEFAULT_SPLIT if reader.inputs.folders else options.split or _DEFAULT_SPLIT
    splits = tuple(dict.fromkeys(part.shard.split or unnamed for part in reader.parts))
    declaration, fitting = declare_input(source.surveyed)
    request = Request(store, folder, to, name, fps, overwrite, splits, declaration)

    kept = _fitted(source.kept, fitting)
    module, class_name = FOLDER_TARGETS[to]
    target = getattr(importlib.import_module(module), class_name)(request, kept)
    with ExitStack() as stack:
        units, work = run_job(_FolderJob(target, fitting, unnamed), source, spark, stack)
        if not units:
            raise DataError("there are no records to write, and a dataset needs one", folder)
        for split in sorted({*splits} - {unit.split for unit in units}):
            message = f"the split {split!r} is left out, as none of its records is kept."
            warnings.warn(message, LossWarning, stacklevel=2)
        with work.new_files() as files:
            return sum(unit.records for unit in units), target.commit(units, files)


class _FolderJob(Job):
    def __init__(self, target: FolderTarget, fitting: Fitting, unnamed: str) -> None:
        request = target.request
        self.store, self.path, self.unit_bytes = request.store, request.folder, target.unit_bytes
        # Other jobs may be adding other splits.
        self.place = join(request.folder, f".{'+'.join(request.splits)[:50]}{UNFINISHED}")
        self.settings = request.to, request.name, request.fps, request.declaration.files(), fitting
        self._target, self._fitting, self._unnamed = target, fitting, unnamed

    def units(self, pieces: list[Piece]) -> list[Unit]:
        runs: list[tuple[str, list[Piece]]] = []
        room = 0
        for piece in pieces:
            split = piece.part.shard.split or self._unnamed
            if not runs or runs[-1][0] != split or piece.weight > room:
                runs.append((split, []))
                room = self.unit_bytes
            runs[-1][1].append(piece)
            room -= piece.weight
        return [Unit(run, sum(piece.records for piece in run), split=split) for split, run in runs]

    def write(self, unit: Unit, reader: Reader, files: UnitFiles) -> Any:
        return self._target.write(_fitted(reader, self._fitting), files)


def _fitted(reader: Reader, fitting: Fitting) -> Reader:
    """Its records are Examples that fit the declaration."""
    options = replace(reader.options.as_stored, record="example", proto=None)
    source = _Projected(reader.source, fitting)
    return reader.but(source=source, options=options, decoding=Decoding(options))


class _Projected(ChunkSource):
    def __init__(self, whole: ChunkSource, fitting: Fitting) -> None:
        self._whole, self._fitting = whole, fitting

    def items(self, parts: Sequence[Part], meter: Meter) -> Generator[Item, None, None]:
        keys, dropped, names = astuple(self._fitting)
        selection = None if keys is None else Selection(keys, Selection(dropped))
        decoder = Decoder(sequence=False, strict=False, selection=selection)
        for item in self._whole.items(parts, meter):
            if isinstance(item, Chunk):
                item = standing_alone(item)
                try:
                    if names:
                        item = renamed_chunk(decoder, item, names)
                    elif selection:
                        item = decoder.project(item)
                except BadRecord as bad:
                    raise error_at(item, *bad.args) from None
            yield item
