"""Start-up time, and how time and memory grow with the data."""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import (
    TFR,
    WORKLOADS,
    Argument,
    Bench,
    Measure,
    print_comparison,
    print_table,
    run_once,
    wait_for,
)


def run(bench: Bench) -> None:
    # In turns, so that both meet the same moods of the machine.
    lines = [TFR, "-n", 1, bench.workload("tabular")], [sys.executable, "-c", "pass"]
    turns = [list(map(run_once, lines)) for _ in range(30)]
    first, bare = (sorted(runs, key=lambda run: run.wall)[15] for runs in zip(*turns, strict=True))
    print_comparison(
        "Start-up, the median of 30 runs", [("`tfr -n 1`", first, "`python -c pass`", bare)]
    )
    head = ["Workload", "Peak MB", "At ten times the size", "The same, with a slow reader"]
    print_table("Memory of `tfr -f`", head, printing(bench))
    head = ["Command", "Wall s", "At ten times the size", "Peak MB", "At ten times the size"]
    print_table("Commands, on `tabular` unless another is named", head, commands(bench))


def printing(bench: Bench) -> Iterator[list[str]]:
    for name in WORKLOADS:
        usual, large = bench.workload(name), bench.workload(name, 10)
        peaks = [run_once([TFR, "-f", path]).peak_mb for path in (usual, large)]
        yield [name, *(f"{peak:.0f}" for peak in (*peaks, behind_slow_reader(large)))]


def behind_slow_reader(path: Path) -> float:
    """The reader takes a megabyte every 50 ms for two seconds, and leaves."""
    process = subprocess.Popen([TFR, "-f", path], stdout=subprocess.PIPE)
    assert process.stdout
    for _ in range(40):
        process.stdout.read(1 << 20)
        time.sleep(0.05)
    process.stdout.close()
    return wait_for(process)[1]


def commands(bench: Bench) -> Iterator[list[str]]:
    out = bench.folder / "out"
    out.mkdir(exist_ok=True)
    lines = {
        "cat": ["cat", "{}"],
        "count": ["count", "{}"],
        "show, of the last record": ["show", "-i", "{last}", "{}"],
        "schema": ["schema", "{}"],
        "stats": ["stats", "{}"],
        "index": ["index", "{}", "-o", out / "indexes", "--force"],
        "verify": ["verify", "{}"],
        "repair": ["repair", "{}", "-o", out / "copy", "--force"],
        "reshard": ["reshard", "{}", "-o", out / "copy@8", "--force"],
        "convert, to JSON Lines": ["convert", "{}", "--to", "jsonl", "-o", "-"],
        "diff": ["diff", "{}", "{}"],
        "sql": ["sql", "select avg(amount) from records", "{}"],
        "extract, on `images`": ["extract", "{}", "-o", out / "files", "--force"],
    }
    for name, line in lines.items():
        workload = "images" if "images" in name else "tabular"
        usual, large = (run_line(line, bench.workload(workload, copies)) for copies in (1, 10))
        times, peaks = (usual.wall, large.wall), (usual.peak_mb, large.peak_mb)
        yield [name, *(f"{wall:.2f}" for wall in times), *(f"{peak:.0f}" for peak in peaks)]
    subprocess.run(["rm", "-r", out], check=True)


def run_line(line: Sequence[Argument], path: Path) -> Measure:
    # Counting also brings the file into the page cache.
    words: dict[Argument, Argument] = {
        "{}": path,
        "{last}": int(subprocess.check_output([TFR, "count", path])) - 1,
    }
    return run_once([TFR, *(words.get(word, word) for word in line)])
