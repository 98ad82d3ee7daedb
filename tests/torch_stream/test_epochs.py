"""Which reader gets which record, and in what order."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfrkit

from support import needs, posix
from support.numbered import flip, ids, places, write_index, write_numbered, write_shards

torch = needs.module("torch")
RecordStream = tfrkit.torch.RecordStream
DataLoader = torch.utils.data.DataLoader


def by_rank(source, world_size, **options):
    streams = (
        RecordStream(source, rank=r, world_size=world_size, **options) for r in range(world_size)
    )
    return [ids(stream) for stream in streams]


def joined(shares):
    return sorted(number for share in shares for number in share)


@settings(max_examples=60)
@given(
    counts=st.lists(st.integers(0, 30), min_size=1, max_size=6),
    world_size=st.integers(1, 7),
    kind=st.sampled_from(["plain", "indexed files", "gzip", "sequence"]),
    shuffle=st.booleans(),
    even=st.sampled_from([None, "drop", "pad"]),
)
def test_ranks_share_the_records(tmp_path_factory, counts, world_size, kind, shuffle, even):
    source = write_shards(tmp_path_factory.mktemp("set"), counts, compress=kind == "gzip")
    if kind == "indexed files":
        list(map(write_index, list(source.iterdir())))
    if kind == "sequence":
        source = tfrkit.open(source).indexed()
    shares = by_rank(source, world_size, shuffle=shuffle, shuffle_buffer=900, even=even)
    seen, total = joined(shares), sum(counts)
    if even == "drop":
        assert len(set(seen)) == len(seen)
        assert {len(share) for share in shares} == {total // world_size}
    elif even == "pad":
        assert set(seen) == set(range(total))
        assert {len(share) for share in shares} == {-(-total // world_size)}
    else:
        assert seen == list(range(total))


def test_one_file_is_split_about_evenly(tmp_path):
    shares = by_rank(write_numbered(tmp_path / "data", range(300)), 3)
    assert all(99 <= len(share) <= 101 for share in shares)


@pytest.mark.filterwarnings("ignore::tfrkit.DamageWarning")
@pytest.mark.parametrize("even", [None, "drop"])
def test_ranks_share_the_intact_records_of_a_damaged_file(tmp_path, even):
    path = write_numbered(tmp_path / "data", range(31))
    write_index(path)
    flip(path, places(path)[3][0] + 14)
    shares = by_rank(tfrkit.open(path, on_damage="skip"), 3, even=even)
    assert joined(shares) == [0, 1, 2, *range(4, 31)]


def test_order_follows_seed_and_epoch(tmp_path):
    def order(seed, epoch):
        stream = RecordStream(write_shards(tmp_path, [20] * 5), shuffle=True, seed=seed)
        stream.set_epoch(epoch)
        return tuple(ids(stream))

    assert order(0, 1) == order(0, 1)
    assert len({order(0, 0), order(0, 1), order(1, 0), order(-1, 0), order(1 << 40, 0)}) == 5


def test_any_record_may_come_first(tmp_path):
    stream, firsts = RecordStream(write_shards(tmp_path, [1, 7, 2]), shuffle=True), Counter()
    for epoch in range(400):
        stream.set_epoch(epoch)
        firsts[ids(stream)[0]] += 1
    assert len(firsts) == 10
    assert 20 < min(firsts.values()) <= max(firsts.values()) < 65


def test_a_small_buffer_draws_from_several_shards(tmp_path):
    stream = RecordStream(write_shards(tmp_path, [200] * 8), shuffle=True, shuffle_buffer="8K")
    assert len({number // 200 for number in ids(stream)[:50]}) == 4


def test_drop_leaves_out_other_records_in_other_epochs(tmp_path):
    path = write_numbered(tmp_path / "data", range(11))
    dropped = {
        frozenset(range(11)) - set(joined(by_rank(path, 3, shuffle=True, seed=seed, even="drop")))
        for seed in range(5)
    }
    assert len(dropped) > 1


@pytest.mark.parametrize("start", [pytest.param("fork", marks=posix.forks), "spawn"])
def test_set_epoch_reaches_persistent_workers(tmp_path, start):
    stream = RecordStream(write_numbered(tmp_path / "data", range(40)), shuffle=True)
    loader = DataLoader(
        stream, None, num_workers=2, persistent_workers=True, multiprocessing_context=start
    )
    orders = []
    for epoch in (0, 1, 0):
        stream.set_epoch(epoch)
        orders.append(ids(loader))
    assert orders[0] == orders[2] != orders[1]
    assert sorted(orders[1]) == list(range(40))


@pytest.mark.parametrize(
    "batching", [{}, {"spec": {"id": tfrkit.FixedLenFeature([], "int64")}, "batch_size": 7}]
)
def test_a_mix_draws_by_weight_and_gives_each_record_once(tmp_path, batching):
    first = write_numbered(tmp_path / "a", range(1000))
    second = write_numbered(tmp_path / "b", range(1000, 2000))
    mix = [(first, 3), (tfrkit.open(second), 1)]
    seen = ids(RecordStream(mix, **batching))
    assert 700 < sum(number < 1000 for number in seen[:1000]) < 800
    assert [number for number in seen if number < 1000] == list(range(1000))
    assert sorted(seen) == list(range(2000))
    assert seen == ids(RecordStream(mix, **batching)) != ids(RecordStream(mix, seed=1, **batching))


@pytest.fixture(scope="module")
def distributed(tmp_path_factory):
    """What each of 3 ranks with 2 workers saw, by source and by `even`."""
    folder = tmp_path_factory.mktemp("job")
    write_shards(folder / "one", [101])
    write_shards(folder / "few", [90, 0, 11])
    write_shards(folder / "gzip", [70, 31], compress=True)
    program = [sys.executable, Path(__file__).with_name("rank.py"), folder]
    ranks = [subprocess.Popen([*program, str(rank)]) for rank in range(3)]
    try:
        assert [rank.wait(200) for rank in ranks] == [0, 0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    return json.loads((folder / "seen.json").read_text())


@pytest.mark.parametrize("source", ["one", "few", "gzip"])
def test_real_ranks_and_workers_see_every_record_once(distributed, source):
    assert joined(map(joined, distributed[source]["None"])) == list(range(101))
    assert all(distributed[source]["None"])


@pytest.mark.parametrize("source", ["one", "few", "gzip"])
@pytest.mark.parametrize(("even", "total", "distinct"), [("drop", 99, 99), ("pad", 102, 101)])
def test_real_ranks_get_the_same_number_of_batches(distributed, source, even, total, distinct):
    ranks = distributed[source][even]
    assert len({tuple(map(len, batches)) for batches in ranks}) == 1
    seen = joined(map(joined, ranks))
    assert (len(seen), len(set(seen))) == (total, distinct)
