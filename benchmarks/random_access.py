"""Random access at two sizes, and RecordStream beside the reader that it is built on."""

import random
import sys
from collections import deque
from collections.abc import Iterator

from harness import Bench, Job, print_comparison, print_table, print_times
from reading import Rows, batch_size

PLAIN = ("tabular", "tokens", "arrays", "images")
LOOKUPS, GZIP_LOOKUPS = 20_000, 500


def run(bench: Bench) -> None:
    head = ["Case", "`indexed()` s", "at 10×", "`[i]` µs", "at 10×"]
    print_table("Random access, and at ten times the size", head, at_two_sizes(bench))
    print_gzip(bench)
    print_comparison("`RecordStream` with a spec, in one process", streams(bench))


def at_two_sizes(bench: Bench) -> Iterator[list[str]]:
    for name in PLAIN:
        paths = bench.workload(name), bench.workload(name, 10)
        opening = [bench.job(__file__, "number", path).wall for path in paths]
        each = [bench.job(__file__, "look_up", path).wall / LOOKUPS for path in paths]
        yield [name, *(f"{s:.3f}" for s in opening), *(f"{s * 1e6:.1f}" for s in each)]


def print_gzip(bench: Bench) -> None:
    path, folder = bench.workload("tabular.gz"), bench.folder / "indexes"
    indexing = bench.tfr("index", "--force", "-o", folder, path).wall
    share = (folder / f"{path.name}.idx").stat().st_size / bench.workload("tabular").stat().st_size
    each = bench.job(__file__, "look_up", path, GZIP_LOOKUPS, folder).wall / GZIP_LOOKUPS
    head = ["Case", "`tfr index` s", "Index, of the inflated size", "`[i]` ms"]
    row = ["tabular.gz", f"{indexing:.2f}", f"{share:.2%}", f"{each * 1e3:.2f}"]
    print_table("Random access into gzip", head, [row])


def streams(bench: Bench) -> Rows:
    for name in PLAIN:
        path = bench.workload(name)
        parse = bench.job(__file__, "stream", path, "parse")
        for way in ("in order", "shuffled"):
            yield f"{name}, {way}", bench.job(__file__, "stream", path, way), "parse()", parse


def number(path: str) -> Job:
    """With no index, so the headers are walked."""
    import tfrkit

    tfrkit.open(path).indexed()
    return lambda: tfrkit.open(path).indexed()


def look_up(path: str, count: int | str = LOOKUPS, index_dir: str | None = None) -> Job:
    import tfrkit

    rows = tfrkit.open(path, index_dir=index_dir).indexed()
    numbers = random.Random(0).choices(range(len(rows)), k=int(count))
    return lambda: deque((rows[number] for number in numbers), 0)


def stream(path: str, way: str) -> Job:
    import tfrkit

    spec, size = tfrkit.open(path).schema().to_spec(), batch_size(path)
    next(tfrkit.open(path).parse(spec, size))
    if way == "parse":
        return lambda: deque(tfrkit.open(path).parse(spec, size), 0)
    import numpy.random  # noqa: F401

    batches = tfrkit.torch.RecordStream(path, spec=spec, batch_size=size, shuffle=way == "shuffled")
    return lambda: deque(batches, 0)


if __name__ == "__main__":
    prepare = {job.__name__: job for job in (number, look_up, stream)}[sys.argv[1]]
    print_times(prepare(*sys.argv[2:]))
