"""Where among a split's intact records its damage lies."""

from __future__ import annotations

import math
from bisect import bisect_left

from tfrkit._errors import Fault
from tfrkit._native import Chunk


class Gaps:
    def __init__(self, paths: list[str], missing: list[str]) -> None:
        self._order: dict[str, float] = {path: bisect_left(paths, path) - 0.5 for path in missing}
        self._order |= {path: at for at, path in reversed(list(enumerate(paths)))}
        self._seen = 0
        self._waiting: list[Fault] = []
        self._placed: list[tuple[int, Fault]] = []

    def own(self, faults: list[Fault]) -> list[Fault]:
        return [fault for fault in faults if fault.path in self._order]

    def place(self, faults: list[Fault], record: int, chunk: Chunk | None) -> None:
        """Puts before `record` the faults that precede its chunk, or at the end all of them."""
        waiting = self._waiting + self.own(faults[self._seen :])
        self._seen, self._waiting = len(faults), []
        for fault in waiting:
            if chunk is None or self._precedes(fault, chunk):
                self._placed.append((record, fault))
            else:
                self._waiting.append(fault)

    def by_record(self) -> dict[int, list[Fault]]:
        found: dict[int, list[Fault]] = {}
        for record, fault in self._placed:
            found.setdefault(record, []).append(fault)
        return found

    def _precedes(self, fault: Fault, chunk: Chunk) -> bool:
        origin, number, _ = chunk.place(0)
        # A fault of a whole file, such as that it is too short, comes after the file's records.
        record = math.inf if fault.record is None else fault.record
        return (self._order[fault.path], record) <= (self._order[origin.path], number)
