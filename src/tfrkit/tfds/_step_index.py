"""Where each episode's features and frames lie, with a checksum for each, and its number of steps.

docs/formats.md has the format. Only the table of episodes is loaded.
"""

from __future__ import annotations

import json
import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._errors import DataError
from tfrkit._framing.extent import Extent
from tfrkit._framing.frame import FOOTER_BYTES, FRAMING_BYTES, HEADER_BYTES
from tfrkit._framing.index_files import DAMAGED, STALE_ADVICE, StaleError
from tfrkit._framing.origin import Origin
from tfrkit._native import Chunk, masked_crc
from tfrkit._storage.base import File
from tfrkit._storage.local import LocalFile
from tfrkit._tfds_info.features import MALFORMED

if TYPE_CHECKING:
    from tfrkit.tfds._declared import Declared

SUFFIX = ".steps.idx"
_VERSION, _SIGNATURE = 1, b"tfr.step"
# Then the shard's size and records, a checksum of what is declared, the size of the names, and a
# checksum of all that with the names and the table.
_HEADER = struct.Struct("<I8sQQIII")
_EPISODE = np.dtype(
    [("offset", "<i8"), ("listing", "<i8")]
    + [(name, "<u4") for name in ("size", "footer", "steps", "features", "checksum")]
)
# Its name's number, its kind, a piece, and its frames' place after the listing and their number.
_FEATURE = struct.Struct("<7I")
_LAST_KIND = 3
_PIECE = struct.Struct("<3I")
# In place of a number of features, where the record can only be read whole.
_WHOLE = 0xFFFFFFFF
_LOCAL_PROBES, _REMOTE_PROBES = 8, 2
# An episode's number of steps, and what `Decoder.pieces` gives.
Outline = tuple[int, Any]


