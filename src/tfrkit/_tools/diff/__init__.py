"""Compares two datasets as messages, in order or as multisets, or by their distributions."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Literal, overload

import numpy as np
from numpy.typing import NDArray

from tfrkit._dataset.choosing import recognise_folder
from tfrkit._dataset.decoding import Decoding
from tfrkit._dataset.options import Options, ReadingKeywords
from tfrkit._dataset.reader import Reader, open_reader
from tfrkit._errors import UsageError
from tfrkit._native import Chunk
from tfrkit._records.base import RecordType
from tfrkit._storage.inputs import Paths, find_inputs, listed
from tfrkit._tools.diff.distributions import DriftReport, compare_distributions
from tfrkit._tools.diff.records import ABSENT, canonical, differing_features, summary

if TYPE_CHECKING:
    from typing_extensions import Unpack

THRESHOLD = 0.1
_MOST_DIFFERENCES = 20
_DIGEST_BYTES = 16


@dataclass(frozen=True)
class Difference:
    """What each side holds, as text for people. With no `feature`, one side lacks the record."""

    record: int
    feature: str | None
    a: str
    b: str


@dataclass(frozen=True)
class DiffReport:
    """`differing` counts the records without an equal; `differences` shows the first few."""

    equal: bool
    records_a: int
    records_b: int
    differing: int
    differences: tuple[Difference, ...]


@overload
def diff(
    a: Paths,
    b: Paths,
    *,
    unordered: bool = ...,
    stats: Literal[False] = ...,
    **reading: Unpack[ReadingKeywords],
) -> DiffReport: ...
@overload
def diff(
    a: Paths,
    b: Paths,
    *,
    unordered: bool = ...,
    stats: Literal[True],
    threshold: float | None = ...,
    **reading: Unpack[ReadingKeywords],
) -> DriftReport: ...
@overload
def diff(
    a: Paths,
    b: Paths,
    *,
    unordered: bool = ...,
    stats: bool,
    threshold: float | None = ...,
    **reading: Unpack[ReadingKeywords],
) -> DiffReport | DriftReport: ...
def diff(
    a: Paths,
    b: Paths,
    *,
    unordered: bool = False,
    stats: bool = False,
    threshold: float | None = None,
    **reading: Unpack[ReadingKeywords],
) -> DiffReport | DriftReport:
    """Compares messages, whatever their sharding, compression, key order and encoding.

    Args:
        a: One dataset, as for `tfrkit.open`, whose keywords `reading` takes for both.
        b: The other.
        unordered: Whether to ignore the records' order. Repeats still count.
        stats: Whether to compare each feature's distribution, and not the records.
        threshold: With `stats`, the highest score that passes, from 0 to 1. It is 0.1 unless given.
    """
    if threshold is not None and not stats:
        raise UsageError("a threshold is for comparing distributions: add --stats.")
    if threshold is not None and not (isinstance(threshold, int | float) and 0 <= threshold <= 1):
        raise UsageError(f"the threshold must be a number from 0 to 1, not {threshold!r}.")
    readers = _open_both(a, b, Options(**reading))
    if unordered and not stats:
        for reader in readers:
            reader.make_replayable()
    _agree_on_type(*readers)
    if stats:
        return compare_distributions(*readers, THRESHOLD if threshold is None else threshold)
    return (_compare_as_multisets if unordered else _compare_in_order)(*readers)


def _open_both(a: Paths, b: Paths, options: Options) -> tuple[Reader, Reader]:
    sides = listed(a), listed(b)
    if all("-" in side for side in sides):
        raise UsageError("only one of the two datasets can be standard input.")
    # A split is for the TFDS side, where the other is a plain copy of it.
    has_splits = [options.split is not None and _has_splits(side, options) for side in sides]
    left, right = (
        open_reader(side, options if has or not any(has_splits) else replace(options, split=None))
        for side, has in zip(sides, has_splits, strict=True)
    )
    return left, right


def _has_splits(paths: Paths, options: Options) -> bool:
    inputs = find_inputs(
        paths,
        storage_options=options.storage_options,
        every_split=True,
        allow_missing=True,
        recognise=recognise_folder,
    )
    return any(shard.split is not None for shard in inputs.shards)


def _agree_on_type(a: Reader, b: Reader) -> None:
    first, second = a.record_type().name, b.record_type().name
    if first == second:
        return
    if not (a.decoding.is_settled and b.decoding.is_settled):
        name = first if a.decoding.is_settled else second
    elif {first, second} == {"example", "sequence_example"}:
        name = "sequence_example"
    else:
        name = "raw"
        warnings.warn(
            f"the first dataset reads as {first} and the second as {second}, so their payloads"
            " are compared as bytes. Use -r to compare them as one type.",
            stacklevel=3,
        )
    for reader in (a, b):
        reader.decoding = Decoding(reader.options, name)


class _Cursor:
    """Hands out a dataset's records in runs of any length, each with its canonical bytes."""

    def __init__(self, reader: Reader) -> None:
        self.position = 0
        self._results = reader.decode(
            lambda kind, chunk: (chunk, canonical(kind, chunk)), label="Comparing"
        )
        self._chunk = Chunk([])
        self._forms: list[bytes] = []

    def available(self) -> int:
        """How many records can be taken now. 0 is the end."""
        if not self._forms:
            self._chunk, self._forms = next(self._results, (self._chunk, []))
        return len(self._forms)

    def take(self, count: int) -> tuple[Chunk, list[bytes]]:
        taken = self._chunk[:count], self._forms[:count]
        self._chunk, self._forms = self._chunk[count:], self._forms[count:]
        self.position += count
        return taken

    def close(self) -> None:
        self._results.close()


