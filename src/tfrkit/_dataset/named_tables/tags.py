"""Which runs and tags a TensorBoard log has."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tfrkit._dataset.named_tables.logs import PLUGIN_NAME, Logs, Summaries
from tfrkit._records.arrow_buffers import from_numpy, to_numpy

# A summary with no plugin's name is what its field says. The smallest part of each shows it set.
_KINDS = {
    "simple_value": "scalars",
    "image/height": "images",
    "histo/num": "histograms",
    "audio/sample_rate": "audio",
    "tensor/dtype": "tensors",
}


@dataclass
class TagSummary:
    """`kind` is the name of the plugin that shows the tag."""

    kind: str
    values: int
    first_step: int
    last_step: int


Runs = dict[str, dict[str, TagSummary]]


def find_tags(logs: Logs) -> Runs:
    """The selected tags of each run, in name order."""
    runs: Runs = {}
    for run, found in logs.read([PLUGIN_NAME, *_KINDS], lambda each: (each.run, [*_tags(each)])):
        tags = runs.setdefault(run, {})
        for tag, more in found:
            if logs.is_selected(tag) and (known := tags.setdefault(tag, more)) is not more:
                known.values += more.values
                known.first_step = min(known.first_step, more.first_step)
                known.last_step = max(known.last_step, more.last_step)
    return {run: dict(sorted(tags.items())) for run, tags in runs.items()}


def _tags(found: Summaries) -> Iterator[tuple[str, TagSummary]]:
    tags = found.tags().dictionary_encode()
    numbers = to_numpy(tags.indices, np.int32)
    order = numbers.argsort(kind="stable")
    _, starts, counts = np.unique(numbers[order], return_index=True, return_counts=True)
    steps = to_numpy(found.events["step"], np.int64)[found.owners[order]]
    firsts, lasts = (pick.reduceat(steps, starts).tolist() for pick in (np.minimum, np.maximum))
    earliest = from_numpy(order[starts])
    kinds = found.values(PLUGIN_NAME).take(earliest).to_pylist()
    for path, kind in _KINDS.items():
        is_set = found.values(path.split("/")[0]).take(earliest).is_valid().to_pylist()
        kinds = [known or (kind if has else None) for known, has in zip(kinds, is_set, strict=True)]
    columns = zip(kinds, counts.tolist(), firsts, lasts, strict=True)
    for tag, (kind, *facts) in zip(tags.dictionary.to_pylist(), columns, strict=True):
        yield tag, TagSummary(kind or "unknown", *facts)
