"""A sliding view of a stream of bytes."""

from __future__ import annotations

from typing import Protocol

from tfrkit._native import allocate

# Small enough to be in the core's own cache still when it is checked and decoded, and used again.
_READ_BYTES = 1 << 20
# For larger records, of which a small buffer would often hold just a part.
_LARGE_BUFFER_BYTES = 4 << 20
# A record up to this many times what has been held gets its room at once, to save copies.
_LEAP = 16
# How far into a file recognition looks.
SEARCHED_BYTES = 4 << 20


class ByteStream(Protocol):
    def readinto(self, buffer: memoryview, /) -> int: ...


class Window:
    """The bytes from `offset` that have been read. They never change, so chunks can share them."""

    def __init__(self, source: ByteStream, offset: int = 0, expected: int | None = None) -> None:
        self.offset = offset
        self.ended = False
        self._source = source
        # A batch may keep thousands of small files' buffers alive.
        self._buffer = allocate(min(_READ_BYTES, expected + 1 if expected else _READ_BYTES))
        self._start = self._end = self._most_held = 0

    @property
    def held(self) -> int:
        return self._end - self._start

    def view(self, start: int = 0, stop: int | None = None) -> memoryview:
        return self._buffer[self._start : self._end][start:stop]

    def advance(self, count: int) -> None:
        self._start += count
        self.offset += count

    def need(self, size: int) -> bool:
        """Reads until `size` bytes are held. False if the stream ends first."""
        while self.held < size:
            if not self.fill(size):
                return False
        return True

    def fill(self, wanted: int = 0) -> bool:
        """Reads once, on the way to holding `wanted` bytes. False at the end of the stream."""
        if self.ended:
            return False
        room = len(self._buffer) - self._end
        missing = wanted - self.held
        # Growth follows the bytes that have arrived, never the size that a header claims.
        least = _READ_BYTES if wanted <= _READ_BYTES // 4 else _LARGE_BUFFER_BYTES
        grown = max(least, 2 * self.held)
        self._most_held = max(self._most_held, self.held)
        if 2 * _LARGE_BUFFER_BYTES < wanted <= _LEAP * self._most_held:
            grown = wanted + _READ_BYTES
        if room == 0 or (room < missing and wanted <= grown):
            self._move_to(allocate(grown))
        # Reading just past a large record's end leaves next to nothing to move later.
        size = missing + 64 if missing > _READ_BYTES // 2 else _READ_BYTES
        count = self._source.readinto(self._buffer[self._end : self._end + size])
        self._end += count
        self.ended = count == 0
        return count > 0

    def drain(self, stop: float = float("inf")) -> None:
        """Passes over all that is left, or all before an offset."""
        while self.offset < stop and (self.held or self.fill()):
            self.advance(int(min(self.held, stop - self.offset)))

    def _move_to(self, buffer: memoryview) -> None:
        held = self.held
        buffer[:held] = self.view()
        self._buffer, self._start, self._end = buffer, 0, held
