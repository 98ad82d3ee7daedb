"""Writing from dicts and from Arrow, verifying, and the memory that a shuffle takes."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from harness import WORKLOADS, Bench, Job, Measure, print_comparison, print_table, print_times

Rows = Iterator[tuple[str, Measure, str, Measure]]

# As many as the peer writes.
MOST_RECORDS = 50_000
PLAIN = [name for name in WORKLOADS if not name.endswith(".gz")]


def run(bench: Bench) -> None:
    print_comparison("`Writer`, from dicts of lists", against(bench, "dicts", "write-tf", PLAIN))
    print_comparison("`Writer`, from Arrow", against(bench, "arrow", "write-tf", PLAIN))
    print_comparison("`verify()`", against(bench, "verify", "verify-tf", list(WORKLOADS)))
    head = ["Case", "Input MB", "Wall s", "CPU s", "Peak MB"]
    print_table("`tfr reshard --shuffle --memory 256M`", head, shuffles(bench))


def against(bench: Bench, job: str, peer: str, names: list[str]) -> Rows:
    for name in names:
        yield name, bench.job(__file__, job, bench.workload(name)), peer, bench.peer(peer, name)


def shuffles(bench: Bench) -> Iterator[list[str]]:
    for name in ("tabular", "images"):
        path = bench.workload(name, copies=10)
        with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
            flags = "--shuffle", "--memory", "256M", "--force"
            measure = bench.tfr("reshard", path, "-o", f"{folder}/out@16", *flags)
        yield [name, f"{path.stat().st_size / 1e6:,.0f}", *measure.cells()]


def writing(fill: Callable[[Any], None]) -> Job:
    from tfrkit import Writer

    def write() -> None:
        with tempfile.TemporaryDirectory() as folder, Writer(f"{folder}/out") as writer:
            fill(writer)

    return write


def dicts(path: str) -> Job:
    """Python lists, which is what the peer starts from. An empty array stays, for its kind."""
    import tfrkit

    rows = [
        {
            name: values.tolist() if hasattr(values, "tolist") and len(values) else values
            for name, values in row.items()
        }
        for row in islice(tfrkit.open(path), MOST_RECORDS)
    ]

    def fill(writer: tfrkit.Writer) -> None:
        for row in rows:
            writer.write(row)

    return writing(fill)


def arrow(path: str) -> Job:
    import pyarrow as pa

    import tfrkit

    table = pa.table(tfrkit.open(path)).slice(0, MOST_RECORDS)
    writing(lambda writer: writer.write_batch(table.slice(0, 1)))()  # Imports are left out.
    return writing(lambda writer: writer.write_batch(table))


def verify(path: str) -> Job:
    import tfrkit

    next(iter(tfrkit.open(path)))
    check = tfrkit.verify

    def job() -> None:
        if faults := check(path).faults:
            raise SystemExit(str(faults[0]))

    return job


if __name__ == "__main__":
    print_times({"dicts": dicts, "arrow": arrow, "verify": verify}[sys.argv[1]](sys.argv[2]))
