"""Counts records. Sound local files take a shortcut: one thread checks while another reads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from tfrkit._framing.boundaries import is_local
from tfrkit._framing.frame import HEADER_BYTES
from tfrkit._framing.origin import Origin
from tfrkit._framing.window import Window
from tfrkit._native import header_length, scan
from tfrkit._progress import Task, track
from tfrkit._threads import ordered_map

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._framing.parts import Part

# A smaller file is counted sooner than threads can be started.
_THREADED_BYTES = 8 << 20


def count_files(reader: Reader) -> list[tuple[str, int]]:
    """The path and count of each file that opens, for a reader of whole files or TFDS slices."""
    framing = reader.options.framing
    may_be_sound = framing.container in ("auto", "tfrecord") and not framing.skip_damage
    are_local = all(is_local(part.shard.file) for part in reader.parts)
    counts = list(_while_sound(reader.parts)) if may_be_sound and are_local else []
    # The general pass starts at the first file that is in doubt, and tells what is wrong with it.
    rest = reader.over(reader.parts[len(counts) :]) if counts else reader
    for item in rest.framed(label="Counting"):
        if isinstance(item, Origin):
            counts.append((item.path, 0))
        else:
            counts[-1] = counts[-1][0], counts[-1][1] + len(item)
    return counts


def _while_sound(parts: Sequence[Part]) -> Iterator[tuple[str, int]]:
    with track("Counting", sum(part.stored_bytes or 0 for part in parts)) as task:
        for part in parts:
            shard, file = part.shard, part.shard.file
            if (file.size or 0) < _THREADED_BYTES or shard.start or shard.stop is not None:
                return
            count = _count_if_sound(part, task)
            if count is None or shard.expected not in (None, count):
                return
            yield file.path, count


def _count_if_sound(part: Part, task: Task) -> int | None:
    count = checked = 0
    with closing(ordered_map(_checked, _unchecked_runs(part), threads=2)) as runs:
        for records, size, is_sound in runs:
            if not is_sound:
                return None
            count, checked = count + records, checked + size
            task.done += size
    return count if checked == part.stored_bytes else None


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
