"""File and folder names made from data: harmless, and distinct on any file system."""

from __future__ import annotations

import os
import re
import unicodedata
from collections import Counter

_MOST_BYTES = 120
_WINDOWS_DEVICE = r"(?i)\A(con|prn|aux|nul|com\d|lpt\d)(?= *(\.|\Z))"


class Names:
    """The names given out within one folder."""

    def __init__(self, *reserved: str) -> None:
        self._taken = set(map(_folded, reserved))
        # Counting on from the last number keeps many names that are alike from taking long.
        self._repeats: Counter[str] = Counter()

    def claim(self, text: str, suffix: str = "") -> str:
        """A name that resembles `text`, with a number if it has been given out before."""
        stem = _harmless(text)
        name = stem + suffix
        key = _folded(name)
        while _folded(name) in self._taken:
            self._repeats[key] += 1
            name = f"{stem}~{self._repeats[key] + 1}{suffix}"
        self._taken.add(_folded(name))
        return name


def _harmless(text: str) -> str:
    """Never hidden, never a path, and never longer than file systems allow."""
    plain = re.sub(r"[^\w .+-]", _mark_or_blank, text[:_MOST_BYTES])
    short = plain.encode()[:_MOST_BYTES].decode(errors="ignore")
    if os.name == "nt":
        short = re.sub(_WINDOWS_DEVICE, r"\1_", short)
    return re.sub(r"\A[ .]|[ .]\Z", "_", short) or "_"


def _mark_or_blank(found: re.Match[str]) -> str:
    """Accents, and the vowels of Hindi or Thai, are marks and not letters."""
    return found[0] if unicodedata.category(found[0]).startswith("M") else "_"


def _folded(name: str) -> str:
    """macOS takes names that differ only in case or in composition for the same."""
    return unicodedata.normalize("NFD", name).casefold()
