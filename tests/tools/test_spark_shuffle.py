from collections import defaultdict

from hypothesis import given, settings
from hypothesis import strategies as st

from tfrkit._framing.shards import even_counts
from tfrkit._native import Chunk
from tfrkit._tools.reshard.shuffle import Shuffle
from tfrkit._tools.reshard.spark_shuffle import KeyRanges


def payloads_of(chunks):
    return [payload for chunk in chunks for payload in chunk.payloads()]


@settings(max_examples=25)
@given(st.integers(0, 2**70), st.integers(0, 5000), st.integers(1, 40), st.integers(1, 2000))
def test_tasks_reach_the_order_of_one_machine_in_even_shards(seed, total, shards, piece):
    chunk, counts = Chunk([b"%d" % number for number in range(total)]), even_counts(total, shards)
    ranges, received = KeyRanges(seed, counts), defaultdict(list)
    for start in reversed(range(0, total, piece + 100)):
        for shard, parcel in ranges.parcels([chunk[start : start + piece + 100]], start):
            received[shard].append(parcel)
    written = [payloads_of(ranges.in_order(at, received[at], 1 << 17)) for at in range(shards)]
    assert list(map(len, written)) == counts
    with Shuffle(seed, 1 << 30) as alone:
        alone.add(chunk)
        assert [payload for shard in written for payload in shard] == payloads_of(alone.chunks())
