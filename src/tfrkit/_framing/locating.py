"""Where a file's records are: the one answer, for random access, skipping and splitting."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from tfrkit._errors import Fault
from tfrkit._framing.containers import CONTAINERS
from tfrkit._framing.frame import HEADER_BYTES
from tfrkit._framing.made import MadeRecords
from tfrkit._framing.origin import Origin
from tfrkit._framing.parts import Framing, Meter, Part, listed_count
from tfrkit._framing.reading import read_part
from tfrkit._native import header_length
from tfrkit._storage.made import MadeFile

if TYPE_CHECKING:
    from tfrkit._framing.containers.base import Locator
    from tfrkit._progress import Task
    from tfrkit._storage.inputs import Shard


def find_origin(shard: Shard, framing: Framing) -> Origin | Fault:
    """How a file that is no pipe is laid out, or why it is no container of ours."""
    file = shard.file
    if isinstance(file, MadeFile):
        return MadeRecords(file).origin
    may_be_plain = framing.container in ("auto", "tfrecord")
    if may_be_plain and file.size and header_length(file.read_range(0, HEADER_BYTES)) is not None:
        return Origin(file.path)
    with closing(read_part(Part(shard), framing, Meter())) as items:
        return next(item for item in items if isinstance(item, Origin | Fault))


def locate(shard: Shard, framing: Framing, walk: Task | None = None) -> Locator | None:
    """As `Container.locate`. It numbers damaged records too, unlike a pass that skips them."""
    if isinstance(shard.file, MadeFile):
        return MadeRecords(shard.file)
    if shard.file.size is None or isinstance(origin := find_origin(shard, framing), Fault):
        return None
    found = CONTAINERS[origin.container].locate(shard, origin, framing, walk)
    # A scan tells of a shard that is not as long as it is listed.
    return found if found is not None and shard.expected in (None, len(found)) else None


def seek(parts: Sequence[Part], skip: int, framing: Framing) -> tuple[Sequence[Part], int]:
    """Passes over records without reading them. Gives what is left, and what to skip in that."""
    for position, part in enumerate(parts):
        shard, rest = part.shard, parts[position:]
        if not skip or framing.skip_damage or part != Part(shard):
            return rest, skip
        count = listed_count(shard)
        if count is None or count > skip:
            if (locator := locate(shard, framing)) is None:
                return rest, skip
            if count is not None or len(locator) > skip:
                start = locator.part(shard, shard.start + skip) or part
                return [start, *rest[1:]], skip - max(start.number - shard.start, 0)
            count = len(locator)
        skip -= count
    return [], skip
