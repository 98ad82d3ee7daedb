"""Reads and checks a file's index. For a plain file it is NVIDIA DALI's: `offset size` lines."""

from __future__ import annotations

import io
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfrkit._errors import DataError, Fault
from tfrkit._framing.extent import Extent, walk_headers, walked
from tfrkit._framing.frame import FRAMING_BYTES
from tfrkit._framing.index_files import STALE_ADVICE, StaleError, index_files, warn_stale
from tfrkit._framing.origin import Origin
from tfrkit._storage.local import LocalFile

if TYPE_CHECKING:
    from tfrkit._framing.gzip_index import GzipIndex
    from tfrkit._framing.parts import Framing, Part
    from tfrkit._native import Chunk
    from tfrkit._storage.base import File
    from tfrkit._storage.inputs import Shard

# Records that are compared before an index is used. In a store, each costs a round trip.
_LOCAL_PROBES, _REMOTE_PROBES = 64, 3


@dataclass
class Index(Extent):
    """An extent on the word of an index file, which each use puts to the test."""

    path: str = ""

    @classmethod
    def load(cls, index: File, file: File, check_crc: bool) -> Index:
        import numpy as np

        # The line that is added stands for the end of the file, which the last record must reach.
        text = io.BytesIO(index.read() + b"\n%d %d" % (file.size or 0, FRAMING_BYTES))
        try:
            offsets, sizes = np.loadtxt(text, np.int64, ndmin=2, encoding="utf-8-sig").T
            if sizes.min() < 0:  # NumPy 1 lets a number past int64 wrap round.
                raise ValueError
        except ValueError:
            raise StaleError("its lines are not all an offset and a size") from None
        if (end := int(offsets[-2] + sizes[-2]) if len(offsets) > 1 else 0) != file.size:
            raise StaleError(f"it ends at byte {end:,}, and the file at byte {file.size:,}")
        if offsets[0] or sizes.min() < FRAMING_BYTES or (np.diff(offsets) != sizes[:-1]).any():
            raise StaleError("its records do not follow one another from byte 0")
        return cls(file, Origin(file.path), offsets.copy(), check_crc, path=index.path)

    def disagreement(self, numbers: Iterable[int] | None = None) -> str | None:
        """Compares those records' headers, or all of them as far as they are intact."""
        if numbers is None:
            known = walk_headers(self.file, check_crc=True)[: len(self.bounds)]
            wrong = iter((known != self.bounds[: len(known)]).nonzero()[0] - 1)
        else:
            wrong = (number for number in numbers if not self._agrees(number))
        return next((f"the header of record {at:,} disagrees with it" for at in wrong), None)

    def part(self, shard: Shard, number: int) -> Part | None:
        return None if self._proves_stale([number]) else super().part(shard, number)

    def read(self, first: int, stop: int) -> Chunk:
        try:
            return super().read(first, stop)
        except DataError:
            is_stale = self._proves_stale(range(first, stop))
            if (found := walked(self.file, self.check_crc) if is_stale else None) is None:
                raise
        if len(found) != len(self):
            counts = f"it lists {len(self):,} records, and the file holds {len(found):,}"
            cause = StaleError(counts).fault(self.file, self.path).cause
            raise DataError(cause, self.file.path, advice=STALE_ADVICE)
        self.bounds = found.bounds
        return super().read(first, stop)

    def _agrees(self, number: int) -> bool:
        start, end = self.bounds[number : number + 2].tolist()
        return bool(
            self.file.read_range(start, 8) == (end - start - FRAMING_BYTES).to_bytes(8, "little")
        )

    def _proves_stale(self, numbers: Iterable[int]) -> bool:
        if cause := self.disagreement(numbers):
            warn_stale(StaleError(cause).fault(self.file, self.path))
        return cause is not None


def load_index(shard: Shard, framing: Framing) -> Index | GzipIndex | None:
    """The shard's first index that agrees with its size and with a spread of its records."""
    most = _LOCAL_PROBES if isinstance(shard.file, LocalFile) else _REMOTE_PROBES
    for found in index_files(shard, framing):
        if not isinstance(index := _checked(found, shard.file, framing, most), Fault):
            return index
        warn_stale(index)
    return None


def index_fault(shard: Shard, framing: Framing) -> Fault | None:
    """Compares all that the shard's indexes say with the shard."""
    checked = (_checked(found, shard.file, framing, None) for found in index_files(shard, framing))
    return next((each for each in checked if isinstance(each, Fault)), None)


def _checked(
    found: File, file: File, framing: Framing, probes: int | None
) -> Index | GzipIndex | Fault:
    from tfrkit._framing.gzip_index import SIGNATURE, GzipIndex

    kind = GzipIndex if found.read_range(4, len(SIGNATURE)) == SIGNATURE else Index
    try:
        index = kind.load(found, file, framing.check_crc)
        count = min(len(index), probes or 0)
        spread = [probe * (len(index) - 1) // max(count - 1, 1) for probe in range(count)]
        if cause := index.disagreement(None if probes is None else spread):
            raise StaleError(cause)
    except StaleError as stale:
        return stale.fault(file, found.path)
    return index
