"""The intact records of one split, by number, whether or not they have been counted yet."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing

from tfrkit._dataset.reader import Reader
from tfrkit._errors import UsageError
from tfrkit._framing.parts import Meter
from tfrkit._native import Chunk
from tfrkit._view.annotations import Annotations
from tfrkit._view.record import OpenedRecord, open_record
from tfrkit._view.totals import Totals

# A page's pictures are asked for one by one, just after the page.
_CACHED_BYTES = 40 << 20
_CACHED_RECORDS = 256


class Split:
    def __init__(
        self, name: str, reader: Reader, annotations: Annotations, missing: list[str]
    ) -> None:
        self.name, self.reader, self.annotations = name, reader, annotations
        self.totals = Totals(reader, missing)
        self._recent: OrderedDict[int, OpenedRecord] = OrderedDict()
        self._lock = threading.Lock()

    def chunks_from(self, start: int) -> Generator[Chunk, None, None]:
        """Damage is passed over in silence here, since the count reports it."""
        parts, first = self.totals.parts_from(start)
        with closing(self.reader.but(parts=parts, skip=start - first).items(Meter())) as items:
            yield from (item for item in items if isinstance(item, Chunk))

    def singles(self, numbers: Iterable[int]) -> Generator[tuple[int, Chunk], None, None]:
        """The records of these rising numbers, as far as there are any. It jumps where it can."""
        chunks, chunk, start = None, Chunk([]), 0
        with ExitStack() as reading:
            for number in numbers:
                end = start + len(chunk)
                if chunks is None or (number > end and self.totals.start_for(number) > end):
                    reading.close()
                    chunks = reading.enter_context(closing(self.chunks_from(number)))
                    chunk, start = Chunk([]), number
                while number >= start + len(chunk):
                    start += len(chunk)
                    if not (chunk := next(chunks, Chunk([]))):
                        return
                yield number, chunk[number - start : number - start + 1]

    def recent_names(self) -> set[str]:
        with self._lock:
            records = [record for record in self._recent.values() if not record.error]
        return {name for record in records for name in record.by_name}

    def record(self, number: int) -> OpenedRecord:
        with self._lock:
            if number in self._recent:
                self._recent.move_to_end(number)
                return self._recent[number]
        for _, single in list(self.singles([number])):
            return self.opened(number, single)
        raise UsageError(f"there is no record {number:,}.")

    def opened(self, number: int, single: Chunk) -> OpenedRecord:
        """Decodes a chunk of one record, and keeps it for a while."""
        record = open_record(number, single, self.reader.decoding, self.annotations)
        with self._lock:
            recent = self._recent
            recent[number] = record
            recent.move_to_end(number)
            held = sum(each.weight for each in recent.values())
            while len(recent) > (1 if held > _CACHED_BYTES else _CACHED_RECORDS):
                held -= recent.popitem(last=False)[1].weight
        return record
