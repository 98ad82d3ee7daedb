"""Places records in the files of an `Output`. Call `close` before that is committed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from tfrkit._errors import DataError, UsageError, counted
from tfrkit._framing.containers import CONTAINERS
from tfrkit._framing.frame import FRAMING_BYTES
from tfrkit._framing.output_names import choose_compression, choose_format

if TYPE_CHECKING:
    from tfrkit._framing.containers.base import FileWriter
    from tfrkit._native import Chunk
    from tfrkit._storage.base import Sink

StartFile = Callable[["Sink"], "FileWriter"]


class ShardFiles(Protocol):
    """Such as an `Output`."""

    @property
    def shard_count(self) -> int | None: ...

    def open(self, index: int, /) -> Sink: ...


@dataclass(frozen=True)
class RecordFiles:
    """Starts files that hold payloads as they are."""

    compression: str | None
    container: str = "tfrecord"
    # Whether too many are open at once for each to have a compressor.
    are_many: bool = False

    def __post_init__(self) -> None:
        if self.compression and self.container != "tfrecord":
            noun = CONTAINERS[self.container].noun
            raise UsageError(f"{noun} cannot be written with {self.compression} compression.")

    @classmethod
    def named(cls, path: str, compression: str | None, to: str | None = None) -> RecordFiles:
        return cls(choose_compression(compression, path), choose_format(to, path))

    def __call__(self, sink: Sink) -> FileWriter:
        if self.are_many and self.compression:
            from tfrkit._framing.sink import RecordSink

            return RecordSink(sink, self.compression, is_one_of_many=True)
        return CONTAINERS[self.container].writer(sink, self.compression)


def even_counts(total: int, shards: int) -> list[int]:
    """Counts that add up to `total` and differ by at most one, the larger first."""
    each, larger = divmod(total, shards)
    return [each + (index < larger) for index in range(shards)]


def write_evenly(
    pieces: Iterable[Any], output: ShardFiles, start_file: StartFile, count: Callable[[], int]
) -> list[int]:
    """Fills even shards in order, and returns their counts. One file needs no `count`."""
    is_one = (output.shard_count or 1) == 1
    shards = RoundRobin(output, start_file) if is_one else EvenShards(output, start_file, count())
    for piece in pieces:
        shards.write(piece)
        del piece  # Or it would be held while the next is made.
    return shards.close()


class RoundRobin:
    """Record i goes to shard i mod N. An output that is one file gets them all."""

    def __init__(self, output: ShardFiles, start_file: StartFile) -> None:
        self._files = [start_file(output.open(at)) for at in range(output.shard_count or 1)]
        self._written = 0

    def write(self, chunk: Chunk) -> None:
        count = len(self._files)
        if count == 1:
            self._files[0].write(chunk)
        else:
            import numpy as np

            for first in range(min(count, len(chunk))):
                dealt = chunk.take(np.arange(first, len(chunk), count, dtype=np.int64))
                self._files[(self._written + first) % count].write(dealt)
        self._written += len(chunk)

    def close(self) -> list[int]:
        for file in self._files:
            file.close()
        return even_counts(self._written, len(self._files))


class _OneAfterAnother(ABC):
    def __init__(self, output: ShardFiles, start_file: StartFile) -> None:
        self._output, self._start_file = output, start_file
        self._counts = [0]
        self._file = start_file(output.open(0))

    @abstractmethod
    def _admit(self, piece: Any) -> int:
        """How many of these records go into the open shard."""

    def write(self, piece: Any) -> None:
        while len(piece):
            if count := self._admit(piece):
                self._file.write(piece[:count])
                self._counts[-1] += count
                piece = piece[count:]
            else:
                self._start_next()

    def close(self) -> list[int]:
        self._file.close()
        return self._counts

    def _start_next(self) -> None:
        self._file.close()
        self._file = self._start_file(self._output.open(len(self._counts)))
        self._counts.append(0)


class EvenShards(_OneAfterAnother):
    """Cuts `total` records, which an earlier pass has counted."""

    def __init__(self, output: ShardFiles, start_file: StartFile, total: int) -> None:
        super().__init__(output, start_file)
        self._wanted = even_counts(total, output.shard_count or 1)

    def close(self) -> list[int]:
        while len(self._counts) < len(self._wanted):
            self._start_next()
        if super().close() != self._wanted:
            raise self._changed()
        return self._counts

    def _admit(self, piece: Any) -> int:
        room = self._wanted[len(self._counts) - 1] - self._counts[-1]
        if not room and len(self._counts) == len(self._wanted):
            raise self._changed()
        return min(room, len(piece))

    def _changed(self) -> DataError:
        held = counted(sum(self._wanted), "record")
        return DataError(f"the input changed while it was being read: it held {held} at first.")


class SizeLimited(_OneAfterAnother):
    """Shards of at most `limit` bytes before compression; a larger record gets one to itself.

    The output must have been made with `sharded=True`.
    """

    def __init__(self, output: ShardFiles, start_file: StartFile, limit: int) -> None:
        super().__init__(output, start_file)
        self._limit = self._room = limit

    def _admit(self, piece: Chunk) -> int:
        ends = (piece.sizes() + FRAMING_BYTES).cumsum()
        count = max(int((ends <= self._room).sum()), 0 if self._counts[-1] else 1)
        self._room = self._room - int(ends[count - 1]) if count else self._limit
        return count
