"""What a codec answers: how to recognise, inflate and deflate its members."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

from tfrkit._framing.frame import HEADER_BYTES
from tfrkit._framing.window import Window

if TYPE_CHECKING:
    from tfrkit._storage.files import File

INPUT_BYTES = 256 << 10
OUTPUT_BYTES = 1 << 20
TRIAL_BYTES = 1 << 10


class MemberError(Exception):
    """A member is cut short or corrupt. The stored bytes before `used_to` were put to use."""

    def __init__(self, used_to: int, *, is_cut: bool) -> None:
        self.used_to, self.is_cut = used_to, is_cut


class Codec(ABC):
    """A file is any number of members, each of which can be inflated by itself."""

    name: str
    # A regular expression for the first bytes of a member.
    signature: bytes
    # Those bytes, if they are fixed, and too many to occur by chance.
    magic = b""

    def claims(self, head: bytes | memoryview) -> bool:
        return re.match(self.signature, head, re.DOTALL) is not None

    def may_be_cut(self, rest: memoryview) -> bool:
        """Whether a file's last bytes, too few for `claims`, may be the start of a member."""
        return len(rest) < HEADER_BYTES and self.magic[: len(rest)] == rest[: len(self.magic)]

    @abstractmethod
    def inflate(self, packed: Window, file: File) -> Iterator[bytes]:
        """The member at the front of the file's window, which it passes."""

    @abstractmethod
    def trial(self, head: bytes | memoryview, size: int = OUTPUT_BYTES) -> bytes | None:
        """Up to `size` of the bytes that a member's start holds, or None if it is corrupt."""

    def deflater(self) -> Any:
        """Like `zlib.compressobj()`."""
        raise NotImplementedError


class StreamCodec(Codec):
    """One whose library has an object like `bz2.BZ2Decompressor`."""

    @abstractmethod
    def decompressor(self) -> tuple[Any, Any]:
        """That object, and the class of its errors."""

    def salvager(self) -> tuple[Any, Any]:
        """One that holds no output back."""
        return self.decompressor()

    def trial(self, head: bytes | memoryview, size: int = OUTPUT_BYTES) -> bytes | None:
        decompressor, error = self.salvager()
        try:
            return bytes(decompressor.decompress(head, size))
        except error:
            return None

    def inflate(self, packed: Window, file: File) -> Iterator[bytes]:
        (decompressor, error), start, produced = self.decompressor(), packed.offset, 0
        # A header must arrive in one piece; isal does not resume within one reliably.
        packed.need(32)
        while True:
            given = packed.view(0, INPUT_BYTES)
            try:
                for piece in _feed(decompressor, given):
                    produced += len(piece)
                    yield piece
            except error:
                used_to = yield from self._salvage(file, start, packed.offset, given, produced)
                raise MemberError(used_to, is_cut=False) from None
            if decompressor.eof:
                packed.advance(len(given) - len(decompressor.unused_data))
                return
            if not packed.need(len(given) + 1):
                raise MemberError(packed.offset + len(given) if produced else start, is_cut=True)
            packed.advance(len(given))

    def _salvage(
        self, file: File, start: int, stop: int, given: memoryview, seen: int
    ) -> Generator[bytes, None, int]:
        """What the call that failed had inflated: the member again, its end a byte at a time."""
        if file.is_pipe and stop > start:
            return stop
        (decompressor, error), saved, position = self.salvager(), bytearray(), start
        try:
            while position < stop + len(given) and not decompressor.eof:
                size = min(INPUT_BYTES, stop - position)
                data = file.read_range(position, size) if size > 0 else given[-size : 1 - size]
                for piece in _feed(decompressor, data):
                    saved += piece[seen:]
                    seen = max(0, seen - len(piece))
                    if len(saved) >= OUTPUT_BYTES:
                        yield bytes(saved)
                        saved.clear()
                position += max(size, 1)
        except error:
            pass
        if saved:
            yield bytes(saved)
        return position


def _feed(decompressor: Any, data: bytes | memoryview) -> Iterator[bytes]:
    while True:
        piece = decompressor.decompress(data, OUTPUT_BYTES)
        if piece:
            yield piece
        # Unlike the others, zlib's object hands back the input that it has not come to.
        data = getattr(decompressor, "unconsumed_tail", b"")
        wants_input = getattr(decompressor, "needs_input", not data)
        if decompressor.eof or (wants_input and len(piece) < OUTPUT_BYTES):
            return
