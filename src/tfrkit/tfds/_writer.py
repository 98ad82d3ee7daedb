"""`tfrkit.tfds.Writer`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from tfrkit._errors import DataError, UsageError
from tfrkit._framing.shards import RecordFiles, SizeLimited
from tfrkit._storage.base import join
from tfrkit._storage.files import locate
from tfrkit._storage.outputs import Output
from tfrkit._storage.sizes import parse_size
from tfrkit._storage.writing import OutputWriter
from tfrkit._tfds_info.declaration import Declaration
from tfrkit.tfds._destination import Destination, FinishedShard
from tfrkit.tfds._features import folder_features
from tfrkit.tfds._inference import declare
from tfrkit.tfds._item_encoder import ItemEncoder


class Writer(OutputWriter):
    """Writes one split of a TFDS or RLDS folder, which appears only after a clean close.

    Use it in a `with` block: an exception in the block leaves what was there before. An item that
    is refused changes nothing, so the caller may catch the error and go on.

    Args:
        folder: The one that holds, or will hold, dataset_info.json; a path or a URL.
        name: The dataset's name.
        version: The dataset's version.
        split: The split to write. The folder's other splits are left as they are.
        features: A nested dict of `TensorInfo`, `Image` and `ClassLabel`, with no time axis under
            `steps`. What it leaves out is taken from the other splits, or else the first item.
        max_shard_size: Starts a new shard before this size is passed.
        overwrite: Whether to replace this split if it exists.
        storage_options: Passed to the store's fsspec client.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        name: str,
        version: str = "1.0.0",
        split: str = "train",
        features: Mapping[str, Any] | None = None,
        max_shard_size: str | int = "256M",
        overwrite: bool = False,
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        limit = parse_size("max_shard_size", max_shard_size)
        store, path = locate(folder, storage_options)
        if not path:
            raise UsageError("the output's name is empty.")
        self._features = {} if features is None else features
        declare(self._features)  # A bad tree is refused before anything is made.
        self._destination = Destination(store, path, name, version, (split,), overwrite)
        self._others = self._destination.others()
        self._infers = bool(features) or not self._others
        if self._others:
            self._features = _over(folder_features(self._others), self._features)
        self._encoder: ItemEncoder | None = None
        self._offered = 0
        stem = join(os.fspath(folder), self._destination.shard_stem(split))
        self._split = _SplitOutput(
            stem, overwrite=overwrite, storage_options=storage_options, sharded=True
        )
        super().__init__(self._split)
        with self._aborting():
            self._shards = SizeLimited(self._split, RecordFiles(None), limit)

    def write(self, item: Mapping[str, Any]) -> None:
        """Adds an example or an episode. `steps` is a dict of arrays, or a list of dicts."""
        with self._own_lock():
            self._check_open()
            self._offered += 1
            try:
                encoder = self._encoder or ItemEncoder(self._declaration(item))
                record = encoder.encode(item)
            except DataError as error:
                cause = f"item {self._offered - 1:,}: {error.cause}"
                raise DataError(cause, self._destination.folder) from None
            self._encoder = encoder
            with self._aborting():
                self._shards.write(record)

    def _declaration(self, item: Any) -> Declaration:
        declaration = declare(self._features, item if self._infers else None)
        if self._others:
            self._destination.check_features(declaration, self._others)
        return declaration

    def _finish(self) -> None:
        declaration = self._encoder.declaration if self._encoder else self._declaration(None)
        if not declaration.leaves:
            raise UsageError(f"{self._destination.folder}: there are no items, and no features.")
        self._split.ended = self._destination, declaration, self._shards.close()


class _SplitOutput(Output):
    """Shards whose commit is that of a split. It needs `ended`, with the records in each."""

    ended: tuple[Destination, Declaration, list[int]]

    def _install(self) -> Sequence[str]:
        destination, declaration, counts = self.ended
        shards = list(map(FinishedShard, self._temporaries.values(), counts))
        return destination.commit(declaration, {destination.splits[0]: shards})


def _over(base: Any, given: Any) -> Any:
    """The given features, and those of `base` that they leave out."""
    if not isinstance(base, dict) or not isinstance(given, Mapping):
        return base if base and given == {} else given
    return base | {name: _over(base.get(name), inner) for name, inner in given.items()}
