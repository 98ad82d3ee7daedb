"""`--to lerobot` and `--to lerobot-v2.1`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tfrkit._dataset.reader import Reader
from tfrkit._lerobot.layout import INFO
from tfrkit._lerobot.plan import Conversion
from tfrkit._lerobot.staging import stage, staged, tell_losses
from tfrkit._lerobot.writing import V2Assembler, V3Assembler
from tfrkit._progress import track
from tfrkit._tools.convert.folders import FolderTarget, Request
from tfrkit._tools.convert.work import Finished, UnitFiles
from tfrkit.tfds._episode import Episode
from tfrkit.tfds._restoring import Restorer
from tfrkit.tfds._stored import episodes_in

_WRITERS = {"lerobot": V3Assembler, "lerobot-v2.1": V2Assembler}
_SUBFOLDERS = ("data", "videos", "meta", "images")


class LeRobotTarget(FolderTarget):
    unit_bytes = 64 << 20

    def __init__(self, request: Request, reader: Reader) -> None:
        super().__init__(request, reader)
        request.check_free()
        self._plan = Conversion(
            request.declaration, request.declared(), request.fps, self._episodes(reader)
        )

    def write(self, reader: Reader, files: UnitFiles) -> Any:
        return stage(self._plan, self._episodes(reader), files.create)

    def commit(self, units: Sequence[Finished], files: UnitFiles) -> Sequence[str]:
        writer = _WRITERS[self.request.to](self._plan, files.create)
        size = sum(file.size or 0 for unit in units for file in unit.files.values())
        with track("Joining the episodes", size) as task:
            for unit in sorted(units, key=lambda unit: self.request.splits.index(unit.split)):
                for episode in staged(self._plan, unit.files, task):
                    writer.add(unit.split, episode)
            writer.close()
        tell_losses(unit.result for unit in units)
        kept = {name: file.location for name, file in writer.kept.items()}
        return self.request.install(files.locations | kept, last=INFO, replacing=_SUBFOLDERS)

    def _episodes(self, reader: Reader) -> Iterator[Episode]:
        """Reading ahead would only hold memory, since encoding is so much slower."""
        restorer = Restorer(self.request.declared(), None, decode=False)
        for chunk in reader.chunks():
            yield from episodes_in(chunk, reader, restorer)
