"""Finds, reads and checks index files. NVIDIA DALI's format: an `offset size` line a record."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfrkit._errors import DataError, Fault, StorageError
from tfrkit._framing.extent import Extent, walk_headers, walked
from tfrkit._framing.frame import FRAMING_BYTES
from tfrkit._framing.origin import Origin
from tfrkit._framing.parts import listed_count as listed_count
from tfrkit._storage.base import File, join
from tfrkit._storage.files import locate_file
from tfrkit._storage.local import LocalFile

if TYPE_CHECKING:
    from tfrkit._framing.parts import Framing, Part
    from tfrkit._native import Chunk
    from tfrkit._storage.inputs import Shard

# Headers that are compared before an index is used. In a store, each costs a round trip.
_LOCAL_PROBES, _REMOTE_PROBES = 64, 3


@dataclass
class Index(Extent):
    """An extent on the word of an index file, which each use puts to the test."""

    path: str = ""

    def confirms(self, number: int) -> bool:
        """Compares one record's header, and warns if that shows the index to be stale."""
        start, end = self.bounds[number : number + 2].tolist()
        if self.file.read_range(start, 8) == (end - start - FRAMING_BYTES).to_bytes(8, "little"):
            return True
        _warn(_stale(self.file, self.path, _disagreement(number)))
        return False

    def part(self, shard: Shard, number: int) -> Part | None:
        return super().part(shard, number) if self.confirms(number) else None

    def read(self, first: int, stop: int) -> Chunk:
        try:
            return super().read(first, stop)
        except DataError:
            is_stale = not all(map(self.confirms, range(first, stop)))
            if (found := walked(self.file, self.check_crc) if is_stale else None) is None:
                raise
        if len(found) != len(self):
            counts = f"it lists {len(self):,} records, and the file holds {len(found):,}"
            advice = "Run `tfr index --force`, and open the dataset again."
            cause = f"the index {self.path} is stale: {counts}"
            raise DataError(cause, self.file.path, advice=advice)
        self.bounds = found.bounds
        return super().read(first, stop)


def load_index(shard: Shard, framing: Framing) -> Index | None:
    """The shard's first index that ends at its size and agrees with a spread of its headers."""
    most = _LOCAL_PROBES if isinstance(shard.file, LocalFile) else _REMOTE_PROBES
    for found in _index_files(shard, framing):
        if isinstance(index := _read_index(found, shard.file, framing), Fault):
            _warn(index)
            continue
        probes = min(len(index), most)
        numbers = (probe * (len(index) - 1) // max(probes - 1, 1) for probe in range(probes))
        if all(map(index.confirms, numbers)):
            return index
    return None


def index_fault(shard: Shard, framing: Framing) -> Fault | None:
    """Compares every line of the shard's indexes with its headers, as far as those are intact."""
    file, bounds = shard.file, None
    for found in _index_files(shard, framing):
        if isinstance(index := _read_index(found, file, framing), Fault):
            return index
        bounds = walk_headers(file, check_crc=True) if bounds is None else bounds
        known = bounds[: len(index.bounds)]
        if len(wrong := (known != index.bounds[: len(known)]).nonzero()[0]):
            return _stale(file, found.path, _disagreement(int(wrong[0]) - 1))
    return None


def _index_files(shard: Shard, framing: Framing) -> Iterator[File]:
    file, index_dir, storage_options = shard.file, framing.index_dir, framing.storage_options
    if file.size is None:
        return
    if index_dir is not None:
        # Files of one name in several folders have their indexes in the same folders.
        for name in (shard.relative or file.name, file.name):
            if found := locate_file(join(os.fsdecode(index_dir), f"{name}.idx"), storage_options):
                yield found
                break
    for name in (f".{file.name}.idx", f"{file.name}.idx"):
        found = None
        with suppress(StorageError):  # A store may deny what it does not have.
            found = file.sibling(name)
        if found:
            yield found


def _read_index(index: File, file: File, framing: Framing) -> Index | Fault:
    import numpy as np

    # The line that is added stands for the end of the file, which the last record must reach.
    text = io.BytesIO(index.read() + b"\n%d %d" % (file.size or 0, FRAMING_BYTES))
    try:
        lines = np.loadtxt(text, np.int64, ndmin=2, encoding="utf-8-sig")
    except ValueError:
        return _stale(file, index.path, "its lines are not all an offset and a size")
    offsets, sizes = lines.T
    end = int(offsets[-2] + sizes[-2]) if len(lines) > 1 else 0
    if end != file.size:
        return _stale(
            file, index.path, f"it ends at byte {end:,}, and the file at byte {file.size:,}"
        )
    if offsets[0] or sizes.min() < FRAMING_BYTES or (np.diff(offsets) != sizes[:-1]).any():
        return _stale(file, index.path, "its records do not follow one another from byte 0")
    return Index(file, Origin(file.path), offsets.copy(), framing.check_crc, path=index.path)


def _disagreement(number: int) -> str:
    return f"the header of record {number:,} disagrees with it"


def _stale(file: File, index_path: str, cause: str) -> Fault:
    return Fault(file.path, None, None, None, f"the index {index_path} is stale: {cause}")


def _warn(fault: Fault) -> None:
    warnings.warn(f"{fault}. It is not used; `tfr index --force` writes a new one.", stacklevel=2)
