"""TFRecord files."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

from tfrkit._framing.containers.base import Container, FileWriter, Locator, OpenPart
from tfrkit._framing.frame import HEADER_BYTES, LARGE_RECORD_BYTES
from tfrkit._framing.resync import mended_size
from tfrkit._framing.tfrecord import TFRecordScan
from tfrkit._framing.window import SEARCHED_BYTES, Window
from tfrkit._native import find_header, header_length, scan
from tfrkit._storage.local import LocalFile
from tfrkit._threads import ordered_map

if TYPE_CHECKING:
    from tfrkit._framing.origin import Origin
    from tfrkit._framing.parts import Framing, Item, Part
    from tfrkit._progress import Task
    from tfrkit._storage.base import Sink
    from tfrkit._storage.inputs import Shard

# A smaller file is counted sooner than threads can be started.
_THREADED_BYTES = 8 << 20


class TFRecord(Container):
    name, noun = "tfrecord", "a TFRecord file"

    def is_certain(self, window: Window, shard: Shard) -> bool:
        window.need(HEADER_BYTES)
        is_sound = not window.held or header_length(window.view()) is not None
        return is_sound or mended_size(window) is not None

    def is_likely(self, window: Window) -> bool:
        return find_header(window.view(0, SEARCHED_BYTES)) is not None

    def scan(self, opened: OpenPart) -> Iterator[Item]:
        part, framing, origin, window, inflater = opened
        yield origin
        records = TFRecordScan(window, origin, inflater, part.number)
        yield from records.items(check_crc=framing.check_crc, skip=framing.skip_damage)

    def count(self, part: Part, task: Task) -> int | None:
        """One thread checks while another reads."""
        if not isinstance(part.shard.file, LocalFile) or (part.stored_bytes or 0) < _THREADED_BYTES:
            return None
        count = checked = 0
        runs = ordered_map(
            _checked,
            _unchecked_runs(part),
            threads=2,
            is_large=lambda run: len(run) > LARGE_RECORD_BYTES,
        )
        with closing(runs):
            for records, size, is_sound in runs:
                if not is_sound:
                    return None
                count, checked = count + records, checked + size
                task.done += size
        return count if checked == part.stored_bytes else None

    def locate(
        self, shard: Shard, origin: Origin, framing: Framing, walk: Task | None
    ) -> Locator | None:
        from tfrkit._framing.extent import walked
        from tfrkit._framing.index import load_index

        index = load_index(shard, framing) if origin.compression in (None, "gzip") else None
        may_walk = index is None and walk and origin.is_plain
        return walked(shard.file, framing.check_crc, walk) if may_walk else index

    def writer(self, sink: Sink, compression: str | None) -> FileWriter:
        from tfrkit._framing.sink import RecordSink

        return RecordSink(sink, compression)


def _unchecked_runs(part: Part) -> Iterator[memoryview]:
    """The file's bytes, cut where its lengths say that records end."""
    with part.shard.file.open() as stream:
        window = Window(stream)
        # A wrong length here would have the window hold all that it claims.
        while window.need(HEADER_BYTES) and header_length(view := window.view()) is not None:
            _, used, _, size = scan(view, None, 0, 0, delimited=False, check_crc=False)
            if used:
                window.advance(used)
                yield view[:used]
            elif not (size and window.fill(size)):
                return


def _checked(run: memoryview) -> tuple[int, int, bool]:
    chunk, used, _, _ = scan(run, None, 0, 0, delimited=False, check_crc=True)
    return len(chunk), used, used == len(run)
