"""Tells what kind of input there is: stored records, tables, or a folder of another layout."""

from __future__ import annotations

import importlib
from contextlib import suppress
from typing import TYPE_CHECKING

from tfrkit._dataset.sources import ChunkSource, FileChunks
from tfrkit._errors import StorageError
from tfrkit._storage.base import Folder
from tfrkit._tables.formats import table_format

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._storage.base import Store
    from tfrkit._storage.listing import Entries
    from tfrkit._storage.made import MadeFolder

# By a folder that a layout always has, the module whose `open_folder(store, path)` knows it.
_LAYOUTS: dict[str, str] = {}


def recognise_folder(store: Store, path: str, entries: Entries) -> MadeFolder | None:
    modules = (each for name, each in _LAYOUTS.items() if isinstance(entries.get(name), Folder))
    found = (importlib.import_module(module).open_folder(store, path) for module in modules)
    return next(filter(None, found), None)


def choose_source(reader: Reader) -> ChunkSource:
    options = reader.options
    if reader.inputs.folders:
        from tfrkit._dataset.made import MadeChunks, is_made

        if any(map(is_made, reader.parts)):
            return MadeChunks(options.framing)
    first = next((part.shard for part in reader.parts if part.shard.file.size != 0), None)
    if first and first.split is None and options.container == "auto":
        with suppress(StorageError):  # A pass raises it in its turn.
            if name := table_format(first.file):
                from tfrkit._dataset.tables import TableChunks

                reader.make_replayable()
                return TableChunks([part.shard for part in reader.parts], name, options)
    return FileChunks(options.framing)
