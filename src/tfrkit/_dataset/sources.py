"""Where a reader's chunks come from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING

from tfrkit._framing.containers import CONTAINERS
from tfrkit._framing.parts import Framing, Item, Meter, Part
from tfrkit._framing.reading import read_part
from tfrkit._native import Chunk

if TYPE_CHECKING:
    from tfrkit._progress import Task

_FILES_AHEAD = 16


class ChunkSource(ABC):
    @abstractmethod
    def items(self, parts: Sequence[Part], meter: Meter) -> Generator[Item, None, None]:
        """Each part's origin, and then its chunks and faults."""

    def seek(self, parts: Sequence[Part], skip: int) -> tuple[Sequence[Part], int]:
        """As `locating.seek`."""
        return parts, skip

    def count(self, part: Part, task: Task) -> int | None:
        """As `Container.count`."""
        return None


class FileChunks(ChunkSource):
    """Records as they are stored."""

    def __init__(self, framing: Framing) -> None:
        self._framing = framing

    def items(self, parts: Sequence[Part], meter: Meter) -> Generator[Item, None, None]:
        told = 1
        for index, part in enumerate(parts):
            for item in read_part(part, self._framing, meter):
                yield item
                # Not before a chunk is consumed, since the caller may want only the first record.
                while isinstance(item, Chunk) and told < min(index + _FILES_AHEAD + 1, len(parts)):
                    if told > index and parts[told].offset == 0:
                        parts[told].shard.file.prefetch()
                    told += 1

    def seek(self, parts: Sequence[Part], skip: int) -> tuple[Sequence[Part], int]:
        from tfrkit._framing.locating import seek

        return seek(parts, skip, self._framing)

    def count(self, part: Part, task: Task) -> int | None:
        shard, framing = part.shard, self._framing
        if framing.skip_damage or shard.start or shard.stop is not None or part != Part(shard):
            return None
        containers = (
            each for name, each in CONTAINERS.items() if framing.container in (name, "auto")
        )
        count = next(filter(None, (each.count(part, task) for each in containers)), None)
        return count if shard.expected in (None, count) else None
