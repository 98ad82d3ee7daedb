import gzip
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

import tfrkit
from tfrkit._native import Chunk
from tfrkit._tools.reshard.shuffle import Shuffle

from support import posix
from support.command import tfr
from support.records import frame, unframe, write_bytes, write_records
from support.shards import invert, numbered, shard_payloads, small_disk

RECORDS = numbered(1000)


@pytest.fixture
def source(tmp_path):
    write_records(tmp_path / "in/a", RECORDS[:10])
    write_records(tmp_path / "in/b", [])
    write_bytes(tmp_path / "in/c", gzip.compress(frame(*RECORDS[10:])))
    return tmp_path / "in"


def shuffled(source, out, **options):
    tfrkit.reshard(source, out, shuffle=True, overwrite=True, **options)
    return unframe(out.read_bytes())


def test_shards_are_even_and_in_order(tmp_path, source):
    result = tfr("reshard", source, "-o", "x@3", "--json", cwd=tmp_path)
    paths = [f"x-0000{index}-of-00003" for index in range(3)]
    report = {"paths": paths, "records": 1000, "counts": [334, 333, 333], "faults": []}
    assert (result.status, result.lines) == (0, [report])
    assert shard_payloads(tmp_path, "x-*") == [RECORDS[:334], RECORDS[334:667], RECORDS[667:]]


@pytest.mark.parametrize("flags", [(), ("--shuffle",)])
@pytest.mark.parametrize("count", [0, 2])
def test_a_pipe_with_fewer_records_than_shards(tmp_path, flags, count):
    result = tfr("reshard", "-o", tmp_path / "x@3", *flags, stdin=frame(*RECORDS[:count]))
    assert result.status == 0
    assert list(map(len, shard_payloads(tmp_path))) == [1] * count + [0] * (3 - count)


def test_force_replaces_the_whole_old_set(tmp_path, source):
    tfrkit.reshard(source, tmp_path / "x@5")
    assert tfr("reshard", source, "-o", tmp_path / "x@2").status == 2
    assert tfr("reshard", source, "-o", tmp_path / "x@2", "--force").status == 0
    assert shard_payloads(tmp_path, "x-*") == [RECORDS[:500], RECORDS[500:]]
    assert tfr("reshard", tmp_path / "x@2", "-o", tmp_path / "x@4", "--force").status == 2


@pytest.mark.parametrize("flags", [(), ("--shuffle",)])
def test_damage_stops_it_unless_skipped(tmp_path, source, flags):
    invert(source / "a", 20)
    command = ("reshard", source, "-o", tmp_path / "x@3", *flags)
    assert tfr(*command).status == 1
    assert list(tmp_path.iterdir()) == [source]
    result = tfr(*command, "--skip-damaged")
    assert (result.status, result.err.count("checksum mismatch")) == (3, 1)
    assert list(map(len, shard_payloads(tmp_path, "x-*"))) == [333] * 3


def test_a_shuffle_depends_on_the_seed_and_the_records_alone(tmp_path, source):
    out = tmp_path / "out"
    order = shuffled(source, out, seed=5)
    assert sorted(order) == RECORDS != order
    assert shuffled(source, out, seed=6) != order
    assert shuffled(write_records(tmp_path / "one", RECORDS), out, seed=5) == order
    for memory in ("50K", 1000, 1):
        assert shuffled(source, out, seed=5, memory=memory) == order


def test_a_seed_keeps_its_order_in_every_version(tmp_path, source):
    keys = np.random.PCG64(7).random_raw(len(RECORDS))
    assert shuffled(source, tmp_path / "out", seed=7) == [RECORDS[at] for at in keys.argsort()]


def test_every_order_is_equally_likely():
    orders = Counter()
    for seed in range(2400):
        with Shuffle(seed, 1 << 20) as shuffle:
            shuffle.add(Chunk([b"a", b"b"]))
            shuffle.add(Chunk([b"c", b"d"]))
            orders[b"".join(Chunk.join(list(shuffle.chunks())).payloads())] += 1
    assert len(orders) == 24
    # Chi-squared with 23 degrees of freedom passes 50 once in a thousand.
    assert sum((seen - 100) ** 2 / 100 for seen in orders.values()) < 50


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_shuffle_holds_far_less_than_its_input(tmp_path):
    script = """if True:
        import sys, tfrkit
        tfrkit.reshard(sys.argv[1:], "/dev/null", shuffle=True, memory="8M")
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    path = write_records(tmp_path / "a", [bytes(1000)] * 10_000)
    once, often = (
        int(subprocess.check_output([sys.executable, "-c", script, *[path] * copies]))
        for copies in (1, 20)
    )
    assert often - once < 50_000


@posix.limits
def test_a_full_temporary_disk_is_named_and_leaves_nothing(tmp_path):
    path = write_records(tmp_path / "a", [bytes(1000)] * 300)
    options = {"preexec_fn": small_disk, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    result = tfr("reshard", path, "-o", tmp_path / "x@9", "--shuffle", "--memory", "1K", **options)
    assert (result.status, "TMPDIR" in result.err) == (4, True)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("flags", [("--seed", "-1"), ("--memory", "lots")])
def test_wrong_numbers_are_refused(tmp_path, source, flags):
    result = tfr("reshard", source, "-o", tmp_path / "x@2", "--shuffle", *flags)
    assert (result.status, flags[1] in result.err) == (2, True)


def test_a_seed_without_a_shuffle_is_pointed_out(tmp_path, source):
    with pytest.warns(UserWarning, match="no effect"):
        tfrkit.reshard(source, tmp_path / "x@2", seed=3)
