"""Reading: JSON lines, Arrow batches, parsed arrays, rows and counting, with checksums on."""

import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from harness import WORKLOADS, Bench, Job, Measure, print_comparison, print_times

Rows = Iterator[tuple[str, Measure, str, Measure]]


def run(bench: Bench) -> None:
    print_comparison("`tfr -f`, whole command", json_lines(bench))
    print_comparison("`batches()` given a schema", against(bench, "batches", *BATCH_PEERS))
    print_comparison("`parse()`", against(bench, "parse", *BATCH_PEERS))
    print_comparison("Rows", against(bench, "rows", "rows-tfrecord"))
    print_comparison("`count()`", against_floor(bench))
    print_comparison("SequenceExample, against Example with the same values", sequences(bench))


BATCH_PEERS = ("batches-tf", "batches-tfxbsl")


def json_lines(bench: Bench) -> Rows:
    for name in WORKLOADS:
        ours = bench.tfr("-f", bench.workload(name))
        yield name, ours, "json-script", bench.peer("json-script", name)


def against(bench: Bench, job: str, *peers: str) -> Rows:
    for name in WORKLOADS:
        peer = min(peers, key=lambda peer: bench.peer(peer, name).wall)
        yield name, bench.job(__file__, job, bench.workload(name)), peer, bench.peer(peer, name)


def against_floor(bench: Bench) -> Rows:
    for name in WORKLOADS:
        path, floor = bench.workload(name), "bare-inflate" if name.endswith(".gz") else "bare-read"
        yield name, bench.job(__file__, "count", path), floor, bench.job(__file__, floor, path)


def sequences(bench: Bench) -> Rows:
    for name in ("tabular", "tokens", "arrays"):
        plain, stepped = bench.workload(name), bench.folder / f"{name}.sequence.tfrecord"
        if not stepped.exists():
            bench.job(__file__, "make-sequences", plain, stepped)
        yield f"{name}, `tfr -f`", bench.tfr("-f", stepped), "Example", bench.tfr("-f", plain)
        ours, theirs = (bench.job(__file__, "batches", path) for path in (stepped, plain))
        yield f"{name}, `batches()`", ours, "Example", theirs


def batch_size(path: str) -> int:
    """The same as the peers': about 4 MB a batch."""
    import tfrkit

    return max(1, min(4096, 4_000_000 // len(next(tfrkit.open(path).payloads()))))


def batches(path: str) -> Job:
    import tfrkit

    schema, size = tfrkit.open(path).schema(), batch_size(path)
    next(tfrkit.open(path).batches(1, schema=schema))  # Imports are left out, as the peers' are.
    return lambda: deque(tfrkit.open(path).batches(size, schema=schema), 0)


def parse(path: str) -> Job:
    import tfrkit

    dtypes = {"bytes": bytes, "float": "float32", "int64": "int64"}
    features, size = tfrkit.open(path).schema().features, batch_size(path)
    spec = {name: tfrkit.RaggedFeature(dtypes[seen.kind]) for name, seen in features.items()}
    next(tfrkit.open(path).parse(spec, size))
    return lambda: deque(tfrkit.open(path).parse(spec, size), 0)


def rows(path: str) -> Job:
    import tfrkit

    next(iter(tfrkit.open(path)))
    return lambda: sum(1 for _ in tfrkit.open(path))


def count(path: str) -> Job:
    import tfrkit

    next(tfrkit.open(path).payloads())
    return lambda: tfrkit.open(path).count()


def bare_read(path: str) -> Job:
    buffer = bytearray(1 << 20)

    def read() -> None:
        with open(path, "rb", buffering=0) as file:
            while file.readinto(buffer):
                pass

    return read


def bare_inflate(path: str) -> Job:
    from isal import igzip

    def read() -> None:
        with igzip.open(path) as file:
            while file.read(1 << 20):
                pass

    return read


def make_sequences(path: str, out: str) -> Job:
    """Each feature becomes a feature list of one step."""
    import tfrkit

    def write() -> None:
        if Path(out).exists():
            return
        with tfrkit.Writer(out, record="sequence_example") as writer:
            for row in tfrkit.open(path):
                writer.write({"feature_lists": {name: [values] for name, values in row.items()}})

    return write


JOBS = (batches, parse, rows, count, bare_read, bare_inflate, make_sequences)

if __name__ == "__main__":
    prepare = {job.__name__.replace("_", "-"): job for job in JOBS}[sys.argv[1]]
    print_times(prepare(*sys.argv[2:]))
