"""Says which container and codec each file has."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from tfrkit._errors import counted

if TYPE_CHECKING:
    from tfrkit._framing.stored_as import StoredAs

_MOST_NAMED = 5


def layout_lines(files: Iterable[StoredAs]) -> Iterator[str]:
    """A line for each kind of file, unless all are plain. Of several kinds, files are named."""
    kinds: dict[str, list[str]] = {}
    for file in files:
        kind = f"{file.container}, {file.compression or 'uncompressed'}"
        kinds.setdefault(kind, []).append(file.path)
    if list(kinds) == ["tfrecord, uncompressed"]:
        return
    for kind, paths in kinds.items():
        more = ", ... (all in --json)" if len(paths) > _MOST_NAMED else ""
        names = f" ({', '.join(paths[:_MOST_NAMED])}{more})" if len(kinds) > 1 else ""
        yield f"{counted(len(paths), 'file')}: {kind}{names}."
