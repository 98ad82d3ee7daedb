"""`tfrkit.tfds.open` and what it returns."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader, open_reader
from tfrkit._errors import Fault, UsageError
from tfrkit.tfds._declared import Declared, declared
from tfrkit.tfds._items import Item, Items
from tfrkit.tfds._jobs import on_threads
from tfrkit.tfds._restoring import Record, Restorer
from tfrkit.tfds._source import Source
from tfrkit.tfds._steps import Episodes, Steps, Windows


class Dataset(Items):
    """The examples or episodes of a split, as nested dicts: iterable, `len()`, `[i]`, slices."""

    def __init__(self, source: Source, split: str | None) -> None:
        self._source = source
        self._declared = source.restorer.declared
        self._split = split or "+".join(self._declared.folder.splits)

    def __repr__(self) -> str:
        return f"<tfrkit.tfds {self._split} of {self._declared.folder.path}>"

    def __len__(self) -> int:
        return len(self._source)

    def __iter__(self) -> Iterator[Item]:
        return self._fetch(None)

    def _fetch(self, indices: Sequence[int] | None) -> Iterator[Item]:
        jobs = (map(Record.item, job) for job in self._source.jobs(indices))
        # With nothing to decode the work is Python's, which threads only slow down.
        return on_threads(jobs) if self._source.restorer.decodes else chain.from_iterable(jobs)

    @property
    def damage(self) -> list[Fault]:
        """What `on_damage="skip"` has passed over so far."""
        return self._source.reader.damage

    @cached_property
    def class_names(self) -> dict[str, list[str]]:
        """For each label that has names, such as `"objects/label"`, the name of each class."""
        found = {leaf.key: self._declared.class_names(leaf) for leaf in self._declared.leaves}
        return {key: names for key, names in found.items() if names is not None}

    def steps(self) -> Steps:
        """Every step of every episode, each a dict of what `steps` holds for that step."""
        return Steps(self._episodes)

    def windows(self, size: int, *, stride: int = 1, pad: bool = False) -> Windows:
        """Runs of `size` steps, time first, that start every `stride` steps of each episode.

        A run that would pass the episode's end is left out. With `pad` it repeats the last step
        instead, and every window has a boolean `mask` that is false for the repeats.
        """
        return Windows(self._episodes, size, stride, pad=pad)

    @cached_property
    def _episodes(self) -> Episodes:
        return Episodes(self._source, repr(self))


def dataset_of(reader: Reader, found: Declared, *, decode: bool) -> Dataset:
    return Dataset(Source(reader, Restorer(found, reader.decoding, None, decode=decode)), None)


def open(
    folder: str | os.PathLike[str],
    split: str | None = None,
    *,
    select: str | Iterable[str] | None = None,
    decode: bool = True,
    on_damage: str = "raise",
    storage_options: Mapping[str, Any] | None = None,
) -> Dataset:
    """Opens a TFDS or RLDS folder, and restores the dtypes and shapes that it declares.

    Args:
        folder: The folder with dataset_info.json, or one above it; a path or a URL.
        split: Such as `train` or `train[:10%]+val`. It may be left out if there is only one.
        select: The features to read, as names or globs: `steps/action`, `steps/observation`.
        decode: Whether images and video become arrays, or stay as bytes.
        on_damage: `raise`, or `skip` to go on at the next intact record and warn.
        storage_options: Passed to the store's fsspec client.
    """
    options = Options(
        record="example",
        select=select,
        split=split,
        on_damage=on_damage,
        storage_options=storage_options,
    )
    # The restorer selects, since one declared feature may have several stored keys.
    reader = open_reader(folder, replace(options, select=None))
    found = declared(reader.inputs)
    if found is None:
        raise UsageError(
            "this is not one TFDS folder, with a dataset_info.json that lists its splits."
            " Use tfrkit.open to read plain files."
        )
    patterns = None if options.select is None else list(options.select)
    return Dataset(Source(reader, Restorer(found, reader.decoding, patterns, decode=decode)), split)
