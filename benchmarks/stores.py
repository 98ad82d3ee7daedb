"""Stores: 64 small shards from a web server on loopback that adds 50 ms to each request."""

import sys

from bucket import DELAY_SECONDS, slow_server
from harness import Bench, Job, print_comparison, print_times

SHARDS = 64
RECORDS_PER_SHARD = 200


def run(bench: Bench) -> None:
    shard = bench.folder / "shard.tfrecord"
    bench.tfr("convert", bench.workload("tabular"), "-n", RECORDS_PER_SHARD, "-o", shard, "--force")
    size = shard.stat().st_size
    with slow_server(dict.fromkeys(shard_urls("part"), shard)) as address:
        url = f"{address}/bucket/part"
        ours = bench.job(__file__, "count", url)
        print_comparison(
            f"{SHARDS} shards of {size / 1000:.0f} kB, {DELAY_SECONDS * 1000:.0f} ms a request",
            [
                ("`count()`", ours, peer, bench.job(__file__, peer, url))
                for peer in ("fsspec-open", "fsspec-cat")
            ],
        )


def shard_urls(url: str) -> list[str]:
    return [f"{url}-{index:05}-of-{SHARDS:05}" for index in range(SHARDS)]


def count(url: str) -> Job:
    import tfrkit

    tfrkit.open(shard_urls(url)[0]).count()  # Imports are left out, as the peers' are.

    def read() -> None:
        assert tfrkit.open(f"{url}@{SHARDS}").count() == SHARDS * RECORDS_PER_SHARD

    return read


def fsspec_open(url: str) -> Job:
    """Only fetches the bytes, with two requests a shard: its size, then its content."""
    import fsspec

    web = fsspec.filesystem("http")
    return lambda: [web.open(shard).read() for shard in shard_urls(url)]


def fsspec_cat(url: str) -> Job:
    """Only fetches the bytes, with one request a shard."""
    import fsspec

    web = fsspec.filesystem("http")
    return lambda: [web.cat_file(shard) for shard in shard_urls(url)]


if __name__ == "__main__":
    prepare = {job.__name__.replace("_", "-"): job for job in (count, fsspec_open, fsspec_cat)}
    print_times(prepare[sys.argv[1]](*sys.argv[2:]))
