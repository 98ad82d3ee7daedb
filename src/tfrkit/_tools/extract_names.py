"""File and folder names made from data: harmless, and distinct on any file system."""

from __future__ import annotations

import re
import unicodedata

_MOST_BYTES = 120


class Names:
    """The names given out within one folder."""

    def __init__(self, *reserved: str) -> None:
        self._taken = set(map(_folded, reserved))

    def claim(self, text: str, suffix: str = "") -> str:
        """A name that resembles `text`, with a number if it has been given out before."""
        stem = _harmless(text)
        name, number = stem + suffix, 1
        while _folded(name) in self._taken:
            number += 1
            name = f"{stem}~{number}{suffix}"
        self._taken.add(_folded(name))
        return name


def _harmless(text: str) -> str:
    """Never hidden, never a path, and never longer than file systems allow."""
    plain = re.sub(r"[^\w .+-]|\A[ .]|[ .]\Z", "_", text)
    return plain.encode()[:_MOST_BYTES].decode(errors="ignore") or "_"


def _folded(name: str) -> str:
    """macOS takes names that differ only in case or in composition for the same."""
    return unicodedata.normalize("NFD", name).casefold()
