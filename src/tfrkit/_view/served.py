"""The dataset that a viewer serves, split by split."""

from __future__ import annotations

import os
import threading
from dataclasses import replace
from typing import TYPE_CHECKING

from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader, open_reader
from tfrkit._errors import UsageError
from tfrkit._framing.parts import Part
from tfrkit._view.annotations import Annotations
from tfrkit._view.split import Split

if TYPE_CHECKING:
    from typing_extensions import Self


class ServedDataset:
    """Opening it reads one chunk. The passes that read the rest end with the `with` block."""

    def __init__(self, paths: list[str], options: Options) -> None:
        skipping = replace(options, on_damage="skip", prefers_names=True)
        self.reader = open_reader(paths, skipping, every_split=True)
        inputs = self.reader.inputs
        self.reader.make_replayable()
        self.reader.record_type()
        self.annotations = Annotations(inputs)
        groups: dict[str, list[Part]] = {}
        for part in self.reader.parts:
            groups.setdefault((inputs.tfds and part.shard.split) or "", []).append(part)
        self.splits = {
            name: Split(name, self.reader.over(parts), self.annotations)
            for name, parts in (groups or {"": []}).items()
        }
        self.title = inputs.tfds.info.name if inputs.tfds else _title(self.reader)
        self._starting = threading.Lock()
        self._closing = threading.Event()
        self._totalling = threading.Thread(target=self._find_totals, daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._closing.set()
        if self._totalling.is_alive():
            self._totalling.join()

    def split(self, name: str | None) -> Split:
        if not name:
            return next(iter(self.splits.values()))
        if name not in self.splits:
            raise UsageError(f"there is no split {name!r}.")
        return self.splits[name]

    def start_totals(self) -> None:
        """The page calls for this once it has its first records, so they never wait for it."""
        with self._starting:
            if self._totalling.ident is None:
                self._totalling.start()

    def _find_totals(self) -> None:
        for split in self.splits.values():
            split.totals.count(self._closing)
        for split in self.splits.values():
            split.totals.measure(self._closing)


def _title(reader: Reader) -> str:
    first, *others = (os.path.basename(shard.file.path) for shard in reader.inputs.shards)
    return f"{first} and {len(others):,} more" if others else first
