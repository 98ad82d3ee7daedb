"""Walks folders and matches globs, passing over companions."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Hashable, Iterator
from itertools import islice

from tfrkit._errors import StorageError
from tfrkit._storage.base import File, Folder, Store, join, split_name
from tfrkit._storage.names import is_companion, is_hidden, is_pattern, natural_order, sidecars

Entries = dict[str, File | Folder]

# How far to look into a hidden folder, which may be as large as .git.
_HIDDEN_FILES_PROBED = 8
_PROBE_BYTES = 1024


def _is_passed_over(entry: File | Folder) -> bool:
    return is_companion(entry.name) if isinstance(entry, File) else is_hidden(entry.name)


def without_companions(store: Store, entries: Entries) -> list[File | Folder]:
    """The entries to read, in order. A companion that holds records gets a warning."""
    ordered = [entries[name] for name in sorted(entries, key=natural_order)]
    described = {sidecar for name in entries for sidecar in sidecars(name)}
    passed = [entry for entry in ordered if _is_passed_over(entry) and entry.name not in described]
    verdicts = store.map(lambda entry: _holds_records(store, entry), passed)
    for entry, verdict in zip(passed, verdicts, strict=True):
        if verdict:
            warnings.warn(
                f"{entry.path}: "
                "passed over because of its name, but it holds records. "
                "To read it, give its own path.",
                stacklevel=2,
            )
    return [entry for entry in ordered if not _is_passed_over(entry)]


def _holds_records(store: Store, entry: File | Folder) -> bool:
    try:
        if isinstance(entry, File):
            return starts_with_record(entry)
        inside = store.list(entry.path).values()
        files = (found for found in inside if isinstance(found, File))
        return any(map(starts_with_record, islice(files, _HIDDEN_FILES_PROBED)))
    except StorageError:
        return False


def starts_with_record(file: File) -> bool:
    if file.is_pipe or file.size == 0:
        return False
    import zlib

    from tfrkit._native import header_length

    start = file.read_range(0, _PROBE_BYTES)
    if header_length(start) is not None:
        return True
    try:
        inflated = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(start, _PROBE_BYTES)
    except zlib.error:
        return False
    return header_length(inflated) is not None


def glob(store: Store, pattern: str) -> list[File | Folder]:
    """What a pattern matches. `**` stands for any number of folders."""
    drive = re.escape(os.path.splitdrive(pattern)[0])
    root = match[0] if (match := re.match(rf"{drive}/+|[^/]+://[^/]*/", pattern)) else ""
    parts = [part for part in pattern.removeprefix(root).split("/") if part]
    found = {entry.path: entry for entry in _match(store, root, parts, frozenset())}
    folders = {join(entry.path, "") for entry in found.values() if isinstance(entry, Folder)}
    # A folder is read whole, so a match inside another match would be read twice.
    return [entry for entry in found.values() if folders.isdisjoint(_above(entry.path))]


def _above(location: str) -> Iterator[str]:
    while location := split_name(location.rstrip("/"))[0]:
        yield location


def _match(
    store: Store, folder: str, parts: list[str], within: frozenset[Hashable]
) -> Iterator[File | Folder]:
    from fnmatch import fnmatchcase

    part, *rest = parts
    if rest and not is_pattern(part):
        yield from _match(store, join(folder, part), rest, within)
        return
    entries = store.list(folder)
    if part == "**" and rest:
        if not within and (top := store.find(folder)):
            within = frozenset([top.identity])
        yield from _match(store, folder, rest, within)
        rest = parts
    elif part in entries and (not rest or isinstance(entries[part], Folder)):
        entries, part = {part: entries[part]}, "*"  # A name that exists is never a pattern.
    matches = {name: entry for name, entry in entries.items() if fnmatchcase(name, part)}
    if not rest:
        yield from without_companions(store, matches)
        return
    for name in sorted(matches, key=natural_order):
        entry = matches[name]
        if isinstance(entry, Folder) and not is_hidden(name) and entry.identity not in within:
            yield from _match(store, entry.path, rest, within | {entry.identity})


def files_below(store: Store, folder: str) -> Iterator[File]:
    """Hidden ones too. A link to a folder is not followed."""
    for entry in store.list(folder).values():
        if isinstance(entry, File):
            yield entry
        elif store.followed(entry.path) == entry.path:
            yield from files_below(store, entry.path)
