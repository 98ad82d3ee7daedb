"""ArrayRecord files. All but their signature is left until one is met."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfrkit._errors import UsageError
from tfrkit._framing.containers.base import Container, FileWriter, Locator, OpenPart

if TYPE_CHECKING:
    from tfrkit._framing.origin import Origin
    from tfrkit._framing.parts import Framing, Item
    from tfrkit._framing.window import Window
    from tfrkit._progress import Task
    from tfrkit._storage.base import Sink
    from tfrkit._storage.inputs import Shard

_SIGNATURE = b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f"


class ArrayRecord(Container):
    name, noun = "array_record", "an ArrayRecord file"

    def is_certain(self, window: Window, shard: Shard) -> bool:
        return window.view(0, len(_SIGNATURE)) == _SIGNATURE

    def scan(self, opened: OpenPart) -> Iterator[Item]:
        from tfrkit._framing.array_record import groups_from

        file, origin = opened.part.shard.file, opened.origin
        yield origin
        if origin.compression:
            raise UsageError(f"{file.path}: unpack this file from {origin.compression}.")
        yield from groups_from(file, origin, opened.part.number)

    def locate(
        self, shard: Shard, origin: Origin, framing: Framing, walk: Task | None
    ) -> Locator | None:
        from tfrkit._framing.array_record import ArrayRecordFile

        return None if origin.compression else ArrayRecordFile(shard.file)

    def writer(self, sink: Sink, compression: str | None) -> FileWriter:
        from tfrkit._framing.array_record import ArrayRecordWriter

        return ArrayRecordWriter(sink)
