"""Remakes a dataset, its steps or its windows from what the first release pickled of them."""

from __future__ import annotations

from typing import Any

from tfrkit.tfds._dataset import Dataset, dataset_of
from tfrkit.tfds._example_spec import stored_tensors
from tfrkit.tfds._items import Items


class Source:
    """It only holds attributes, as the restorer and the episodes in such a pickle do."""

    reader: Any
    restorer: Any

    def dataset(self) -> Dataset:
        old = self.restorer
        select = None
        if old._patterns is not None:  # The stored keys, then each pattern, then each with "/*".
            rest = old._patterns[sum(len(stored_tensors(leaf)) for leaf in old.leaves) :]
            select = rest[: len(rest) // 2]
        decode = all(form or leaf.encoding != "image" for leaf, _, form, _ in old._plan)
        return dataset_of(self.reader, old.declared, decode=decode, select=select)


def remade(state: dict[str, Any]) -> Items:
    if "_source" in state:
        return Source.dataset(state["_source"])
    dataset = Source.dataset(state["_episodes"].source)
    if "_pad" not in state:
        return dataset.steps()
    return dataset.windows(state["_size"], stride=state["_stride"], pad=state["_pad"])
