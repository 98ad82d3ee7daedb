"""A folder of images as a dataset: class folders, or a table that lists the files."""

from __future__ import annotations

import posixpath
import warnings
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tfrkit._dataset.choosing import METADATA_NAMES, has_image_suffix
from tfrkit._dataset.image_files import FILE_NAME, ImageFiles, ListedImage
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader
from tfrkit._errors import DataError
from tfrkit._storage.base import File, Folder, Store, join
from tfrkit._storage.commit import UNFINISHED
from tfrkit._storage.inputs import Inputs, Shard, abridged
from tfrkit._storage.made import MadeFolder
from tfrkit._storage.names import is_companion

if TYPE_CHECKING:
    from tfrkit._native import Chunk

_SPLITS = {"train", "training", "val", "valid", "validation", "dev", "eval", "test", "testing"}
_LITTER = ("thumbs.db", "desktop.ini")
# A task is sent the whole of each run that it reads from.
_RUN_IMAGES = 10_000

# A folder's files and folders, by name and in name order.
_Tree = dict[str, "File | _Tree"]


def open_folder(store: Store, path: str) -> MadeFolder:
    top = _tree(store, path, frozenset())
    folders = _folders(top)
    is_data = any(name in METADATA_NAMES or has_image_suffix(name) for name in top)
    has_splits = bool(folders) and not is_data and all(name.lower() in _SPLITS for name in folders)
    if not has_splits:
        roots, passed = {"train": ("", top)}, []
    else:
        roots = {name: (f"{name}/", tree) for name, tree in folders.items()}
        passed = [name for name in top if name not in folders]
    # Splits share their classes, though one may lack some.
    classes = sorted({name for _, tree in roots.values() for name in _folders(tree)})
    splits = {}
    for split, (prefix, tree) in roots.items():
        if table := _metadata(tree):
            images = _listed(table, tree, prefix, passed)
            splits[split] = _runs(store, table.path, images, (), [table])
        else:
            splits[split] = [
                run
                for folder, images in _by_class(tree, prefix, classes, passed)
                for run in _runs(store, join(path, prefix + folder), images, classes, [])
            ]
    if passed:
        message = f"{path}: passed over, as not among the dataset's images: {abridged(passed)}."
        warnings.warn(message, stacklevel=2)
    return replace(MadeFolder.of(store, path, None, splits), has_splits=has_splits)


def _tree(store: Store, path: str, within: frozenset[Hashable]) -> _Tree:
    """Cameras start names with an underscore, so that alone does not hide a file."""
    tree: _Tree = {}
    for name, entry in sorted(store.list(path).items()):
        if name.startswith(".") or name.lower() in _LITTER:
            continue
        if isinstance(entry, Folder):
            is_loop = entry.identity in within
            inner = {} if is_loop else _tree(store, entry.path, within | {entry.identity})
            # An empty one is a class too, unless a conversion is being written into it.
            if inner or not (is_loop or name.startswith("_") or _is_output(store, entry)):
                tree[name] = inner
        elif not entry.is_pipe and (has_image_suffix(name) or not name.startswith("_")):
            tree[name] = entry
    return tree


def _is_output(store: Store, folder: Folder) -> bool:
    return any(name.endswith(UNFINISHED) for name in store.list(folder.path))


def _folders(tree: _Tree) -> dict[str, _Tree]:
    return {name: entry for name, entry in tree.items() if isinstance(entry, dict)}


def _files(tree: _Tree, prefix: str) -> Iterator[tuple[str, File]]:
    for name, entry in tree.items():
        if isinstance(entry, File):
            yield prefix + name, entry
        else:
            yield from _files(entry, f"{prefix}{name}/")


def _by_class(
    tree: _Tree, prefix: str, classes: list[str], passed: list[str]
) -> Iterator[tuple[str, list[ListedImage]]]:
    """Images beside the class folders have no class. Other files there are not data."""
    folders, loose = _folders(tree), []
    for name, file in tree.items():
        if isinstance(file, File):
            if is_companion(name.lstrip("_")) or (folders and not has_image_suffix(name)):
                passed.append(prefix + name)
            else:
                loose.append(ListedImage(prefix + name, file))
    yield "", loose
    for label, name in enumerate(classes):
        files = _files(folders.get(name, {}), f"{prefix}{name}/")
        yield name, [ListedImage(relative, file, label) for relative, file in files]


def _metadata(tree: _Tree) -> File | None:
    tables = [file for name in METADATA_NAMES if isinstance(file := tree.get(name), File)]
    if len(tables) > 1:
        raise DataError(f"{tables[1].name} lists the images too: keep only one", tables[0].path)
    return tables[0] if tables else None


def _listed(table: File, tree: _Tree, prefix: str, passed: list[str]) -> list[ListedImage]:
    files, images = dict(_files(tree, "")), []
    reader = Reader(Inputs((Shard(table),), (), None), Options(record="example"))

    def rows(kind: Any, chunk: Chunk) -> list[tuple[Any, bytes]]:
        names = (row.get(FILE_NAME) for row in kind.rows(chunk))
        return list(zip(names, chunk.payloads(), strict=True))

    unlisted = files.keys() - {table.name}
    for number, (names, payload) in enumerate(row for run in reader.decode(rows) for row in run):
        if names is None or len(names) != 1:
            cause = f"it does not name one image in a column called exactly {FILE_NAME!r}"
            raise DataError(cause, table.path, number)
        name = names[0].decode(errors="replace") if isinstance(names[0], bytes) else str(names[0])
        if name not in files:
            name = posixpath.normpath(name.replace("\\", "/"))
        unlisted.discard(name)
        images.append(ListedImage(prefix + name, files.get(name), None, payload))
    passed += sorted(prefix + name for name in unlisted)
    return images


def _runs(
    store: Store, path: str, images: list[ListedImage], classes: Sequence[str], tables: list[File]
) -> list[ImageFiles]:
    return [
        ImageFiles(
            f"{path}[{first}:]" if first else path,
            images[first : first + _RUN_IMAGES],
            classes,
            () if first else tables,
            is_remote=store.is_remote,
        )
        for first in range(0, len(images), _RUN_IMAGES)
    ]
