"""Gives finished files their names, so that a part is never taken for the whole."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress

from tfrkit._errors import StorageError, UsageError
from tfrkit._storage.base import File, Folder, Store, split_name
from tfrkit._storage.names import sidecars

# Ends the name of the hidden folder in which a long job keeps its finished parts.
UNFINISHED = ".unfinished"


def temporary_name(location: str) -> str:
    """A new hidden name in the same folder, which readers pass over."""
    folder, name = split_name(location)
    return f"{folder}.{name[:50]}.{os.urandom(6).hex()}.tmp"


def check_replaceable(
    old: Iterable[File | Folder], inputs: Sequence[File], *, overwrite: bool
) -> None:
    old = list(old)
    read = {file.identity: file for file in inputs}
    for entry in old:
        if isinstance(entry, Folder):
            raise UsageError(f"{entry.path} is a folder: give a file's name.")
        if file := read.get(entry.identity):
            same = "" if file.path == entry.path else f" ({file.path})"
            raise UsageError(f"{entry.path} is also an input{same}: choose another output.")
    if old and not overwrite:
        raise exists_error(old[0].path)


def exists_error(path: str) -> UsageError:
    return UsageError(f"{path} already exists. Use --force (overwrite=True) to replace it.")


def missing_folders(store: Store, folder: str) -> list[str]:
    """The folder and those above it that do not exist yet, innermost first."""
    missing = []
    while store.has_folders and folder and store.find(folder) is None:
        missing.append(folder)
        folder = split_name(folder.rstrip("/"))[0]
    return missing


def remove_sidecars(store: Store, folder: str, names: Iterable[str]) -> None:
    """An index of the old bytes must not outlive them."""
    stale = [sidecar for name in names for sidecar in sidecars(name)]
    found = filter(None, store.files_named(folder, stale))
    store.map(store.remove, [file.location for file in found])


def install(
    store: Store,
    finished: Mapping[str, str],
    old: Sequence[str],
    *,
    last: Callable[[], None] | None = None,
) -> None:
    """Renames each finished file to its target, in place of the `old` files.

    A target keeps its permissions, and one that is a link stays a link, to the new bytes. `last`
    runs once the new files have their names, and its failure too puts the old ones back.
    """
    places = _places(store, finished.values())
    store.sync(finished)
    for temporary, target in finished.items():
        store.inherit(temporary, target)
    for target, place in places.items():
        if place != target:
            folder, name = split_name(place)
            remove_sidecars(store, folder, [name])
    moves = {temporary: places[target] for temporary, target in finished.items()}
    # A link that leads nowhere has no old file to hide.
    dangling = {
        target for target, place in places.items() if place != target and not store.find(place)
    }
    _swap(
        store, moves, [places.get(target, target) for target in old if target not in dangling], last
    )


def _places(store: Store, targets: Iterable[str]) -> dict[str, str]:
    places = {target: store.followed(target) for target in targets}
    if any(place != target for target, place in places.items()):
        first: dict[str, str] = {}
        for target, place in places.items():
            folder, name = split_name(place)
            above = store.find(folder)
            if (other := first.setdefault(f"{above and above.identity}/{name}", target)) != target:
                raise UsageError(f"{other} and {target} are one file, by a link: remove the link.")
    return places


def _folders(locations: Iterable[str]) -> set[str]:
    return {split_name(location)[0] for location in locations}


def _swap(
    store: Store, finished: Mapping[str, str], old: Sequence[str], last: Callable[[], None] | None
) -> None:
    """A failure puts the old files back.

    Every old file is hidden before the first new one appears, so a kill leaves a set with gaps
    and never a mixture.
    """
    if not last and len(finished) == 1 and len(old) <= 1 and set(old) <= set(finished.values()):
        store.rename(*next(iter(finished.items())))
        store.sync(_folders(finished.values()))
        return
    hidden = {location: temporary_name(location) for location in old}
    moved: list[tuple[str, str]] = []

    def move(names: tuple[str, str]) -> None:
        moved.append(names)
        store.rename(*names)

    try:
        store.map(move, hidden.items())
        store.sync(_folders(hidden))
        store.map(move, finished.items())
        store.sync(_folders(finished.values()))
        if last:
            last()
    except BaseException:
        _undo(store, moved, finished)
        raise
    store.map(store.remove, hidden.values())


def _undo(store: Store, moved: Sequence[tuple[str, str]], finished: Mapping[str, str]) -> None:
    """Stops at a failure: an old shard must not come back beside a new one that would not go."""
    with suppress(StorageError):
        store.map(store.remove, [target for source, target in moved if source in finished])
        for source, target in moved:
            if source not in finished and store.find(target):
                store.rename(target, source)
