"""Iterables as sources: those that end are read, and the rest refused."""

from itertools import count, cycle, repeat

import pytest

import tfrkit

from support import needs
from support.numbered import ids, write_shards

torch = needs.module("torch")
RecordStream = tfrkit.torch.RecordStream


class Endless:
    """Fails the test, rather than fill the memory, if more than `most` values are taken."""

    def __init__(self, values, most):
        self.values, self.most = values, most

    def __iter__(self):
        for number, value in enumerate(self.values):
            assert number < self.most
            yield value


@pytest.mark.parametrize("given", [iter, lambda it: it, lambda it: [(iter(it), 1)]])
@pytest.mark.parametrize(
    ("values", "most"),
    [
        (lambda: repeat({"id": 1}), 1),
        (count, 1),
        (lambda: repeat((torch.ones(3), 1)), 1),
        (lambda: cycle(["a", "b"]), 20_001),
        (lambda: repeat(("a", 1)), 10_001),
        (lambda: map(str, count()), 1_000_001),
    ],
    ids=["rows", "numbers", "samples", "cycle", "pairs", "names"],
)
def test_endless_source_is_refused(given, values, most):
    with pytest.raises(tfrkit.Error, match="source must be"):
        RecordStream(given(Endless(values(), most)))


@pytest.mark.parametrize(
    ("source", "times"),
    [
        (lambda folder: folder.glob("part-*"), 1),
        (lambda folder: [(folder.glob("part-*"), 1)], 1),
        (lambda folder: zip(folder.iterdir(), [1, 2], strict=True), 1),
        (lambda folder: repeat((folder, 1), 3), 3),
    ],
)
def test_generator_that_ends_serves_every_epoch(tmp_path, source, times):
    stream = RecordStream(source(write_shards(tmp_path, [3, 4])))
    assert sorted(ids(stream)) == sorted(ids(stream)) == sorted([*range(7)] * times)
