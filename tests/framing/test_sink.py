import gzip
import itertools
import random
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfrkit
from tfrkit._framing.output_names import choose_compression
from tfrkit._framing.shards import EvenShards, RecordFiles, RoundRobin, SizeLimited
from tfrkit._native import Chunk
from tfrkit._storage.outputs import Output

from support.records import frame, unframe
from support.shards import shard_payloads

INFLATE = {None: bytes, "gzip": gzip.decompress, "zlib": zlib.decompress}
chunkings = st.lists(st.lists(st.binary(max_size=40), max_size=9), max_size=6)


def written(path, placing, chunks, *arguments, codec=None):
    with Output(path, sharded=placing is SizeLimited) as output:
        shards = placing(output, RecordFiles(codec), *arguments)
        for payloads in chunks:
            shards.write(Chunk(payloads))
        return shards.close()


def joined(lists):
    return [payload for payloads in lists for payload in payloads]


@pytest.mark.parametrize("codec", INFLATE)
def test_bytes_do_not_depend_on_chunking(tmp_path, codec):
    words = random.Random(0).choices([b"alpha", b"beta", b"gamma" * 9], k=20_000)
    written(tmp_path / "whole", RoundRobin, [words], codec=codec)
    pieces = [words[start : start + 777] for start in range(0, len(words), 777)]
    written(tmp_path / "cut", RoundRobin, pieces, codec=codec)
    assert (tmp_path / "whole").read_bytes() == (tmp_path / "cut").read_bytes()
    assert INFLATE[codec]((tmp_path / "cut").read_bytes()) == frame(*words)


@given(chunkings, st.integers(1, 5))
def test_round_robin_deals_across_chunks(tmp_path_factory, chunks, count):
    folder = tmp_path_factory.mktemp("dealt")
    written(folder / f"x@{count}", RoundRobin, chunks)
    assert shard_payloads(folder) == [joined(chunks)[first::count] for first in range(count)]


@given(chunkings, st.integers(1, 5))
def test_shards_in_order_are_even(tmp_path_factory, chunks, count):
    folder = tmp_path_factory.mktemp("even")
    counts = written(folder / f"x@{count}", EvenShards, chunks, len(joined(chunks)))
    assert joined(shard_payloads(folder)) == joined(chunks)
    assert list(map(len, shard_payloads(folder))) == counts
    assert len(counts) == count
    assert max(counts) - min(counts) <= 1


@given(chunkings, st.integers(1, 150))
def test_limited_shards_are_as_full_as_they_may_be(tmp_path_factory, chunks, limit):
    folder = tmp_path_factory.mktemp("limited")
    written(folder / "x", SizeLimited, chunks, limit)
    shards = shard_payloads(folder)
    assert joined(shards) == joined(chunks)
    assert all(len(frame(*shard)) <= limit or len(shard) == 1 for shard in shards)
    assert all(len(frame(*a, b[0])) > limit for a, b in itertools.pairwise(shards))


@pytest.mark.parametrize("total", [2, 4])
def test_a_count_that_changed_between_passes_saves_nothing(tmp_path, total):
    with pytest.raises(tfrkit.Error, match="changed while"):
        written(tmp_path / "x@2", EvenShards, [[b"a", b"b", b"c"]], total)
    assert list(tmp_path.iterdir()) == []


def test_empty_gzip_shards_are_gzip_files(tmp_path):
    written(tmp_path / "x@3", EvenShards, [[b"a"]], 1, codec="gzip")
    files = [path.read_bytes() for path in sorted(tmp_path.iterdir())]
    assert [data[:2] for data in files] == [b"\x1f\x8b"] * 3
    assert [unframe(gzip.decompress(data)) for data in files] == [[b"a"], [], []]


@pytest.mark.parametrize(
    ("asked", "name", "codec"),
    [
        ("auto", "a.gz", "gzip"),
        ("auto", "a@4.tfrecord.gz", "gzip"),
        ("auto", "a.gz@4", "gzip"),
        ("auto", "a.gz/b", None),
        ("none", "a.gz", None),
        (None, "a.gz", None),
        ("ZLIB", "a", "zlib"),
    ],
)
def test_compression_follows_the_name_only_when_asked(asked, name, codec):
    assert choose_compression(asked, name) == codec
