"""Tells what kind of input there is: stored records, tables, or a folder of another layout."""

from __future__ import annotations

import importlib
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from tfrkit._dataset.sources import ChunkSource, FileChunks
from tfrkit._errors import StorageError
from tfrkit._framing.file_formats import by_signature
from tfrkit._native import header_length
from tfrkit._storage.base import File, Folder
from tfrkit._storage.listing import Entries, files_below
from tfrkit._tables.formats import table_format

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._storage.base import Store
    from tfrkit._storage.made import MadeFolder

METADATA_NAMES = ("metadata.csv", "metadata.jsonl")
_FILES_PROBED, _PROBE_BYTES = 16, 2048
# By a folder that a layout always has, the module whose `open_folder(store, path)` knows it.
_LAYOUTS = {"meta": "tfrkit._lerobot.folder"}


def recognise_folder(
    store: Store, path: str, entries: Entries, is_whole: bool
) -> MadeFolder | None:
    """A `Recognise`. Images are a dataset only where there is no other, so they come last."""
    if is_whole:
        if not _are_images(store, path, entries):
            return None
        from tfrkit._dataset.image_folder import open_folder

        return open_folder(store, path)
    modules = (each for name, each in _LAYOUTS.items() if isinstance(entries.get(name), Folder))
    found = (importlib.import_module(module).open_folder(store, path) for module in modules)
    return next(filter(None, found), None)


def has_image_suffix(name: str) -> bool:
    return bool(re.search(r"\.(avif|bmp|gif|hei[cf]|jp2|jpe?g|png|tiff?|webp)$", name, re.I))


def _are_images(store: Store, path: str, entries: Entries) -> bool:
    """Whether a sample of the files is mostly images. A store is asked only on a hint."""
    files = [each for each in entries.values() if isinstance(each, File)]
    others = [file for file in files if file.name not in METADATA_NAMES]
    has_table = len(others) < len(files)
    if not others:  # Names that start with an underscore were taken for hidden ones.
        below = files_below(store, path)
        others = [each for each in below if has_image_suffix(each.name) and each.name[0] != "."]
    if store.is_remote and not any(has_image_suffix(file.name) for file in others):
        return False
    sample, images = others[:: len(others) // _FILES_PROBED + 1], 0
    for file in sample:
        with suppress(StorageError):  # A pass raises it in its turn.
            head = file.read_range(0, _PROBE_BYTES)
            if header_length(head) is not None:
                return False
            images += bool((blob := by_signature(head)) and blob.kind == "image")
    return images > 0 and (2 * images >= len(sample) or has_table)


def choose_source(reader: Reader) -> ChunkSource:
    options = reader.options
    if reader.inputs.folders:
        from tfrkit._dataset.made import MadeChunks, is_made

        if any(map(is_made, reader.parts)):
            from tfrkit._dataset.image_files import shared_classes

            shared_classes(reader.inputs.files)
            return MadeChunks(options.framing)
    first = next((part.shard for part in reader.parts if part.shard.file.size != 0), None)
    if first and first.split is None and options.container == "auto":
        with suppress(StorageError):  # A pass raises it in its turn.
            if name := table_format(first.file):
                from tfrkit._dataset.tables import TableChunks

                reader.make_replayable()
                return TableChunks([part.shard for part in reader.parts], name, options)
    return FileChunks(options.framing)
