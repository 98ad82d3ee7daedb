"""`tfrkit.tfds.open` and what it returns."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader, open_reader
from tfrkit._errors import Fault, UsageError
from tfrkit.tfds._declared import Declared, declared
from tfrkit.tfds._drafts import Draft, in_jobs
from tfrkit.tfds._episode import Item
from tfrkit.tfds._episodes import Edit, Episodes
from tfrkit.tfds._image_sizes import ImageSizes
from tfrkit.tfds._items import ELEMENTS_IN_PASS, Items
from tfrkit.tfds._restoring import Restorer
from tfrkit.tfds._statistics import Statistics, statistics
from tfrkit.tfds._steps import Offsets, Samples, Windows, positive
from tfrkit.tfds._stored import StoredSplit

if TYPE_CHECKING:
    from tfrkit._dataset.epoch.drafting import Blocks

Size = tuple[int, int]


class Dataset(Items):
    """The examples or episodes of a split, as nested dicts: iterable, `len()`, `[i]`, slices."""

    def __init__(self, episodes: Episodes, name: str) -> None:
        self._episodes, self._name = episodes, name

    def __repr__(self) -> str:
        # Grain compares this text when it restores a checkpoint, so it holds no address.
        return self._name

    def __len__(self) -> int:
        return len(self._episodes)

    def __iter__(self) -> Iterator[Item]:
        drafts = (episode.features for episode in self._episodes.in_order())
        return self._finish(
            in_jobs(drafts, ELEMENTS_IN_PASS if self._episodes.restorer.decodes else 1)
        )

    def _drafts(self, indices: Sequence[int], loaded: Any = None) -> Iterable[Draft]:
        source = self._episodes
        found = (source.among(loaded, at) for at in indices) if loaded else source.whole(indices)
        return (episode.features for episode in found)

    def _blocks(self) -> Blocks | None:
        return self._episodes.blocks(None)

    @property
    def damage(self) -> list[Fault]:
        """What `on_damage="skip"` and `on_bad_image="skip"` have passed over so far."""
        return self._episodes.stored.reader.damage

    @cached_property
    def class_names(self) -> dict[str, list[str]]:
        """For each label that has names, such as `"objects/label"`, the name of each class."""
        described = self._episodes.restorer.declared
        found = {leaf.key: described.class_names(leaf) for leaf in described.leaves}
        return {key: names for key, names in found.items() if names is not None}

    @property
    def features(self) -> Any:
        """The declared features that are selected, as `Writer` takes them. `map` changes none."""
        tree, sizes = self._episodes.restorer.features(), self._episodes.sizes
        return sizes.declared(tree) if sizes else tree

    def filter(self, keep: Callable[[Item], object]) -> Dataset:
        """The episodes for which `keep` is true. It sees images undecoded."""
        return self._edited(Edit("filter", keep))

    def map(self, change: Callable[[Item], Item]) -> Dataset:
        """What `change` returns for each episode. Images are handles, which are decoded later."""
        return self._edited(Edit("map", change))

    def statistics(self, key: str, *, quantiles: Iterable[float] = (0.01, 0.99)) -> Statistics:
        """Of one feature over all steps, for each dimension after time. It decodes no image."""
        return statistics(self._episodes, key, quantiles)

    def steps(self) -> Windows:
        """Every step of every episode, each a dict of what `steps` holds for that step."""
        return Windows(self._episodes, f"{self}.steps()", [0], 1, pad=False)

    def windows(self, size: int, *, stride: int = 1, pad: bool = False) -> Windows:
        """Runs of `size` steps, time first, that start every `stride` steps of each episode.

        A run that would pass the episode's end is left out. With `pad` it repeats the last step
        instead, and every window has a boolean `mask` that is false for the repeats.
        """
        name = f"{self}.windows({size}, stride={stride}, pad={pad})"
        return Windows(self._episodes, name, [range(positive("size", size))], stride, pad=pad)

    def samples(
        self, keys: Mapping[str, Offsets | None], *, stride: int = 1, pad: bool = True
    ) -> Samples:
        """An item for every `stride`-th step, with each key's values at offsets from that step.

        A key is written as for `select`, and takes a number, a list of them, or None if it is no
        feature of the steps. An offset past either end takes the nearest step, and is false in
        `mask`. Without `pad`, the steps that would need one are left out, and there is no `mask`.
        """
        return Samples(self._episodes, repr(self), keys, stride, pad=pad)

    def _edited(self, edit: Edit) -> Dataset:
        if not callable(edit.function):
            raise UsageError(f"{edit.name} takes a function of an episode, not {edit.function!r}")
        function = getattr(edit.function, "__qualname__", type(edit.function).__name__)
        episodes = replace(self._episodes, edits=(*self._episodes.edits, edit))
        return Dataset(episodes, f"{self}.{edit.name}({function})")


def dataset_of(
    reader: Reader,
    found: Declared,
    *,
    decode: bool,
    select: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    sizes: ImageSizes | None = None,
) -> Dataset:
    """The reader must select nothing, since one declared feature may have several stored keys."""
    restorer = Restorer(found, select, decode=decode, exclude=exclude)
    restorer.warn_of_unknown()
    split = reader.options.split or "+".join(found.folder.splits)
    name = f"<tfrkit.tfds {split} of {found.folder.path}>"
    return Dataset(Episodes(StoredSplit(reader, restorer), restorer, sizes), name)


def open(
    folder: str | os.PathLike[str],
    split: str | None = None,
    *,
    select: str | Iterable[str] | None = None,
    decode: bool = True,
    on_damage: str = "raise",
    storage_options: Mapping[str, Any] | None = None,
    image_size: Size | Mapping[str, Size] | None = None,
    on_bad_image: str = "raise",
    max_damaged: str | float | None = None,
    check_crc: bool = True,
    index_dir: str | os.PathLike[str] | None = None,
    exclude: str | Iterable[str] | None = None,
) -> Dataset:
    """Opens a TFDS or RLDS folder, and restores the dtypes and shapes that it declares.

    Args:
        folder: The folder with dataset_info.json, or one above it; a path or a URL.
        split: Such as `train` or `train[:10%]+val`. It may be left out if there is only one.
        select: The features to read, as names or globs: `steps/action`, `steps/observation`.
        decode: Whether images and video become arrays, or stay as bytes.
        image_size: `(height, width)` to resize every image to, or a dict of them by key.

    The other keywords are those of `tfrkit.open`.
    """
    options = Options(
        record="example",
        select=select,
        split=split,
        on_damage=on_damage,
        storage_options=storage_options,
        on_bad_image=on_bad_image,
        max_damaged=max_damaged,
        check_crc=check_crc,
        index_dir=index_dir,
        exclude=exclude,
    )
    if image_size is not None and not decode:
        raise UsageError("image_size needs decode=True.")
    reader = open_reader(folder, options.unselected)
    found = declared(reader.inputs)
    if found is None:
        raise UsageError(
            "this is not one TFDS folder, with a dataset_info.json that lists its splits."
            " Use tfrkit.open to read plain files."
        )
    images = [leaf.key for leaf in found.leaves if leaf.encoding == "image"]
    sizes = None if image_size is None else ImageSizes(image_size, images)
    patterns = None if options.select is None else list(options.select)
    return dataset_of(
        reader,
        found,
        decode=decode,
        select=patterns,
        exclude=list(options.exclude or ()),
        sizes=sizes,
    )
