"""Recognises a compressed file, and inflates its members one after another."""

from __future__ import annotations

import re
from collections.abc import Generator
from itertools import chain, islice
from typing import TYPE_CHECKING

from tfrkit._framing.codecs import CODECS
from tfrkit._framing.codecs.base import INPUT_BYTES, TRIAL_BYTES, Codec, MemberError, StreamCodec
from tfrkit._framing.foreign import known_format
from tfrkit._framing.frame import HEADER_BYTES
from tfrkit._framing.resync import mended_size
from tfrkit._framing.window import SEARCHED_BYTES, Window
from tfrkit._native import find_header, header_length

if TYPE_CHECKING:
    from tfrkit._storage.files import File

_MOST_TRIALS = 64


def find_codec(window: Window, *, past_damage: bool) -> Codec | None:
    """A plain file can start like a compressed one, so a valid header is looked for first."""
    window.need(HEADER_BYTES)
    head = window.view(0, TRIAL_BYTES)
    if header_length(head) is not None:
        return None
    for codec in CODECS.values():
        if codec.claims(head):
            start = codec.trial(head, 1)
            # Until some bytes have come out, it may be a header that is damaged.
            if start or ((start is not None or codec.magic) and not mended_size(window)):
                return codec
    return _behind_damage(window) if past_damage and not mended_size(window) else None


def _behind_damage(window: Window) -> Codec | None:
    """The codec of a file whose first member has lost its signature."""
    window.need(SEARCHED_BYTES)
    head = window.view(0, SEARCHED_BYTES)
    if known_format(bytes(head)):
        return None
    # A member after a plain record's header may be that record's payload.
    searched = head[: find_header(head)]
    for codec in (each for each in CODECS.values() if each.magic):
        mended = codec.magic + head[len(codec.magic) : INPUT_BYTES]
        later = islice(re.finditer(re.escape(codec.magic), searched), _MOST_TRIALS)
        starts = chain([mended], (bytes(head[found.start() :][:INPUT_BYTES]) for found in later))
        if any(find_header(codec.trial(start) or b"") is not None for start in starts):
            return codec
    return None


class Inflater:
    """The uncompressed bytes of `packed`. Damage ends them early and sets `failure`.

    A `codec` that is not in the table is an entry into the first member.
    """

    def __init__(self, packed: Window, file: File, codec: Codec) -> None:
        self.failure: str | None = None
        self._used_to = 0
        self._packed, self._file, self._codec = packed, file, CODECS[codec.name]
        self._pieces = self._inflate(None if codec is self._codec else codec)
        self._piece = memoryview(b"")

    def readinto(self, buffer: memoryview, /) -> int:
        filled = 0
        # A full buffer makes fewer chunks, but what a pipe has given must not wait for more.
        while filled < len(buffer) and not (filled and self._file.is_pipe):
            if not (piece := self._piece or memoryview(next(self._pieces, b""))):
                break
            count = min(len(buffer) - filled, len(piece))
            buffer[filled : filled + count], self._piece = piece[:count], piece[count:]
            filled += count
        return filled

    def close(self) -> None:
        """An unfinished `_inflate` and this object hold each other, and megabytes with them."""
        self._pieces.close()

    def resume(self) -> int:
        """Goes on at the next member, if any. Returns the compressed bytes that were lost.

        The search starts at the last input, since a cut member may have run on into the next.
        """
        packed, start = self._packed, max(self._packed.offset, self._used_to)
        packed.advance(min(1, packed.held))
        while packed.need(TRIAL_BYTES) or packed.held:
            found = re.search(self._codec.signature, packed.view(), re.DOTALL)
            if found is None:
                packed.advance(packed.held if packed.ended else packed.held - HEADER_BYTES)
                continue
            packed.advance(found.start())
            packed.need(TRIAL_BYTES)
            if self._codec.trial(packed.view(0, TRIAL_BYTES)) is not None:
                break
            packed.advance(1)
        self.failure, self._pieces = None, self._inflate()
        return max(0, packed.offset - start)

    def _inflate(self, entry: Codec | None = None) -> Generator[bytes, None, None]:
        packed = self._packed
        while entry or packed.need(HEADER_BYTES) or packed.held:
            # Files that were joined with `cat` need not share a codec.
            codecs = (
                self._codec,
                *(each for each in CODECS.values() if isinstance(each, StreamCodec)),
            )
            codec = entry or next((each for each in codecs if each.claims(packed.view())), None)
            entry = None
            if codec is None:
                is_cut = self._codec.may_be_cut(packed.view(0, HEADER_BYTES))
                junk = "bytes that are not compressed follow the compressed data"
                if not packed.offset:
                    junk = f"the {self._codec.name} data is corrupt at its start"
                self.failure = "truncated: the compressed data ends early" if is_cut else junk
                return
            try:
                yield from codec.inflate(packed, self._file)
            except MemberError as error:
                data, self._used_to = f"the {codec.name} data", error.used_to
                cut, corrupt = f"truncated: {data} ends early", f"{data} is corrupt"
                self.failure = cut if error.is_cut else corrupt
                return
