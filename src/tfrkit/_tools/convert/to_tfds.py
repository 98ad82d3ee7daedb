"""`--to tfds`: payloads are copied into shards, which become splits in one step."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tfrkit._errors import UsageError
from tfrkit._framing.shards import RecordFiles, SizeLimited
from tfrkit._storage.base import slashed
from tfrkit._storage.made import MadeFolder, dataset_name
from tfrkit._storage.tfds_folder import as_tfds_folder
from tfrkit._tfds_info.features import FEATURES_NAME
from tfrkit._tools.convert.folders import FolderTarget, Request
from tfrkit._tools.convert.inferring import covers
from tfrkit.tfds._destination import VERSION, Destination, FinishedShard
from tfrkit.tfds._features import folder_features
from tfrkit.tfds._inference import declare

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._tools.convert.work import Finished, UnitFiles

_SHARD_BYTES = 256 << 20


class TfdsTarget(FolderTarget):
    # Well under a shard, so that a unit is seldom one shard and a scrap.
    unit_bytes = 128 << 20

    def __init__(self, request: Request, reader: Reader) -> None:
        super().__init__(request, reader)
        if request.fps is not None:
            raise UsageError("--fps is for LeRobot: a TFDS folder has no frame rate.")
        name, version = _name_and_version(request, reader)
        self._destination = Destination(
            request.store, request.folder, name, version, request.splits, request.overwrite
        )
        self._declaration = request.declaration
        if others := self._destination.others():
            # A list may happen to have one length throughout a small split.
            theirs = declare(folder_features(others))
            is_inferred = not any(each.read(FEATURES_NAME) for each in reader.inputs.folders)
            if is_inferred and covers(theirs, self._declaration):
                self._declaration = theirs
            self._destination.check_features(self._declaration, others)
            self._declaration.tell_of_files_left_out(theirs, "the input", request.folder)

    def write(self, reader: Reader, files: UnitFiles) -> list[int]:
        shards = SizeLimited(files, RecordFiles(None), _SHARD_BYTES)
        for chunk in reader.chunks():
            shards.write(chunk)
        return shards.close()

    def commit(self, units: Sequence[Finished], files: UnitFiles) -> Sequence[str]:
        shards: dict[str, list[FinishedShard]] = {}
        for unit in units:
            for index, count in enumerate(unit.result):
                shard = FinishedShard(unit.files[str(index)].location, count)
                shards.setdefault(unit.split, []).append(shard)
        return self._destination.commit(self._declaration, shards)


def _name_and_version(request: Request, reader: Reader) -> tuple[str, str]:
    """Each from the first that has it: the flag, the splits beside ours, the input, the path."""
    store, folder = request.store, request.folder
    beside = as_tfds_folder(store, folder, store.list(folder))
    known = [beside.info] if beside and beside.info.splits.keys() - {*request.splits} else []
    known += [each.info for each in reader.inputs.folders if not isinstance(each, MadeFolder)]
    path = (folder if store.is_remote else slashed(os.path.abspath(folder))).rstrip("/")
    above, _, last = path.rpartition("/")
    # TFDS keeps a dataset in NAME/VERSION, and finds it only if the versions agree.
    versions = (last, *(info.version for info in known), "1.0.0")
    version = next(each for each in versions if re.fullmatch(VERSION, each))
    name = known[0].name if known else dataset_name(above if last == version else last)
    return name if request.name is None else request.name, version
