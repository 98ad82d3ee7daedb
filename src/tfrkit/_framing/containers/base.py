"""What a container answers: how to recognise, scan, count, locate and write its records."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from tfrkit._framing.inflater import Inflater
    from tfrkit._framing.origin import Origin
    from tfrkit._framing.parts import Framing, Item, Part
    from tfrkit._framing.window import Window
    from tfrkit._native import Chunk
    from tfrkit._progress import Task
    from tfrkit._storage.base import Sink
    from tfrkit._storage.inputs import Shard


class OpenPart(NamedTuple):
    """A part, and its uncompressed bytes."""

    part: Part
    framing: Framing
    origin: Origin
    window: Window
    inflater: Inflater | None


class Locator(Protocol):
    """Where one file's records are. It holds no file open, and can be pickled."""

    def __len__(self) -> int: ...

    def read(self, first: int, stop: int) -> Chunk: ...

    def part(self, shard: Shard, number: int) -> Part | None:
        """The file from the last place, at or before that record, at which a scan can start."""


class FileWriter(Protocol):
    """One file. It takes runs of records that can be measured and sliced, such as chunks."""

    def write(self, piece: Any, /) -> None: ...

    def close(self) -> None: ...


class Container(ABC):
    name: str
    # What messages call such a file.
    noun: str
    # Whether `--container` takes it.
    is_choice = True

    def is_certain(self, window: Window, shard: Shard) -> bool:
        """Asked before the signatures of foreign formats are tried. It consumes no bytes."""
        return False

    def is_likely(self, window: Window) -> bool:
        """Asked after them."""
        return False

    @abstractmethod
    def scan(self, opened: OpenPart) -> Iterator[Item]:
        """The origin, and then the chunks and faults in order."""

    def count(self, part: Part, task: Task) -> int | None:
        """A count that checks all that a scan would, but sooner. None if there is any doubt."""
        return None

    def locate(
        self, shard: Shard, origin: Origin, framing: Framing, walk: Task | None
    ) -> Locator | None:
        """None if only a scan can tell. With `walk`, it may pass over the file to find out."""
        return None

    def writer(self, sink: Sink, compression: str | None) -> FileWriter:
        raise NotImplementedError
