"""Episodes cut into steps, windows and samples."""

from __future__ import annotations

import operator
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfrkit._dataset.epoch.drafting import Blocks
from tfrkit._errors import LossWarning, UsageError
from tfrkit._parse.ragged import splits_of
from tfrkit._tfds_info.leaf import Path
from tfrkit.tfds._drafts import Draft
from tfrkit.tfds._episode import Episode, Feature, Item, Unshaped
from tfrkit.tfds._episodes import Episodes, unsteady
from tfrkit.tfds._image_sizes import narrowest_first
from tfrkit.tfds._items import Items
from tfrkit.tfds._restoring import matches
from tfrkit.tfds._values import Values, as_array

_MASK, _OWN = "mask", "episode"
_STEPS_PER_JOB = 32
# From an item's step. One number gives no time axis.
Offsets = int | Sequence[int]


class _Plan(NamedTuple):
    """Where the features of episodes with these keys go in an item."""

    # Each with its path in the episode, and the number of its offsets.
    stepped: list[tuple[Path, Path, int]]
    masks: list[tuple[Path, int]]
    own: list[tuple[Path, Path]]


class _Cuts(Items):
    """An item at every `stride`-th step. Without `pad`, only those whose offsets all fit."""

    def __init__(
        self, episodes: Episodes, name: str, offsets: list[Offsets], stride: int, *, pad: bool
    ) -> None:
        declared, path = episodes.restorer.declared, episodes.steps_path
        if declared.steps is None and not episodes.edits:
            raise UsageError(f"{declared.features_path} declares no sequence of steps.")
        if not episodes.edits and not any(map(declared.is_step, episodes.restorer.leaves)):
            raise UsageError(f"select leaves no declared feature of {'/'.join(path)!r}.")
        self._episodes, self._name = episodes, name
        self._offsets, self._stride, self._pad = offsets, positive("stride", stride), pad
        ends = [0] if pad else [0, *(end for each in offsets for end in _ends(each))]
        self._first = -(min(ends) // self._stride) * self._stride
        self._ahead = max(ends)
        self._plans: dict[tuple[Path, ...], _Plan] = {}

    @abstractmethod
    def _plan(self, stepped: list[Path], others: list[Path]) -> _Plan: ...

    def __repr__(self) -> str:
        return self._name

    def __len__(self) -> int:
        return int(self._firsts[-1])

    def __iter__(self) -> Iterator[Item]:
        overlap = any(max(_ends(each)) - min(_ends(each)) >= self._stride for each in self._offsets)
        return self._finish(self._jobs(), overlap=overlap)

    def _drafts(self, indices: Sequence[int], loaded: Any = None) -> list[Draft]:
        numbers = self._firsts.searchsorted(indices, "right") - 1
        steps = self._first + (np.asarray(indices, np.int64) - self._firsts[numbers]) * self._stride
        source, counts = self._episodes, self._step_counts[numbers]
        episodes = [
            source.among(loaded, at) if loaded else source.in_part(at) for at in numbers.tolist()
        ]
        for episode, count in zip(episodes, counts.tolist(), strict=True):
            if episode.step_count != count:
                change = f"has {episode.step_count:,} steps now, but had {count:,} before"
                raise unsteady(episode, "map", change)
        return self._cut(episodes, steps, counts)

    def _blocks(self) -> Blocks | None:
        return self._episodes.blocks(self._firsts)

    @cached_property
    def _step_counts(self) -> NDArray[np.int64]:
        return self._episodes.step_counts()

    @cached_property
    def _firsts(self) -> NDArray[np.int64]:
        """The index of each episode's first item, and last of all their count."""
        room = self._step_counts - 1 - self._ahead - self._first
        return splits_of(np.maximum(room // self._stride + 1, 0))

    @cached_property
    def _offset_arrays(self) -> list[NDArray[np.int64]]:
        return [np.array(each, np.int64) for each in self._offsets]

    def _jobs(self) -> Iterator[list[Draft]]:
        count = max(1, _STEPS_PER_JOB // self._stride)
        for episode in self._episodes.in_order():
            steps = np.arange(self._first, episode.step_count - self._ahead, self._stride)
            for first in range(0, len(steps), count):
                run = steps[first : first + count]
                yield self._cut([episode] * len(run), run, np.full(len(run), episode.step_count))

    def _cut(
        self, episodes: list[Episode], steps: NDArray[np.int64], counts: NDArray[np.int64]
    ) -> list[Draft]:
        times, inside = [], []
        for offsets in self._offset_arrays:
            wanted = np.add.outer(steps, offsets)
            nearest = np.minimum(np.maximum(wanted.T, 0), counts - 1).T
            times.append(nearest if offsets.ndim else nearest.tolist())
            inside.append(nearest == wanted)
        drafts = []
        for at, episode in enumerate(episodes):
            features, plan = self._prepared(episode)
            draft: Draft = {}
            for place, path, group in plan.stepped:
                feature, rows = features[path], times[group][at]
                if not isinstance(feature, Unshaped):
                    feature = feature.row(rows) if isinstance(rows, int) else feature.take(rows)
                draft[place] = feature
            for place, group in plan.masks:
                draft[place] = Values(inside[group][at, ...].copy())
            for place, path in plan.own:
                draft[place] = _copied(features[path])
            drafts.append(draft)
        return drafts

    def _prepared(self, episode: Episode) -> tuple[dict[Path, Any], _Plan]:
        steps = self._episodes.steps_path
        if episode.by_step is None:
            pairs = (
                (path, self._by_step(path, each, episode) if path[: len(steps)] == steps else each)
                for path, each in episode.features.items()
            )
            episode.by_step = {path: each for path, each in pairs if each is not None}
        if (paths := tuple(episode.by_step)) not in self._plans:
            stepped = [path for path in paths if path[: len(steps)] == steps]
            plan = self._plan(stepped, [path for path in paths if path not in stepped])
            added = {place[0] for place, _ in (*plan.masks, *plan.own)}
            if clash := added & {place[0] for place, _, _ in plan.stepped}:
                cause = "pad" if _MASK in clash else "the episode's own features"
                raise UsageError(
                    f"{cause} would replace the steps' own {max(clash)!r}: leave it out."
                )
            self._plans[paths] = plan
        return episode.by_step, self._plans[paths]

    def _by_step(self, path: Path, feature: Feature, episode: Episode) -> Feature | None:
        """Outside ragged keys, TFDS stores the same number of values for each step."""
        if not isinstance(feature, Unshaped) or isinstance(stored := feature.value, dict):
            return feature
        if stored is None or len(stored) % episode.step_count or "ragged_" in path[-1]:
            self._episodes.restorer.warn_once(
                f"feature {'/'.join(path)!r} has no declared shape that divides it into steps, so"
                " it is left out of steps and windows. Whole episodes have it.",
                LossWarning,
            )
            return None
        width = len(stored) // episode.step_count
        return Values(
            as_array(stored).reshape(episode.step_count, *([] if width == 1 else [width]))
        )

    def _within(self, path: Path) -> Path:
        return path[len(self._episodes.steps_path) :]


class Windows(_Cuts):
    """Steps, or runs of steps with time first: iterable, `len()`, `[i]`, slices."""

    def _plan(self, stepped: list[Path], others: list[Path]) -> _Plan:
        # A glob that takes in steps too, such as "*", does not name the episode's own features.
        keys = ["/".join(path) for path in stepped]
        given = self._episodes.restorer.select or ()
        select = [each for each in given if not any(matches(each, key) for key in keys)]
        named = [path for path in others if any(matches(each, "/".join(path)) for each in select)]
        return _Plan(
            [(self._within(path), path, 0) for path in stepped],
            [((_MASK,), 0)] if self._pad else [],
            [((_OWN, *path), path) for path in named],
        )


# Pickles have both names.
Steps = Windows


class Samples(_Cuts):
    """For each step, the named features at their offsets: iterable, `len()`, `[i]`, slices."""

    def __init__(
        self, episodes: Episodes, name: str, keys: Mapping[str, Any], stride: int, *, pad: bool
    ) -> None:
        if not isinstance(keys, Mapping) or all(each is None for each in keys.values()):
            raise UsageError('samples takes offsets by key, such as {"steps/action": range(8)}.')
        self._keys = {key: _offsets(key, keys[key]) for key in narrowest_first(keys)}
        offsets = list(dict.fromkeys(each for each in self._keys.values() if each is not None))
        shown = {key: self._keys[key] for key in keys}
        super().__init__(
            episodes,
            f"{name}.samples({shown}, stride={stride}, pad={pad})",
            offsets,
            stride,
            pad=pad,
        )
        restorer = episodes.restorer
        if not episodes.edits and all(leaf.role != "unknown" for leaf in restorer.chosen):
            steps = [leaf.path for leaf in restorer.chosen if restorer.declared.is_step(leaf)]
            self._plan(steps, [leaf.path for leaf in restorer.chosen if leaf.path not in steps])
            self._episodes = episodes.narrowed(list(keys))

    def _plan(self, stepped: list[Path], others: list[Path]) -> _Plan:
        groups: dict[Path, int] = {}
        own: dict[Path, None] = {}
        for key, offsets in self._keys.items():
            of_steps, of_episode = (
                [path for path in paths if matches(key, "/".join(path))]
                for paths in (stepped, others)
            )
            if not (of_episode if offsets is None else of_steps):
                raise _unmatched(key, bool(of_steps), bool(of_episode), [*stepped, *others])
            if offsets is None:
                own |= dict.fromkeys(of_episode)
            else:
                groups = dict.fromkeys(of_steps, self._offsets.index(offsets)) | groups
        cut = [(self._within(path), path, groups[path]) for path in stepped if path in groups]
        masks = [((_MASK, *place), group) for place, _, group in cut if self._pad]
        return _Plan(cut, masks, [((_OWN, *path), path) for path in own])


def _unmatched(key: str, is_of_steps: bool, is_of_episode: bool, paths: list[Path]) -> UsageError:
    if is_of_steps:
        return UsageError(
            f"{key!r} is a feature of the steps: give it offsets, such as 0, not None."
        )
    if is_of_episode:
        return UsageError(f"{key!r} is no feature of the steps: give it None, not offsets.")
    return UsageError(f"{key!r} matches no feature. There are: {', '.join(map('/'.join, paths))}.")


def _offsets(key: object, given: Any) -> Offsets | None:
    if given is None and isinstance(key, str):
        return None
    array = np.asarray(given)
    are_whole = (
        array.dtype.kind in "iu" and array.ndim < 2 and array.size and abs(array).max() < 1 << 31
    )
    if not isinstance(key, str) or not are_whole:
        raise UsageError(
            f"{key!r}: a key of samples takes a whole number, a list of them or None, not {given!r}"
        )
    return tuple(array.tolist()) if array.ndim else int(array)


def _ends(offsets: Offsets) -> Sequence[int]:
    if isinstance(offsets, int):
        return [offsets]
    return [offsets[0], offsets[-1]] if isinstance(offsets, range) else offsets


def _copied(feature: Feature) -> Feature:
    if not isinstance(feature, Values):
        return feature
    return Values(feature.flat.copy(), tuple(splits.copy() for splits in feature.splits))


def positive(name: str, value: Any) -> int:
    if not hasattr(value, "__index__") or not 0 < value < 1 << 31:
        raise UsageError(f"{name} must be a whole number from 1 to 2**31 - 1, not {value!r}")
    return operator.index(value)
