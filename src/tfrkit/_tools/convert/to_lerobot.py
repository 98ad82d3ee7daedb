"""`--to lerobot` and `--to lerobot-v2.1`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from tfrkit._dataset.reader import Reader
from tfrkit._errors import UsageError
from tfrkit._lerobot.layout import INFO
from tfrkit._lerobot.plan import Conversion
from tfrkit._lerobot.staging import stage, staged, tell_losses
from tfrkit._lerobot.writing import V2Assembler, V3Assembler
from tfrkit._progress import track
from tfrkit._storage.base import File, join, split_name
from tfrkit._storage.commit import exists_error, install
from tfrkit._storage.inputs import Inputs
from tfrkit._storage.listing import files_below
from tfrkit._storage.made import MadeFolder
from tfrkit._storage.names import is_hidden
from tfrkit._tools.convert.folders import FolderTarget, Request
from tfrkit._tools.convert.work import Finished, UnitFiles
from tfrkit.tfds._declared import Declared
from tfrkit.tfds._episode import Episode
from tfrkit.tfds._restoring import Restorer
from tfrkit.tfds._stored import episodes_in

_WRITERS = {"lerobot": V3Assembler, "lerobot-v2.1": V2Assembler}
_SUBFOLDERS = ("data", "videos", "meta", "images")


class LeRobotTarget(FolderTarget):
    unit_bytes = 64 << 20

    def __init__(self, request: Request, reader: Reader) -> None:
        super().__init__(request, reader)
        if request.name is not None:
            raise UsageError("--name is for TFDS: a LeRobot folder has no name in it.")
        self._check_free()
        folder = MadeFolder.of(request.store, request.folder, request.declaration, {})
        self._declared = Declared(folder, Inputs((), (), folder))
        self._plan = Conversion(
            request.declaration, self._declared, request.fps, self._episodes(reader)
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
        return self._install(files.locations | kept)

    def _episodes(self, reader: Reader) -> Iterator[Episode]:
        """Reading ahead would only hold memory, since encoding is so much slower."""
        restorer = Restorer(self._declared, None, decode=False)
        for chunk in reader.chunks():
            yield from episodes_in(chunk, reader, restorer)

    def _check_free(self) -> None:
        """A run that was stopped in `_install` may have left empty folders."""
        store, folder = self.request.store, self.request.folder
        for name, entry in () if self.request.overwrite else store.list(folder).items():
            files = [entry] if isinstance(entry, File) else files_below(store, entry.path)
            if not is_hidden(name) and next(iter(files), None):
                raise exists_error(folder)

    def _install(self, files: Mapping[str, str]) -> list[str]:
        """`files` has a location for each name. The old info.json goes first, the new one last."""
        self._check_free()
        store, at = self.request.store, partial(join, self.request.folder)
        targets = {location: at(name) for name, location in files.items()}
        for folder in {split_name(target)[0] for target in targets.values()}:
            store.make_folder(folder)
        old = [file.path for name in _SUBFOLDERS for file in files_below(store, at(name))]
        install(
            store,
            {location: target for location, target in targets.items() if target != at(INFO)},
            sorted(old, key=lambda path: path != at(INFO)),
            last=lambda: install(store, {files[INFO]: at(INFO)}, []),
        )
        return list(targets.values())
