"""Targets for parsers.py: our two kinds of index, in the formats that the manual gives.

An index that is damaged may be an error, but may never give a wrong value. One whose checksums
are mended can lie, so it must only keep to our errors.
"""

import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import tfrkit
from tfrkit._framing import gzip_index

from support import tfds
from support.examples import example
from support.in_process import tfr
from support.index_checksums import mend_gzip_index, mend_step_index
from support.records import frame, write_bytes

Seeds = Iterator[tuple[Callable[[bytes], None], bytes]]

PACKED, PACKED_INDEX, COUNT = Path("packed"), Path(".packed.idx"), 24
ROBOT = Path("robot")
STEP_INDEX = ROBOT / ".toy-train.tfrecord-00000-of-00001.steps.idx"
KEYS = {"steps/observation/image": [-1, 0], "steps/observation/state": 0, "outcome": None}


def read_packed() -> Iterator[object]:
    dataset = tfrkit.open(PACKED, select="id")
    with suppress(tfrkit.Error):
        tfrkit.convert(PACKED, "rest", to="tfrecord", skip=COUNT - 2, overwrite=True)
        yield Path("rest").read_bytes()
    rows = dataset.indexed()
    for number in range(0, min(len(rows), COUNT), 5):
        yield rows[number]["id"].tolist()
    yield len(rows), len(rows) and rows[-1]["id"].tolist()


def read_steps(*, check_crc: bool = True) -> Iterator[object]:
    dataset = tfrkit.tfds.open(ROBOT, check_crc=check_crc)
    for items in dataset.steps(), dataset.samples(KEYS):
        yield len(items)
        for number in range(min(len(items), 4)):
            yield tfds.plain(items[number]), tfds.plain(items[-1 - number])
    yield tfds.plain(dataset[1])


def damaged(
    index: Path, read: Callable[[], Iterator[object]], expected: list[object], data: bytes
) -> None:
    write_bytes(index, data)
    for value in read():
        assert value in expected


def forged(
    index: Path,
    read: Callable[[], Iterator[object]],
    mend: Callable[[bytearray], None],
    data: bytes,
) -> None:
    mend(mended := bytearray(data.ljust(44, b"\0")))
    write_bytes(index, mended)
    tfrkit.verify(ROBOT if index == STEP_INDEX else PACKED)
    list(read())


def gzip_index_seeds() -> Seeds:
    # So that a small file has several places.
    gzip_index._SPACING = 40_000
    deflater, packed = zlib.compressobj(wbits=31), b""
    for number in range(COUNT - 1):
        packed += deflater.compress(frame(example({"id": [number], "text": [b"ab" * 4000]})))
        packed += deflater.flush(zlib.Z_BLOCK)
    last = gzip.compress(frame(example({"id": [COUNT - 1]})), mtime=0)
    assert not tfr("index", "--force", write_bytes(PACKED, packed + deflater.flush() + last)).status
    sound = PACKED_INDEX.read_bytes()
    yield partial(damaged, PACKED_INDEX, read_packed, list(read_packed())), sound
    yield partial(forged, PACKED_INDEX, read_packed, mend_gzip_index), sound


def step_index_seeds() -> Seeds:
    assert not tfr("index", "--force", tfds.write_robot(ROBOT, [2, 1, 0, 3])).status
    sound = STEP_INDEX.read_bytes()
    yield partial(damaged, STEP_INDEX, read_steps, list(read_steps())), sound
    # Without checks, a piece may be any bytes of the shard.
    for read in read_steps, partial(read_steps, check_crc=False):
        yield partial(forged, STEP_INDEX, read, mend_step_index), sound
