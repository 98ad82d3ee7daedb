"""A dataset's episodes as `filter`, `map` and `image_size` leave them, still undecoded."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._dataset.damage import BadImageError
from tfrkit._dataset.epoch.drafting import Blocks
from tfrkit._dataset.numbering import threads_for
from tfrkit._errors import UsageError
from tfrkit._tfds_info.leaf import Path
from tfrkit._threads import ordered_map
from tfrkit.tfds._episode import Episode, Item, Unshaped, features_of
from tfrkit.tfds._restoring import Restorer, common_length
from tfrkit.tfds._values import Values

if TYPE_CHECKING:
    from tfrkit.tfds._image_sizes import ImageSizes
    from tfrkit.tfds._stored import StoredSplit

_CACHED_BYTES = 48 << 20
# What is worth a request to a store.
_BLOCK_BYTES = 2 << 20


@dataclass(frozen=True)
class Edit:
    """A call of `filter` or of `map`."""

    name: str
    function: Callable[[Item], Any]


@dataclass
class _Cache:
    """Episodes are drawn at random, so keeping the latest would gain nothing over starting anew."""

    episodes: dict[tuple[object, int], Episode] = field(default_factory=dict)
    nbytes: int = 0

    def add(self, key: tuple[object, int], episode: Episode) -> None:
        if self.nbytes > _CACHED_BYTES:
            self.episodes, self.nbytes = {}, 0
        self.episodes[key] = episode
        self.nbytes += episode.nbytes + 300 * len(episode.features)


# One for the process, however many datasets are mixed.
_CACHE = _Cache()


@dataclass(frozen=True)
class Episodes:
    stored: StoredSplit
    restorer: Restorer
    sizes: ImageSizes | None = None
    edits: tuple[Edit, ...] = ()
    _token: object = field(default_factory=object, init=False, repr=False)

    def __len__(self) -> int:
        return len(self._kept[0]) if self._may_drop else len(self.stored)

    @property
    def steps_path(self) -> Path:
        steps = self.restorer.declared.steps
        return steps.path if steps else ("steps",)

    def narrowed(self, keys: Sequence[str]) -> Episodes:
        """Reads only those features, unless an edit may need the others."""
        return self if self.edits else replace(self, restorer=self.restorer.narrowed(keys))

    def in_order(self) -> Iterator[Episode]:
        return filter(None, map(self._edited, self.stored.in_order(self.restorer)))

    def whole(self, indices: Sequence[int]) -> Iterator[Episode]:
        """Each from one read."""
        return map(self._again, self.stored.whole(self._numbers(indices), self.restorer))

    def in_part(self, index: int) -> Episode:
        """With no frame read yet. It is shared, so nothing in it may be changed or handed out."""
        if (episode := _CACHE.episodes.get((self._token, index))) is None:
            (number,) = self._numbers([index])
            episode = self._again(self.stored.in_part(number, self.restorer))
            _CACHE.add((self._token, index), episode)
        return episode

    def without_frames(self) -> Iterator[tuple[int, Episode]]:
        """All that are kept, each with its stored number, reading as little as can be."""
        stored, restorer = self.stored, self.restorer
        if restorer.declared.steps is None:
            episodes = stored.in_order(restorer)
        else:
            numbers, threads = range(len(stored.step_counts())), threads_for(stored.reader.parts)
            episodes = ordered_map(
                lambda at: stored.in_part(at, restorer), numbers, threads=threads or 1
            )
        return ((at, episode) for at, episode in enumerate(map(self._edited, episodes)) if episode)

    def step_counts(self) -> NDArray[np.int64]:
        return self._kept[1] if self.edits else self.stored.step_counts()

    def blocks(self, firsts: NDArray[np.int64] | None) -> Blocks | None:
        """For a store. `firsts` has the index of each episode's first item, then their count."""
        parts = self.stored.reader.parts
        if threads_for(parts) is None or not len(self):
            return None
        listed = sum(part.shard.expected or 0 for part in parts)
        size = sum(part.stored_bytes or 0 for part in parts) // max(listed, len(self.stored)) + 1
        step, count = _BLOCK_BYTES // size + 1, len(self)

        def load(block: int) -> dict[int, Episode]:
            indices = range(count)[block * step :][:step]
            return dict(
                zip(indices, self.stored.whole(self._numbers(indices), self.restorer), strict=True)
            )

        edges = np.append(np.arange(0, count, step), count)
        return Blocks(edges if firsts is None else firsts[edges], size * step, load)

    def among(self, loaded: dict[int, Episode], index: int) -> Episode:
        """One that `blocks` read on some thread. It is edited here, when it is first needed."""
        if not loaded[index].is_edited:
            loaded[index] = self._again(loaded[index])
            loaded[index].is_edited = True
        return loaded[index]

    @cached_property
    def _kept(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The stored number of each episode that the edits keep, and its number of steps."""
        pairs = [(number, episode.step_count) for number, episode in self.without_frames()]
        numbers, counts = np.array(pairs, np.int64).reshape(-1, 2).T
        return numbers, counts

    @property
    def _may_drop(self) -> bool:
        """Any function drops an episode if it decodes a bad image, and those are skipped."""
        skips = self.stored.reader.options.on_bad_image == "skip"
        return any(skips or edit.name == "filter" for edit in self.edits)

    def _numbers(self, indices: Sequence[int]) -> Sequence[int]:
        return self._kept[0][list(indices)].tolist() if self._may_drop else indices

    def _again(self, stored: Episode) -> Episode:
        if (episode := self._edited(stored)) is None:
            raise unsteady(stored, "filter", "is dropped now, but was kept before")
        return episode

    def _edited(self, episode: Episode) -> Episode | None:
        if self.edits:
            # Sizes come first too, for the images that a function decodes.
            given = self.sizes.applied(episode, is_final=False) if self.sizes else episode
            try:
                if (item := self._changed(given.as_given())) is None:
                    return None
                episode = self._remade(episode, item)
            except BadImageError as error:
                self.stored.reader.pass_over(error)
                return None
        return self.sizes.applied(episode, is_final=True) if self.sizes else episode

    def _changed(self, item: Item) -> Item | None:
        for edit in self.edits:
            result = edit.function(item)
            if edit.name == "filter" and not result:
                return None
            if edit.name == "map" and not isinstance(item := result, Mapping):
                raise UsageError(f"map's function must return a dict, not {type(item).__name__}")
        return item

    def _remade(self, old: Episode, item: Item) -> Episode:
        unshaped = {path for path, each in old.features.items() if isinstance(each, Unshaped)}
        features, steps, lengths = dict(features_of(item, unshaped)), self.steps_path, []
        for path, feature in features.items():
            if path[: len(steps)] == steps and not isinstance(feature, Unshaped):
                try:
                    lengths.append((len(feature), "/".join(path)))
                except TypeError:
                    raise old.home.error("/".join(path), "has no time axis after map") from None
        nbytes = sum(each.flat.nbytes for each in features.values() if isinstance(each, Values))
        return Episode(old.home, features, common_length(old.home, lengths), old.nbytes + nbytes)


def unsteady(episode: Episode, edit: str, change: str) -> UsageError:
    where = f"{episode.home.path}: record {episode.home.record:,}"
    return UsageError(f"{where} {change}. The function given to {edit} must always decide alike.")
