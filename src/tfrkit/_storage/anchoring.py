"""Relative paths that keep their meaning when the process changes its directory."""

from __future__ import annotations

import os
from dataclasses import dataclass

from tfrkit._storage.base import slashed


def working_directory() -> str:
    """Empty if it has been removed, when absolute paths must still work."""
    try:
        return os.getcwd()
    except OSError:
        return ""


@dataclass(frozen=True)
class _Anchored:
    given: str
    directory: str

    def __fspath__(self) -> str:
        has_moved = working_directory() != self.directory
        return os.path.join(self.directory, self.given) if has_moved else self.given

    __str__ = __fspath__


def anchored(path: str | os.PathLike[str]) -> str | os.PathLike[str]:
    """For a path that is opened later. It reads as it was given until the directory changes."""
    if isinstance(path, _Anchored):
        return path
    given = slashed(path)
    is_fixed = given in ("", "-") or os.path.isabs(given) or given[:2] == "~/" or ":/" in given
    return path if is_fixed else _Anchored(given, working_directory())
