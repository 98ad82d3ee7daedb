"""What to read of a file, how, and what comes of it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tfrkit._errors import Fault
from tfrkit._framing.frame import LARGE_RECORD_BYTES
from tfrkit._framing.origin import Origin
from tfrkit._native import Chunk
from tfrkit._progress import Task

if TYPE_CHECKING:
    from tfrkit._framing.codecs.gzip_entry import GzipEntry
    from tfrkit._storage.base import StorageOptions
    from tfrkit._storage.inputs import Shard

Item = Origin | Chunk | Fault


@dataclass(frozen=True)
class Part:
    """A shard, or its records between two places that a `Locator` knows."""

    shard: Shard
    offset: int = 0
    end: int | None = None
    # The number, within the file, of the first record.
    number: int = 0
    # In a compressed file, where inflating starts. `offset` then counts inflated bytes.
    entry: GzipEntry | None = None

    @property
    def stored_offset(self) -> int:
        return self.entry.stored_offset if self.entry else self.offset

    @property
    def stored_bytes(self) -> int | None:
        end = self.shard.file.size if self.end is None else self.end
        return None if end is None else end - self.stored_offset


@dataclass(frozen=True)
class Framing:
    container: str = "auto"
    check_crc: bool = True
    skip_damage: bool = False
    index_dir: str | os.PathLike[str] | None = None
    storage_options: StorageOptions = None


@dataclass
class Meter:
    """Bytes read so far: as stored, in `task`, and uncompressed in the parts that have ended."""

    task: Task = field(default_factory=lambda: Task("", None))
    uncompressed: int = 0


def listed_count(shard: Shard) -> int | None:
    """The records that a TFDS split takes from the shard, going by dataset_info.json."""
    stop = shard.expected if shard.stop is None else shard.stop
    return None if stop is None else stop - shard.start


def has_large_records(item: Item) -> bool:
    """Whether reading on while it is decoded would take too much memory."""
    return isinstance(item, Chunk) and item.nbytes > LARGE_RECORD_BYTES * len(item)
