"""The real Accelerate, with two processes, and with and without `dispatch_batches`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support import needs
from support.numbered import write_numbered, write_shards

needs.module("accelerate")
both_ways = pytest.mark.parametrize("dispatch", [True, False])


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """By run, what each process got: its numbers in each epoch, or an error's message."""
    folder = tmp_path_factory.mktemp("job")
    write_shards(folder / "200", [130, 70])
    write_shards(folder / "203", [37, 166])
    write_numbered(folder / "rest", range(37, 200))
    program = [sys.executable, Path(__file__).with_name("accelerated.py"), folder]
    ranks = [subprocess.Popen([*program, str(rank)]) for rank in range(2)]
    try:
        assert [rank.wait(300) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    first, second = (json.loads((folder / f"{rank}.json").read_text()) for rank in range(2))
    return {name: (first[name], second[name]) for name in first}


def epochs(run):
    return [first + second for first, second in zip(*run, strict=True)]


@both_ways
@pytest.mark.parametrize(
    "run", ["plain", "batches", "workers", "batches in workers", "mix", "persistent", "whole"]
)
def test_each_epoch_gives_every_record_once_in_a_new_order(seen, run, dispatch):
    first, second = epochs(seen[f"{run} {dispatch}"])
    assert sorted(first) == sorted(second) == list(range(200))
    assert first != second


@pytest.mark.parametrize("run", ["spawned", "unprepared", "own batches True"])
def test_other_loaders_give_every_record_once(seen, run):
    assert sorted(epochs(seen[run])[0]) == list(range(200))


@pytest.mark.parametrize(("dispatch", "total"), [(True, 204), (False, 208)])
def test_only_the_last_step_is_filled_with_repeats(seen, dispatch, total):
    for numbers in epochs(seen[f"ragged end {dispatch}"]):
        assert (set(numbers), len(numbers)) == (set(range(203)), total)


@both_ways
def test_stream_that_is_split_twice_is_refused_in_every_process(seen, dispatch):
    assert all("Leave out rank and world_size" in said for said in seen[f"own ranks {dispatch}"])


def test_batches_that_accelerate_cannot_split_are_refused(seen):
    assert all("Pass batch_size to the DataLoader" in said for said in seen["own batches False"])
