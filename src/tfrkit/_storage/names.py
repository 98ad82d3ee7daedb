"""What names mean: their order, companions, and shard sets."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tfrkit._errors import UsageError
from tfrkit._tfds_info import MAX_SHARDS

_SHARD = re.compile(r"(.*)-([0-9]+)-of-([0-9]+)(.*)", re.DOTALL)


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that takes numbers by value, so that part-2 comes before part-10."""
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def is_pattern(text: str) -> bool:
    return any(character in text for character in "*?[")


def is_hidden(name: str) -> bool:
    return name.startswith((".", "_"))


def is_companion(name: str) -> bool:
    return is_hidden(name) or name.endswith((".idx", ".json", ".md", ".txt"))


def sidecars(name: str) -> tuple[str, ...]:
    """The hidden files that describe the bytes of `name`: our indexes, and Hadoop's checksums."""
    return f".{name}.idx", f".{name}.steps.idx", f".{name}.crc"


@dataclass(frozen=True)
class ShardSet:
    """The names `STEM-00000-of-0000NSUFFIX`, for any N."""

    stem: str
    suffix: str = ""

    def name(self, index: int, count: int) -> str:
        total = f"{count:05}"
        return f"{self.stem}-{index:0{len(total)}}-of-{total}{self.suffix}"

    def __contains__(self, name: str) -> bool:
        match = _SHARD.fullmatch(name)
        return match is not None and (match[1], match[4]) == (self.stem, self.suffix)


def parse_shard_set(name: str) -> tuple[ShardSet, int] | None:
    """The set and count that `name@4` or `name@4.ext` stands for."""
    match = re.fullmatch(r"(.*)@([0-9]{1,30})(\.[^@]*)?", name, re.DOTALL)
    if not match:
        return None
    if not 1 <= int(match[2]) <= MAX_SHARDS:
        raise UsageError(f"{name}: a shard set has from 1 to {MAX_SHARDS:,} shards.")
    return ShardSet(match[1], match[3] or ""), int(match[2])


def absent_shards(names: Iterable[str]) -> Iterator[str]:
    """The names that would complete the shard sets among those of one folder."""
    sets: dict[tuple[str, int], list[re.Match[str]]] = {}
    for match in filter(None, map(_SHARD.fullmatch, names)):
        if int(match[2]) <= int(match[3]) <= MAX_SHARDS:
            sets.setdefault((match[1], int(match[3])), []).append(match)
    for members in sets.values():
        # Suffixes tell sets apart only where indexes repeat: some writers add a hash to each name.
        if len({int(member[2]) for member in members}) == len(members):
            yield from _gaps(members)
            continue
        for suffix in dict.fromkeys(member[4] for member in members):
            yield from _gaps([member for member in members if member[4] == suffix])


def _gaps(members: list[re.Match[str]]) -> Iterator[str]:
    stem, number, total, suffix = members[0].groups()
    present = {int(member[2]) for member in members}
    first = int(int(total) in present and 0 not in present)  # Some writers count from 1.
    for index in range(first, first + int(total)):
        if index not in present:
            yield f"{stem}-{index:0{len(number)}}-of-{total}{suffix}"
