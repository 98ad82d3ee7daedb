"""Finds, reads and checks index files. NVIDIA DALI's format: an `offset size` line a record."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tfrkit._errors import Fault, StorageError
from tfrkit._framing.boundaries import Bounds, header_agrees, is_local, walk_headers
from tfrkit._framing.frame import FRAMING_BYTES
from tfrkit._storage.base import File, StorageOptions, join
from tfrkit._storage.files import locate_file

if TYPE_CHECKING:
    from tfrkit._framing.parts import Part
    from tfrkit._storage.inputs import Shard

IndexDir = str | os.PathLike[str] | None

# Headers that are compared before an index is used. In a store, each costs a round trip.
_LOCAL_PROBES, _REMOTE_PROBES = 64, 3


@dataclass(frozen=True)
class Index:
    path: str
    bounds: Bounds

    @property
    def count(self) -> int:
        return len(self.bounds) - 1

    def confirms(self, file: File, number: int) -> bool:
        """Compares one record's header, and warns if that shows the index to be stale."""
        if header_agrees(file, self.bounds, number):
            return True
        _warn(_stale(file, self.path, _disagreement(number)))
        return False


def load_index(
    shard: Shard, index_dir: IndexDir, storage_options: StorageOptions = None
) -> Index | None:
    """The shard's first index that ends at its size and agrees with a spread of its headers."""
    file = shard.file
    for found in _index_files(shard, index_dir, storage_options):
        if isinstance(index := _read_index(found, file), Fault):
            _warn(index)
            continue
        probes = min(index.count, _LOCAL_PROBES if is_local(file) else _REMOTE_PROBES)
        numbers = (probe * (index.count - 1) // max(probes - 1, 1) for probe in range(probes))
        if all(index.confirms(file, number) for number in numbers):
            return index
    return None


def index_fault(
    shard: Shard, index_dir: IndexDir, storage_options: StorageOptions = None
) -> Fault | None:
    """Compares every line of the shard's indexes with its headers, as far as those are intact."""
    file, bounds = shard.file, None
    for found in _index_files(shard, index_dir, storage_options):
        if isinstance(index := _read_index(found, file), Fault):
            return index
        bounds = walk_headers(file, check_crc=True) if bounds is None else bounds
        walked = bounds[: len(index.bounds)]
        if len(wrong := (walked != index.bounds[: len(walked)]).nonzero()[0]):
            return _stale(file, found.path, _disagreement(int(wrong[0]) - 1))
    return None


def seek(
    parts: Sequence[Part], skip: int, index_dir: IndexDir, storage_options: StorageOptions = None
) -> tuple[Sequence[Part], int]:
    """Passes over as many of `skip` records as it can without reading them.

    Gives the parts that are left, and the records still to skip in them. Damaged records are
    counted too, so this is not for a pass that skips damage.
    """
    for position, part in enumerate(parts):
        shard, rest = part.shard, parts[position:]
        if not skip or part.offset or part.end is not None:
            return rest, skip
        if (listed := listed_count(shard)) is not None and listed <= skip:
            skip -= listed
            continue
        index = load_index(shard, index_dir, storage_options)
        if index is None or shard.expected not in (None, index.count):
            return rest, skip
        if listed is None and index.count <= skip:
            skip -= index.count
            continue
        number = shard.start + skip
        if not index.confirms(shard.file, number):
            return rest, skip
        return [replace(part, offset=int(index.bounds[number]), number=number), *rest[1:]], 0
    return [], skip


def listed_count(shard: Shard) -> int | None:
    """The records that a TFDS split takes from the shard, going by dataset_info.json."""
    stop = shard.expected if shard.stop is None else shard.stop
    return None if stop is None else stop - shard.start


def _index_files(
    shard: Shard, index_dir: IndexDir, storage_options: StorageOptions
) -> Iterator[File]:
    file = shard.file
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


def _read_index(index: File, file: File) -> Index | Fault:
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
    return Index(index.path, np.ascontiguousarray(offsets))


def _disagreement(number: int) -> str:
    return f"the header of record {number:,} disagrees with it"


def _stale(file: File, index_path: str, cause: str) -> Fault:
    return Fault(file.path, None, None, None, f"the index {index_path} is stale: {cause}")


def _warn(fault: Fault) -> None:
    warnings.warn(f"{fault}. It is not used; `tfr index --force` writes a new one.", stacklevel=2)