def _compare_in_order(a: Reader, b: Reader) -> DiffReport:
    kind, differing = a.decoding.record_type, 0
    shown: list[Difference] = []
    with closing(_Cursor(a)) as left, closing(_Cursor(b)) as right:
        while count := min(left.available(), right.available()):
            first = left.position
            (ours, our_forms), (theirs, their_forms) = left.take(count), right.take(count)
            if our_forms == their_forms:
                continue
            unequal = [at for at in range(count) if our_forms[at] != their_forms[at]]
            differing += len(unequal)
            found = (
                Difference(first + at, *feature)
                for at in unequal
                for feature in differing_features(kind, ours[at : at + 1], theirs[at : at + 1])
            )
            shown += islice(found, _MOST_DIFFERENCES - len(shown))
        for cursor in (left, right):
            if cursor.available() and len(shown) < _MOST_DIFFERENCES:
                number = cursor.position
                shown.append(_unmatched(kind, number, cursor.take(1)[0], in_a=cursor is left))
            while count := cursor.available():
                cursor.take(count)
    differing += abs(left.position - right.position)
    return DiffReport(not differing, left.position, right.position, differing, tuple(shown))


def _unmatched(kind: RecordType, number: int, record: Chunk, *, in_a: bool) -> Difference:
    text = summary(kind, record)
    return Difference(number, None, text if in_a else ABSENT, ABSENT if in_a else text)


def _compare_as_multisets(a: Reader, b: Reader) -> DiffReport:
    (ours, our_numbers), (theirs, their_numbers) = _sorted_digests(a), _sorted_digests(b)
    only_a, only_b = our_numbers[_surplus(ours, theirs)], their_numbers[_surplus(theirs, ours)]
    shown = [
        _unmatched(reader.decoding.record_type, number, record, in_a=reader is a)
        for reader, numbers in ((a, only_a), (b, only_b))
        for number, record in _fetch(reader, np.sort(numbers)[: _MOST_DIFFERENCES // 2].tolist())
    ]
    differing = len(only_a) + len(only_b)
    return DiffReport(not differing, len(ours), len(theirs), differing, tuple(shown))


def _sorted_digests(reader: Reader) -> tuple[NDArray[np.bytes_], NDArray[np.intp]]:
    """A digest of each record, and the number of the record that each stands for."""

    def digest(kind: RecordType, chunk: Chunk) -> bytes:
        hashes = map(hashlib.sha256, canonical(kind, chunk))
        return b"".join([hashed.digest()[:_DIGEST_BYTES] for hashed in hashes])

    joined = b"".join(reader.decode(digest, label="Comparing"))
    digests = np.frombuffer(joined, f"S{_DIGEST_BYTES}")
    numbers = np.argsort(digests, kind="stable")
    return digests[numbers], numbers


def _surplus(ours: NDArray[np.bytes_], theirs: NDArray[np.bytes_]) -> NDArray[np.bool_]:
    """Marks the copies of each digest beyond as many as `theirs` has. Both are sorted."""
    earlier_copies = np.arange(len(ours)) - np.searchsorted(ours, ours)
    their_copies = np.searchsorted(theirs, ours, "right") - np.searchsorted(theirs, ours)
    return earlier_copies >= their_copies


def _fetch(reader: Reader, numbers: list[int]) -> Iterator[tuple[int, Chunk]]:
    """The records with these numbers, which are in order."""
    if not numbers:
        return
    first = 0
    for chunk in reader.window(limit=numbers[-1] + 1).chunks():
        for at in (number - first for number in numbers if 0 <= number - first < len(chunk)):
            yield first + at, chunk[at : at + 1]
        first += len(chunk)