class StepIndexWriter:
    def __init__(self) -> None:
        self._names: dict[str, int] = {}
        self._episodes: list[tuple[int, ...]] = []
        self._listings = bytearray()

    def add(self, chunk: Chunk, outlines: Iterable[Outline]) -> None:
        for at, (steps, features) in enumerate(outlines):
            listing, frames = bytearray(), bytearray()
            for name, *facts, pieces in features or ():
                number = self._names.setdefault(name, len(self._names))
                listing += _FEATURE.pack(number, *facts, len(frames), len(pieces) // _PIECE.size)
                frames += pieces
            payload, count = chunk.payload(at), _WHOLE if features is None else len(features)
            place = chunk.place(at)[2] or 0, len(self._listings), len(payload) + FRAMING_BYTES
            self._episodes.append((*place, masked_crc(payload), steps, count, masked_crc(listing)))
            self._listings += listing + frames

    def finish(self, file: File, declared: Declared) -> bytes:
        names = json.dumps(list(self._names)).encode()
        tables = names + np.array(self._episodes, _EPISODE).tobytes()
        facts = (
            _VERSION,
            _SIGNATURE,
            file.size or 0,
            len(self._episodes),
            _digest(declared),
            len(names),
        )
        checksum = masked_crc(_HEADER.pack(*facts, 0)[:-4] + tables)
        return _HEADER.pack(*facts, checksum) + tables + self._listings


@dataclass
class StepIndex:
    """Of records that follow one another in a file, the first of which has the number `first`."""

    file: File
    stored: File | bytes
    first: int
    check_crc: bool
    # Whether the offsets can be used: those of other containers cannot.
    is_plain: bool = True

    def __post_init__(self) -> None:
        header = self._read(0, _HEADER.size).ljust(_HEADER.size, b"\0")
        version, signature, self._size, count, self._declared, named, checksum = _HEADER.unpack(
            header
        )
        if (version, signature) != (_VERSION, _SIGNATURE):
            raise StaleError("it is no step index, or one of a later version of tfrkit")
        tables = self._read(_HEADER.size, size := named + count * _EPISODE.itemsize)
        if (len(tables), masked_crc(header[:-4] + tables)) != (size, checksum):
            raise StaleError(DAMAGED)
        self._names = _names_in(tables[:named])
        self._listings = _HEADER.size + len(tables)
        self.episodes = np.frombuffer(tables, _EPISODE, offset=named)

    def check(self, declared: Declared, *, fully: bool = False) -> None:
        """Raises `StaleError`. A record's footer is the checksum of all its bytes."""
        if self._size != self.file.size:
            raise StaleError(f"it is of {self._size:,} bytes, and the file has {self.file.size:,}")
        if self._declared != _digest(declared):
            raise StaleError("features.json declares other steps")
        count, sizes = len(self.episodes), self.episodes["size"]
        bounds = np.append(self.episodes["offset"], self._size)
        is_possible = (sizes >= FRAMING_BYTES) & (self.episodes["listing"] >= 0)
        if bounds[0] or (np.diff(bounds) != sizes).any() or not is_possible.all():
            raise StaleError(DAMAGED)
        probes = _LOCAL_PROBES if isinstance(self.file, LocalFile) else _REMOTE_PROBES
        for row in np.linspace(0, count - 1, count if fully else min(probes, count)).round():
            self._check_footer(int(row))

    def read(self, first: int, stop: int) -> Chunk:
        try:
            return self._extent.read(first, stop)
        except DataError:
            for row in range(first, stop):
                if self._has_moved(row):
                    raise self._stale(
                        StaleError(f"record {self.first + row:,} has moved")
                    ) from None
            raise

    def stored_row(self, row: int, wanted: Callable[[str], bool]) -> StoredRow | None:
        """None if the record must be read whole."""
        offset, start, size, _, _, count, checksum = self.episodes[row].item()
        if count == _WHOLE or not self.is_plain:
            return None
        start += self._listings
        listing, stored = self._read(start, count * _FEATURE.size), StoredRow(self, row, offset)
        try:
            if (len(listing), masked_crc(listing)) != (count * _FEATURE.size, checksum):
                raise StaleError(DAMAGED)
            if isinstance(self.file, LocalFile):
                self._check_footer(row)
        except StaleError as stale:
            raise self.error(row, stale) from None
        for number, kind, *piece, frames, frame_count in _FEATURE.iter_unpack(listing):
            if number >= len(self._names) or kind > _LAST_KIND or frame_count > size:
                raise self.error(row, StaleError(DAMAGED))
            if wanted(name := self._names[number]):
                stored.add(name, kind, piece, start + len(listing) + frames, frame_count)
        return stored

    def error(self, row: int, stale: StaleError) -> DataError:
        """If the record is damaged, reading it raises that. Otherwise the index is at fault."""
        self.read(row, row + 1)
        return self._stale(stale)

    def _stale(self, stale: StaleError) -> DataError:
        path = self.stored.path if isinstance(self.stored, File) else "in memory"
        return DataError(stale.fault(self.file, path).cause, self.file.path, advice=STALE_ADVICE)

    def _has_moved(self, row: int) -> bool:
        offset, _, size, *_ = self.episodes[row].item()
        return bool(
            int.from_bytes(self.file.read_range(offset, 8), "little") != size - FRAMING_BYTES
        )

    @cached_property
    def _extent(self) -> Extent:
        offsets = self.episodes["offset"]
        bounds = np.append(offsets, offsets[-1:] + self.episodes["size"][-1:])
        return Extent(
            self.file, Origin(self.file.path), bounds, self.check_crc, self.first, int(bounds[0])
        )

    def _check_footer(self, row: int) -> None:
        offset, _, size, footer, *_ = self.episodes[row].item()
        found = self.file.read_range(offset + size - FOOTER_BYTES, FOOTER_BYTES)
        if found != footer.to_bytes(FOOTER_BYTES, "little"):
            raise StaleError(f"record {self.first + row:,} has another checksum")

    def _read(self, offset: int, size: int) -> bytes:
        stored = self.stored
        return (
            stored.read_range(offset, size)
            if isinstance(stored, File)
            else stored[offset : offset + size]
        )


class StoredRow:
    """Some features of one record: `payload` has the small ones, and `frames` numbers the rest."""

    def __init__(self, index: StepIndex, row: int, offset: int) -> None:
        self._index, self._row, self.offset = index, row, offset
        self._entries: list[bytes] = []
        self._tables: dict[str, tuple[int, int] | bytes] = {}
        self.frames: dict[str, NDArray[np.object_]] = {}

    def add(self, name: str, kind: int, piece: list[int], table: int, frame_count: int) -> None:
        if frame_count:
            self._tables[name] = table, frame_count * _PIECE.size
            self.frames[name] = np.arange(frame_count).astype(object)
            return
        values = self._piece(*piece)
        feature = _field(kind, values if kind == 1 else _field(1, values)) if kind else b""
        self._entries.append(_field(1, _field(1, name.encode()) + _field(2, feature)))

    def payload(self) -> bytes:
        entries, self._entries = b"".join(self._entries), []
        return _field(1, entries)

    def values(self, name: str, numbers: Iterable[int]) -> dict[int, bytes]:
        """Those that lie close together take one read."""
        if isinstance(table := self._tables[name], tuple):
            table = self._tables[name] = self._index._read(*table).ljust(table[1], b"\0")
        pieces = {number: _PIECE.unpack_from(table, number * _PIECE.size) for number in numbers}
        filled = [piece for piece in pieces.values() if piece[1]] or [(0, 0, 0)]
        start = min(filled)[0]
        span = sum(max(filled)[:2]) - start
        if span > 2 * sum(size + 2 for _, size, _ in pieces.values()):
            return {number: self._piece(*piece) for number, piece in pieces.items()}
        data = self._read(start, span)
        return {
            number: self._checked(data[offset - start : offset - start + size], checksum)
            for number, (offset, size, checksum) in pieces.items()
        }

    def _piece(self, offset: int, size: int, checksum: int) -> bytes:
        return self._checked(self._read(offset, size), checksum)

    def _read(self, offset: int, size: int) -> bytes:
        return self._index.file.read_range(self.offset + HEADER_BYTES + offset, size)

    def _checked(self, data: bytes, checksum: int) -> bytes:
        if self._index.check_crc and masked_crc(data) != checksum:
            raise self._index.error(self._row, StaleError("a piece has another checksum"))
        return data


def _names_in(text: bytes) -> list[str]:
    try:
        return [name.encode().decode() for name in json.loads(text)]
    except MALFORMED:
        raise StaleError(DAMAGED) from None


def _field(number: int, data: bytes) -> bytes:
    """A length-delimited protobuf field."""
    head, size = bytearray([number << 3 | 2]), len(data)
    while size >= 0x80:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*head, size]) + data


def _digest(declared: Declared) -> int:
    """Of all that the numbers of steps depend on."""
    leaves = ((key, declared.stored[key]) for key in sorted(declared.step_keys))
    return masked_crc(
        json.dumps([(key, leaf.full_shape, leaf.encoding) for key, leaf in leaves]).encode()
    )
