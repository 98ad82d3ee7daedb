"""The dataset that a viewer serves, split by split."""

from __future__ import annotations

import os
import threading
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader, open_reader
from tfrkit._errors import UsageError
from tfrkit._framing.parts import Part
from tfrkit._storage.base import split_name
from tfrkit._storage.inputs import Inputs
from tfrkit._view.annotations import Annotations
from tfrkit._view.split import Split

if TYPE_CHECKING:
    from typing_extensions import Self

    from tfrkit._view.clauses import Clause
    from tfrkit._view.curves import Curves
    from tfrkit._view.search import Search

_MOST_SEARCHES = 4
_YIELDING_SECONDS = 0.1


class ServedDataset:
    """Opening it reads one chunk. The passes that read the rest end with the `with` block."""

    def __init__(self, paths: list[str], options: Options) -> None:
        skipping = replace(options, on_damage="skip", prefers_names=True)
        self.paths = paths
        self.reader = open_reader(paths, skipping, every_split=True)
        inputs = self.reader.inputs
        self.reader.make_replayable()
        self.reader.record_type()
        self.annotations = Annotations(inputs)
        groups: dict[str, list[Part]] = (
            {name: [] for name in inputs.tfds.splits} if inputs.tfds else {}
        )
        for part in self.reader.parts:
            groups.setdefault((inputs.tfds and part.shard.split) or "", []).append(part)
        self.splits = {
            name: Split(name, self.reader.over(parts), self.annotations, _missing(inputs, name))
            for name, parts in (groups or {"": []}).items()
        }
        self.title = inputs.tfds.info.name if inputs.tfds else _title(paths, self.reader)
        self._searches: dict[tuple[str, tuple[Clause, ...]], Search] = {}
        self._starting = threading.Lock()
        self._closing = threading.Event()
        self._totalling = threading.Thread(target=self._find_totals, daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._closing.set()
        if self._totalling.is_alive():
            self._totalling.join()
        for search in self._searches.values():
            search.close()

    def split(self, name: str | None) -> Split:
        if not name:
            return next(iter(self.splits.values()))
        if name not in self.splits:
            raise UsageError(f"there is no split {name!r}.")
        return self.splits[name]

    def search(self, split: Split, clauses: tuple[Clause, ...]) -> Search:
        """The last few are kept, so that paging and going back do not search again."""
        from tfrkit._view.search import Search

        searches, key = self._searches, (split.name, clauses)
        with self._starting:
            search = searches.pop(key) if key in searches else Search(split, clauses)
            searches[key] = search
            if len(searches) > _MOST_SEARCHES:
                searches.pop(next(iter(searches))).close()
        return search

    @cached_property
    def curves(self) -> Curves:
        from tfrkit._view.curves import Curves

        return Curves(self.reader)

    def start_totals(self) -> None:
        """The page calls for this once it has its first records, so they never wait for it."""
        with self._starting:
            if self._totalling.ident is None:
                self._totalling.start()

    def _find_totals(self) -> None:
        for split in self.splits.values():
            split.totals.count(self._closing.is_set)
        for split in self.splits.values():
            split.totals.measure(self._after_searches)

    def _after_searches(self) -> bool:
        """The statistics give way to a search. True if the viewer is closing."""
        while any(search.is_wanted for search in self._searches.copy().values()):
            self._closing.wait(_YIELDING_SECONDS)
        return self._closing.is_set()


def _missing(inputs: Inputs, split: str) -> list[str]:
    if inputs.tfds is None:
        return list(inputs.missing)
    names = set(inputs.tfds.info.splits[split].shard_names)
    return [path for path in inputs.missing if split_name(path)[1] in names]


def _title(paths: list[str], reader: Reader) -> str:
    if len(paths) == 1 and len(reader.inputs.shards) > 1:
        return os.path.basename(os.path.abspath(paths[0]))
    first, *others = (os.path.basename(shard.file.path) for shard in reader.inputs.shards)
    return f"{first} and {len(others):,} more" if others else first
