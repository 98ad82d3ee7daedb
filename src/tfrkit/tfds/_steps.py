"""RLDS episodes by step and by window."""

from __future__ import annotations

import operator
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._errors import LossWarning, UsageError
from tfrkit._parse.ragged import splits_of
from tfrkit._threads import ordered_map
from tfrkit.tfds._items import Item, Items
from tfrkit.tfds._jobs import on_threads
from tfrkit.tfds._restoring import Field, Record
from tfrkit.tfds._source import Source
from tfrkit.tfds._values import Values, as_array

MASK = "mask"
_STEPS_PER_JOB = 32
_Times = NDArray[np.int64]


class Episodes:
    """Records that hold steps."""

    def __init__(self, source: Source, name: str) -> None:
        declared = source.restorer.declared
        if declared.steps is None:
            raise UsageError(f"{declared.features_path} declares no sequence of steps.")
        self.path = declared.steps.path
        if not any(map(declared.is_step, source.restorer.leaves)):
            raise UsageError(f"select leaves no declared feature of {'/'.join(self.path)!r}.")
        self.source = source
        self.name = name
        self._lengths: NDArray[np.int64] | None = None

    def records(self) -> Iterator[Record]:
        return chain.from_iterable(self.source.jobs())

    def lengths(self) -> NDArray[np.int64]:
        """The first call reads every record, and decodes no element."""
        if self._lengths is None:
            self._lengths = np.fromiter((record.step_count for record in self.records()), np.int64)
        return self._lengths

    def fields(self, record: Record) -> list[Field]:
        """The features of the steps, time first, with their paths within a step."""
        depth = len(self.path)
        inside = [field for field in record.fields if field[0][:depth] == self.path]
        for path, stored in record.undeclared.items():
            if path[:depth] == self.path and (values := self._by_step(path, stored, record)):
                inside.append((path, values, None))
        return [(path[depth:], values, leaf) for path, values, leaf in inside]

    def _by_step(self, path: tuple[str, ...], stored: Any, record: Record) -> Values | None:
        """Outside ragged keys, TFDS stores the same number of values for each step."""
        if stored is None or len(stored) % record.step_count or "ragged_" in path[-1]:
            self.source.restorer.warn_once(
                f"feature {'/'.join(path)!r} has no declared shape that divides it into steps, so"
                " it is left out of steps and windows. Whole episodes have it.",
                LossWarning,
            )
            return None
        width = len(stored) // record.step_count
        return Values(as_array(stored).reshape(record.step_count, *([] if width == 1 else [width])))


class _Cuts(Items):
    """Items that each start at some step of an episode, and span `size` steps if it has them."""

    def __init__(self, episodes: Episodes, size: int, stride: int, *, fewest: int) -> None:
        self._episodes = episodes
        self._size, self._stride, self._fewest = size, stride, fewest

    @abstractmethod
    def _item(self, record: Record, fields: list[Field], rows: _Times, start: int) -> Item:
        """The item that starts at step `start`, whose steps are those `rows` of `fields`."""

    def __len__(self) -> int:
        return int(self._firsts[-1])

    def __iter__(self) -> Iterator[Item]:
        return chain.from_iterable(ordered_map(lambda job: self._cut(*job), self._jobs()))

    def _fetch(self, indices: Sequence[int]) -> list[Item]:
        wanted = defaultdict(list)
        episodes = self._firsts.searchsorted(indices, "right") - 1
        for position, episode in enumerate(episodes.tolist()):
            wanted[episode].append(position)
        starts = (np.asarray(indices, np.int64) - self._firsts[episodes]) * self._stride

        def job(episode: int) -> Iterator[tuple[int, Item]]:
            record, positions = self._episodes.source.record(episode), wanted[episode]
            yield from zip(positions, self._cut(record, starts[positions]), strict=True)

        items = dict(on_threads(map(job, wanted)))
        return [items[position] for position in range(len(indices))]

    @cached_property
    def _firsts(self) -> NDArray[np.int64]:
        """The index of each episode's first item, and last of all their count."""
        room = self._episodes.lengths() - self._fewest
        return splits_of(np.maximum(room // self._stride + 1, 0))

    def _jobs(self) -> Iterator[tuple[Record, _Times]]:
        count = max(1, _STEPS_PER_JOB // self._stride)
        for record in self._episodes.records():
            starts = range(0, record.step_count - self._fewest + 1, self._stride)
            for first in range(0, len(starts), count):
                yield record, np.array(starts[first : first + count])

    def _cut(self, record: Record, starts: _Times) -> Iterator[Item]:
        """Decodes now the steps that the items need, each once, and copies them out later."""
        times = np.minimum(starts[:, None] + np.arange(self._size), record.step_count - 1)
        needed = np.unique(times)
        fields = record.decoded(
            (path, values.take(needed), leaf)
            for path, values, leaf in self._episodes.fields(record)
        )
        pairs = zip(needed.searchsorted(times), starts.tolist(), strict=True)
        return (self._item(record, fields, rows, start) for rows, start in pairs)


class Steps(_Cuts):
    """The steps of all episodes in turn: iterable, `len()`, `[i]`, slices."""

    def __init__(self, episodes: Episodes) -> None:
        super().__init__(episodes, 1, 1, fewest=1)

    def __repr__(self) -> str:
        return f"{self._episodes.name}.steps()"

    def _item(self, record: Record, fields: list[Field], rows: _Times, start: int) -> Item:
        row = rows.item()
        return record.nested((path, values.row(row), leaf) for path, values, leaf in fields)


class Windows(_Cuts):
    """Runs of steps within episodes, time first: iterable, `len()`, `[i]`, slices."""

    def __init__(self, episodes: Episodes, size: int, stride: int, *, pad: bool) -> None:
        size, stride = _positive("size", size), _positive("stride", stride)
        super().__init__(episodes, size, stride, fewest=1 if pad else size)
        self._pad = pad

    def __repr__(self) -> str:
        return (
            f"{self._episodes.name}.windows({self._size}, stride={self._stride}, pad={self._pad})"
        )

    def _item(self, record: Record, fields: list[Field], rows: _Times, start: int) -> Item:
        item = record.nested((path, values.take(rows), leaf) for path, values, leaf in fields)
        if self._pad:
            if MASK in item:
                raise UsageError(f"pad would replace the steps' own {MASK!r}: select without it.")
            item[MASK] = np.arange(self._size) < record.step_count - start
        return item


def _positive(name: str, value: Any) -> int:
    if not hasattr(value, "__index__") or not 0 < value < 1 << 31:
        raise UsageError(f"{name} must be a whole number from 1 to 2**31 - 1, not {value!r}")
    return operator.index(value)
