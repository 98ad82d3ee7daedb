"""Finds which of any number of values repeat an earlier one, exactly and in bounded memory.

Values are held in a set until it is full. Those that come later and are not in it go to files by
their hash, so equal ones meet in one file, which is then searched in the same way. A hash decides
only where a value waits.
"""

from __future__ import annotations

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import IO

import numpy as np

from tfrkit._storage.base import naming

FIRST, _REPEAT, _FIRST_BUCKET = 0, 1, 2
_BUCKET_BITS = 5
_HELD_BYTES = 64 << 20
# Of a bytes object and its place in a set.
_BOOKKEEPING_BYTES = 100
_BLOCK_BYTES = 1 << 20


def find_repeats(runs: Iterable[list[bytes | None]], stack: ExitStack, depth: int = 0) -> IO[bytes]:
    """A file, open until `stack` closes, with a byte for each value: `FIRST` or another.

    None is never a first. The files have no names, so a kill leaves nothing.
    """
    verdicts = _temporary(stack)
    with ExitStack() as inner:
        buckets: dict[int, IO[bytes]] = defaultdict(lambda: _temporary(inner))
        _sift(runs, depth, verdicts, buckets)
        found = {at: find_repeats(_runs(file), inner, depth + 1) for at, file in buckets.items()}
        with _naming():
            verdicts.seek(0)
            while found and (block := verdicts.read(_BLOCK_BYTES)):
                routes = np.frombuffer(block, np.uint8).copy()
                for bucket, file in found.items():
                    places = np.flatnonzero(routes == bucket)
                    routes[places] = np.frombuffer(file.read(len(places)), np.uint8)
                verdicts.seek(-len(block), 1)
                verdicts.write(routes.tobytes())
            verdicts.seek(0)
    return verdicts


def _sift(
    runs: Iterable[list[bytes | None]], depth: int, routes: IO[bytes], buckets: dict[int, IO[bytes]]
) -> None:
    """Writes each value's verdict, or else the bucket that it went to."""
    seen: set[bytes | None] = set()
    room, shift, mask = _HELD_BYTES, _BUCKET_BITS * depth, (1 << _BUCKET_BITS) - 1
    for run in runs:
        found, waiting = bytearray(), defaultdict(list)
        for value in run:
            if value is None or value in seen:
                found.append(_REPEAT)
            elif room > 0:
                seen.add(value)
                room -= len(value) + _BOOKKEEPING_BYTES
                found.append(FIRST)
            else:
                found.append(bucket := _FIRST_BUCKET + (hash(value) >> shift & mask))
                waiting[bucket].append(value)
        with _naming():
            routes.write(found)
            for bucket, values in waiting.items():
                pickle.dump(values, buckets[bucket])


def _runs(bucket: IO[bytes]) -> Iterator[list[bytes | None]]:
    """The file is closed at its end, which frees its space."""
    with _naming(), bucket:
        bucket.seek(0)
        run: list[bytes | None] = []
        start = 0
        with suppress(EOFError):
            while True:
                run += pickle.load(bucket)
                if bucket.tell() - start > _BLOCK_BYTES:
                    yield run
                    run, start = [], bucket.tell()
        yield run


def _temporary(stack: ExitStack) -> IO[bytes]:
    with _naming():
        file = tempfile.TemporaryFile(prefix="tfrkit-")  # noqa: SIM115

    @stack.callback
    def close() -> None:
        with suppress(OSError):  # Bytes that a full disk refused would fail once more here.
            file.close()

    return file


def _naming() -> AbstractContextManager[None]:
    return naming(f"a temporary file of --dedupe in {tempfile.gettempdir()} (set by TMPDIR)")
