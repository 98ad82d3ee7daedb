"""The files that hold the names of a label's classes, one on each line."""

from __future__ import annotations

from collections.abc import Iterable

from tfrkit._errors import DataError, counted


def parse_labels(data: bytes, count: int | None, path: str) -> list[str]:
    """`count` is the number of classes that features.json declares, if it does."""
    try:
        lines = [line.decode("utf-8-sig") for line in data.splitlines()]
    except UnicodeDecodeError as error:
        raise DataError(f"not UTF-8 text ({error})", path) from error
    names = [line.strip() for line in lines if line.strip()]
    if count not in (None, len(names)):
        held = counted(len(names), "name")
        raise DataError(f"holds {held}, but features.json declares {count:,}", path)
    return names


def format_labels(names: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()


def is_class_name(name: object) -> bool:
    """Whether it would be read back as it is."""
    if not isinstance(name, str):
        return False
    stored = name.encode(errors="replace").decode("utf-8-sig")
    return stored.strip().splitlines() == [name]
