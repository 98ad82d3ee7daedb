"""What a TFDS dataset, its slices, steps, windows and samples have in common."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, SupportsIndex, overload

import numpy as np

from tfrkit._dataset.epoch.drafting import Blocks, Drafting
from tfrkit._errors import DataError, counted
from tfrkit._parse.ragged import Ragged
from tfrkit._threads import ordered_map
from tfrkit.tfds._drafts import Draft, batch_of, finished, in_jobs, item_of, work_of
from tfrkit.tfds._episode import Item
from tfrkit.tfds._episodes import Episodes

_FETCHED_AT_ONCE = 32
# Elements for one thread to decode at a time: in a pass, and of the few that a caller waits for.
ELEMENTS_IN_PASS, _ELEMENTS_IN_FETCH = 64, 8


class Items(Sequence[Item], Drafting):
    """Nested dicts of arrays, in order or by index. It can be pickled, and used after a fork."""

    _episodes: Episodes

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_source" in state or "_fewest" in state:
            from tfrkit.tfds._released import remade

            state = vars(remade(state))
        vars(self).update(state)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> Items: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Item | Items:
        if isinstance(index, slice):
            return _Slice(self, range(len(self))[index])
        (draft,) = self._drafts(self._in_range([index]))
        return item_of(draft, {})

    def __getitems__(self, indices: Iterable[SupportsIndex]) -> list[Item]:
        """A batch, as PyTorch's DataLoader asks for it.

        Its default collate refuses arrays of objects and `Ragged`, so here those are lists; and
        uint64 scalars, so those are arrays.
        """
        jobs = in_jobs(self._drafts(self._in_range(indices)), _ELEMENTS_IN_FETCH)
        return list(map(_collatable, self._finish(jobs, skips=False)))

    def _work(self, draft: Draft) -> int:
        return work_of(draft)

    def _items(self, drafts: Sequence[Draft]) -> list[Item]:
        known: Any = {}
        return [_collatable(item_of(draft, known)) for draft in drafts]

    def _batch(self, drafts: Sequence[Draft]) -> Item:
        return batch_of(drafts)

    def _pass_over(self, error: DataError) -> None:
        self._episodes.stored.reader.pass_over(error)

    def _finish(
        self, jobs: Iterable[list[Draft]], *, skips: bool = True, overlap: bool = False
    ) -> Iterator[Item]:
        work = partial(finished, overlap=overlap)
        # With nothing to decode the work is Python's, which threads only slow down.
        for results in (
            ordered_map(work, jobs) if self._episodes.restorer.decodes else map(work, jobs)
        ):
            for result in results:
                if not isinstance(result, DataError):
                    yield result
                elif skips:
                    self._pass_over(result)
                else:
                    raise result

    def _in_range(self, indices: Iterable[SupportsIndex]) -> list[int]:
        count, numbers = len(self), list(map(operator.index, indices))
        for number in numbers:
            if not -count <= number < count:
                raise IndexError(f"index {number:,} is out of range for {counted(count, 'item')}")
        return [number % count for number in numbers]


class _Slice(Items):
    """Some of another's items, read when they are asked for."""

    def __init__(self, whole: Items, indices: range) -> None:
        self._whole = whole
        self._indices = indices

    def __repr__(self) -> str:
        return f"{self._whole!r}[{self._indices.start}:{self._indices.stop}:{self._indices.step}]"

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[Item]:
        runs = (
            range(len(self))[at:][:_FETCHED_AT_ONCE] for at in range(0, len(self), _FETCHED_AT_ONCE)
        )
        return self._finish(
            in_jobs((each for run in runs for each in self._drafts(run)), ELEMENTS_IN_PASS)
        )

    @property
    def _episodes(self) -> Episodes:  # type: ignore[override]
        return self._whole._episodes

    def _drafts(self, indices: Sequence[int], loaded: Any = None) -> Iterable[Draft]:
        return self._whole._drafts([self._indices[index] for index in indices], loaded)

    def _blocks(self) -> Blocks | None:
        blocks, taken = self._whole._blocks(), self._indices
        if blocks is None or taken.step < 0:
            return None
        return replace(
            blocks, edges=(-((taken.start - blocks.edges) // taken.step)).clip(0, len(taken))
        )


def _collatable(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _collatable(inner) for name, inner in value.items()}
    if isinstance(value, Ragged):
        rows, splits = _collatable(value.values), value.row_splits
        return [rows[splits[row] : splits[row + 1]] for row in range(len(splits) - 1)]
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.tolist()
    return np.asarray(value) if isinstance(value, np.uint64) else value
