"""An index into a gzip file: places at which inflating can start, about a megabyte apart.

docs/formats.md has the format.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tfrkit._errors import DataError, Fault
from tfrkit._framing.codecs.gzip_entry import GzipEntry
from tfrkit._framing.extent import Bounds
from tfrkit._framing.frame import FRAMING_BYTES
from tfrkit._framing.index_files import DAMAGED, STALE_ADVICE, StaleError, warn_stale
from tfrkit._framing.parts import Framing, Meter, Part
from tfrkit._framing.reading import read_part
from tfrkit._native import Chunk, masked_crc
from tfrkit._storage.files import File, on_disk
from tfrkit._storage.inputs import Shard
from tfrkit._storage.scratch import ScratchFile

if TYPE_CHECKING:
    from numpy.typing import NDArray

_VERSION = 1
# The version and the signature; the file's size, its records, its places; two checksums.
_HEADER = struct.Struct("<I8sQQQII")
SIGNATURE = b"tfr.gzip"
_NUMBERS = ("record", "record_offset", "offset", "stored_offset", "window_offset")
_PLACE = np.dtype(
    [
        *((name, "<i8") for name in _NUMBERS),
        ("window_size", "<u4"),
        ("probe", "<u4"),
        ("bits", "u1"),
        ("lead", "u1"),
    ]
)
_SPACING = 1 << 20
_PROBE_BYTES = 256
# Deflate's own limits.
_WINDOW_BYTES, _HIGHEST_RATIO = 32 << 10, 1032


@dataclass(frozen=True)
class GzipIndex:
    file: File
    index: File
    places: NDArray[Any]
    count: int
    check_crc: bool

    @classmethod
    def load(cls, index: File, file: File, check_crc: bool) -> GzipIndex:
        header = index.read_range(0, _HEADER.size).ljust(_HEADER.size, b"\0")
        version, _, size, count, places, end_probe, checksum = _HEADER.unpack(header)
        if version != _VERSION:
            raise StaleError("it was written by a later version of tfrkit")
        table = index.read_range(_HEADER.size, places * _PLACE.itemsize)
        if (len(table), masked_crc(header[:-4] + table)) != (places * _PLACE.itemsize, checksum):
            raise StaleError(DAMAGED)
        if (size, end_probe) != (file.size, _probe(file, size - _PROBE_BYTES)):
            raise StaleError("the file has another size, or ends in other bytes")
        if not _are_possible(found := np.frombuffer(table, _PLACE), count, size):
            raise StaleError(DAMAGED)
        return cls(file, index, found, count, check_crc)

    def __len__(self) -> int:
        return self.count

    def disagreement(self, numbers: Any = None) -> str | None:
        """Compares the bytes at the place before each of those records, or at every place."""
        for place in (
            self.places if numbers is None else self.places[np.unique(self._before(numbers))]
        ):
            if _probe(self.file, int(place["stored_offset"])) != place["probe"]:
                return f"the bytes at {place['stored_offset']:,} disagree with it"
        return None

    def part(self, shard: Shard, number: int) -> Part | None:
        try:
            return self._part(shard, number)
        except StaleError as stale:
            warn_stale(stale.fault(self.file, self.index.path))
            return None

    def read(self, first: int, stop: int) -> Chunk:
        try:
            part = self._part(Shard(self.file, first, stop), first)
        except StaleError as stale:
            cause = stale.fault(self.file, self.index.path).cause
            raise DataError(cause, self.file.path, advice=STALE_ADVICE) from None
        framing, chunks = Framing("tfrecord", self.check_crc), []
        with closing(read_part(part, framing, Meter())) as items:
            for item in items:
                if isinstance(item, Fault):
                    raise DataError(item.cause, item.path, item.record, item.offset)
                if isinstance(item, Chunk):
                    chunks.append(item)
        # A copy, so that a batch does not keep a megabyte alive for each of its records.
        chunk = Chunk.join(chunks).compact()
        if len(chunk) != stop - first:
            raise DataError("it is not in the file", self.file.path, stop - 1, advice=STALE_ADVICE)
        return chunk

    def _before(self, numbers: Any) -> Any:
        return self.places["record"].searchsorted(numbers, "right") - 1

    def _part(self, shard: Shard, number: int) -> Part:
        if cause := self.disagreement([number]):
            raise StaleError(cause)
        record, record_offset, offset, stored, start, size, _, bits, lead = self.places[
            self._before(number)
        ].item()
        if not record:
            return Part(shard)
        window = _window(self.index.read_range(start, size))
        entry = GzipEntry(stored, offset, bits, lead, window)
        return Part(shard, record_offset, None, record, entry)


def _are_possible(places: NDArray[Any], count: int, size: int) -> bool:
    """Whether a gzip file of that size could have these places and that many records."""
    records, inflated = places["record"], size * _HIGHEST_RATIO
    return bool(
        records[:1].tolist() == [0]
        and all(places[name].min() >= 0 for name in _NUMBERS)
        and (np.diff(records) > 0).all()
        and records[-1] < max(count, 1) <= inflated // FRAMING_BYTES
        and (places["offset"] <= places["record_offset"]).all()
        and places["record_offset"].max() <= inflated
        and places["stored_offset"].max() <= size
        and places["bits"].max() < 8
    )


def _window(packed: bytes) -> bytes:
    inflater = zlib.decompressobj()
    with suppress(zlib.error):
        window = inflater.decompress(packed, _WINDOW_BYTES + 1)
        if inflater.eof and len(window) <= _WINDOW_BYTES:
            return window
    raise StaleError(DAMAGED)


def gzip_index(file: File, offsets: Bounds) -> Iterator[bytes]:
    """The index of a sound file, given where each of its records starts when inflated."""
    places, windows, last = [(0, 0, 0, 0, 0, 0, _probe(file, 0), 0, 0)], [], 0
    local = on_disk(file)
    for entry in _entries(local):
        record = int(offsets.searchsorted(entry.offset))
        if places[-1][0] < record < len(offsets) and entry.offset - last >= _SPACING:
            windows.append(zlib.compress(entry.window))
            numbers = record, offsets.item(record), entry.offset, entry.stored_offset, 0
            probe, last = _probe(local, entry.stored_offset), entry.offset
            places.append((*numbers, len(windows[-1]), probe, entry.bits, entry.lead))
    table, size = np.array(places, _PLACE), file.size or 0
    ends = _HEADER.size + table.nbytes + table["window_size"].cumsum(dtype=np.int64)
    table["window_offset"] = ends - table["window_size"]
    facts = _VERSION, SIGNATURE, size, len(offsets), len(table), _probe(local, size - _PROBE_BYTES)
    checksum = masked_crc(_HEADER.pack(*facts, 0)[:-4] + table.tobytes())
    yield from (_HEADER.pack(*facts, checksum), table.tobytes(), *windows)


def _entries(file: File) -> Iterator[GzipEntry]:
    """Python's zlib does not tell where blocks begin, so they are read from an exported index."""
    import indexed_gzip

    scratch = ScratchFile()
    with (
        open(file.location, "rb") as stored,
        indexed_gzip.IndexedGzipFile(fileobj=stored, spacing=_SPACING) as walker,
    ):
        try:
            walker.build_full_index()
        except indexed_gzip.ZranError:
            advice = "`tfr convert IN -o OUT.tfrecord.gz` writes a copy that can be."
            raise DataError(
                "it is not all gzip, and cannot be indexed", file.path, advice=advice
            ) from None
        walker.export_index(scratch.location)
    with open(scratch.location, "rb") as exported:
        *_, window_size, count = struct.unpack("<5sBBQQIII", exported.read(35))
        for start, offset, bits, has_window in struct.iter_unpack(
            "<QQBB", exported.read(18 * count)
        ):
            window = exported.read(window_size * has_window)
            yield GzipEntry(start, offset, bits, file.read_range(start - 1, 1)[0], window)


def _probe(file: File, offset: int) -> int:
    return masked_crc(file.read_range(max(offset, 0), _PROBE_BYTES))
