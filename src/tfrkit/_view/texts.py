"""Values as text. Numbers go to the page this way, since its own would lose digits and NaN."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from tfrkit._content.description import judge, size_text
from tfrkit._records.base import Row
from tfrkit._tools.contents import walk
from tfrkit._view.record import OpenedRecord

_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_BRIEF_REPEATS = 3
_HEX_BYTES = 16
# Characters that are shown before a match.
_LEAD = 40


class Room(NamedTuple):
    values: int
    characters: int


IN_LIST, IN_STEP = Room(8, 400), Room(64, 2000)


def number_text(number: Any) -> str:
    """The shortest text that reads back as the same value of the number's own type."""
    text = str(number)
    return _NOT_FINITE.get(text, text)


def rough_text(number: float | None) -> str | None:
    """For a statistic: an integer whole, and a float to six digits."""
    if number is None:
        return None
    return f"{number:.6g}" if isinstance(number, float) and math.isfinite(number) else str(number)


def blob_text(data: bytes, beside: Row, name: str) -> str | None:
    """What the bytes hold, unless they are text."""
    if (content := judge(data, beside, name)).text is not None:
        return None
    start = data[:_HEX_BYTES].hex(" ") + (" …" if len(data) > _HEX_BYTES else "")
    return content.description() or f"{size_text(len(data))}: {start}"


def scalar_text(record: OpenedRecord, name: str, value: Any) -> str:
    if isinstance(value, bytes):
        return blob_text(value, record.contents.features, name) or value.decode()
    if value is None:
        return "no kind"
    classes: Mapping[Any, str] = record.annotations.classes.get(name, {})
    return value if isinstance(value, str) else classes.get(value) or number_text(value)


def scalars(value: Any) -> Iterator[Any]:
    for _, found, _ in walk(value):
        yield from found.flat if isinstance(found, np.ndarray) else [found]


def labels_of(record: OpenedRecord, name: str) -> list[str]:
    values = record.contents.features.get(name)
    return [] if values is None else [scalar_text(record, name, each) for each in scalars(values)]


def brief(
    record: OpenedRecord, name: str, value: Any, sought: str = "", room: Room = IN_LIST
) -> dict[str, Any]:
    """The first few values and how many there are. It starts near the `sought` text, if any."""
    pattern = re.compile(re.escape(sought), re.IGNORECASE)
    skipped = 0
    if sought and isinstance(next(scalars(value), None), str | bytes):
        texts = (scalar_text(record, name, each) for each in scalars(value))
        skipped = next((at for at, text in enumerate(texts) if pattern.search(text)), 0)
    first = list(islice(scalars(value), skipped, skipped + room.values))
    count = sum(getattr(found, "size", 1) for _, found, _ in walk(value))
    shown = [scalar_text(record, name, each) for each in first]
    shown = [text or '""' for text in shown] if count > 1 else shown
    text = ", ".join(shown) + (", …" if count > skipped + len(first) else "")
    style = _style(record, name, first[:1])
    if style != "number" and len(shown) > _BRIEF_REPEATS and len(set(shown)) == 1:
        text = f"{shown[0]}, …"
    start = max(0, found.start() - _LEAD) if (found := pattern.search(text)) else 0
    end = start + room.characters
    text = ("…" if start or skipped else "") + text[start:end] + ("…" if len(text) > end else "")
    return {"text": text, "count": count, "style": style}


def _style(record: OpenedRecord, name: str, first: list[Any]) -> str:
    if not first or first[0] is None:
        return "none"
    if isinstance(first[0], bytes):
        return "blob" if blob_text(first[0], record.contents.features, name) else "text"
    return "text" if isinstance(first[0], str) or name in record.annotations.classes else "number"
