"""Finds every payload that does not decode."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterable, Iterator

from tfrkit._dataset.decoding import Decoding
from tfrkit._dataset.options import Options
from tfrkit._errors import Fault
from tfrkit._framing.frame import FRAMING_BYTES
from tfrkit._framing.parts import Item
from tfrkit._native import BadRecord, Chunk, WrongType
from tfrkit._records.recognition import fitting_name

# The types that nearly any payload fits.
_CATCH_ALL = ("fields", "raw")
_VOTERS = 16


class PayloadCheck:
    """Checks chunks against the dataset's one record type, on any number of threads."""

    def __init__(self, options: Options) -> None:
        self.decoding = Decoding(options)
        self._options = options
        self._settling = threading.Lock()

    def recognising(self, items: Iterable[Item]) -> Iterator[Item]:
        """As reading does, except that a few bad records cannot make the type one that fits all."""
        for item in items:
            with self._settling:
                if isinstance(item, Chunk) and not self.decoding.is_settled:
                    self.decoding = Decoding(self._options, _type_of_most(item))
                (item,) = self.decoding.recognising([item])
            yield item

    def bad_records(self, chunk: Chunk) -> list[tuple[int, BadRecord]]:
        """Each bad record's index and error."""
        found, start, span = [], 0, len(chunk)
        while start < len(chunk):
            try:
                self.decoding.record_type.check(chunk[start : start + span])
            except BadRecord as bad:
                index, cause = bad.args
                found.append((start + index, type(bad)(0, cause)))
                # Starting small again keeps a chunk of nothing but bad records linear.
                start, span = start + index + 1, 1
            else:
                start, span = start + span, 2 * span
        return found

    def fault(self, record: Chunk, bad: BadRecord) -> tuple[Fault, str | None]:
        """Also gives the type that the record reads as, if it has one."""
        origin, number, offset = record.place(0)
        cause = f"the payload does not decode: {bad.args[1]}"
        fitting = fitting_name(record) if isinstance(bad, WrongType) else "raw"
        if other := None if fitting in _CATCH_ALL else fitting:
            cause += f" (it reads as {other})"
        framing = FRAMING_BYTES if origin.container == "tfrecord" else 0
        return Fault(origin.path, number, offset, record.nbytes + framing, cause), other


def _type_of_most(chunk: Chunk) -> str | None:
    """A type with names that fits the chunk, or at least half of a sample of its records."""
    if (name := fitting_name(chunk)) not in _CATCH_ALL:
        return name
    sample = [chunk[at : at + 1] for at in range(0, len(chunk), 1 + len(chunk) // _VOTERS)]
    votes = Counter(fitting_name(record) for record in sample if record.nbytes)
    named = (name for name in votes if name not in _CATCH_ALL)
    return next((name for name in named if 2 * votes[name] >= votes.total()), None)
