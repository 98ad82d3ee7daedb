"""Runs jobs in processes of their own, and tabulates wall time, CPU time and peak memory."""

import gc
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).parent
TFR = Path(sys.executable).with_name("tfr")
WORKLOADS = {
    "tabular": "tabular.tfrecord",
    "tabular.gz": "tabular.tfrecord.gz",
    "tokens": "tokens.tfrecord",
    "arrays": "arrays.tfrecord",
    "images": "images.tfrecord",
}

# TensorFlow and the cloud clients look for metadata servers unless told not to.
os.environ.update(NO_GCE_CHECK="true", AWS_EC2_METADATA_DISABLED="true", TF_CPP_MIN_LOG_LEVEL="3")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

Argument = str | int | Path
Job = Callable[[], object]


@dataclass(frozen=True)
class Measure:
    wall: float
    cpu: float
    peak_mb: float

    def cells(self) -> list[str]:
        return [f"{self.wall:.3f}", f"{self.cpu:.3f}", f"{self.peak_mb:.0f}"]


def run_once(command: Sequence[Argument], *, times_itself: bool = False) -> Measure:
    """Runs a command with its output discarded. One that times itself prints `wall cpu` last."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=out if times_itself else subprocess.DEVNULL, stderr=err
        )
        cpu, peak_mb = wait_for(process)
        wall = time.perf_counter() - start
        if process.returncode:
            err.seek(0)
            raise SystemExit(f"{command} failed:\n{err.read().decode()}")
        if times_itself:
            out.seek(0)
            wall, cpu = map(float, out.read().split()[-2:])
    return Measure(wall, cpu, peak_mb)


def apart(work: Callable[..., object], *arguments: object) -> None:
    """Calls it in another process: a job's peak memory starts from that of the job's parent."""
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(1) as other:
        other.submit(work, *arguments).result()


def wait_for(process: subprocess.Popen[bytes]) -> tuple[float, float]:
    """The CPU seconds and peak megabytes of a process, once it has ended."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return usage.ru_utime + usage.ru_stime, peak_bytes / 1e6


def print_times(job: Job) -> None:
    """The other side of `times_itself`: imports and set-up are left out."""
    gc.collect()  # Or the job would pay for looking through all that the imports made.
    time.sleep(0.15)  # OpenBLAS keeps a core spinning for a moment after NumPy's import.
    wall, cpu = time.perf_counter(), time.process_time()
    job()
    print(f"{time.perf_counter() - wall:.4f} {time.process_time() - cpu:.4f}")


def print_table(title: str, head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Markdown, each row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(head)} |\n|{'---|' * len(head)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def print_comparison(title: str, rows: Iterable[tuple[str, Measure, str, Measure]]) -> None:
    """Rows of (case, our measure, peer's name, peer's measure)."""
    head = ["Case", "Wall s", "CPU s", "Peak MB", "Peer", "Wall s", "CPU s", "Peak MB", "Ratio"]
    print_table(
        title,
        head,
        (
            [case, *ours.cells(), peer, *theirs.cells(), f"{theirs.wall / ours.wall:.1f}×"]
            for case, ours, peer, theirs in rows
        ),
    )


@dataclass
class Bench:
    """What a suite's `run` is given. `folder` holds the workloads, and whatever suites make."""

    folder: Path
    scale: float
    peer_python: Path
    repeats: int
    _peers: dict[tuple[str, str], Measure] = field(default_factory=dict)

    def workload(self, name: str, copies: int = 1) -> Path:
        """A workload's file, or one that holds it several times over."""
        path = self.folder / WORKLOADS[name]
        if copies == 1:
            # Into the page cache, for a peer that is run only once.
            subprocess.run(["cat", path], stdout=subprocess.DEVNULL, check=True)
            return path
        # One at a time, to spare the disk.
        larger = self.folder / f"{copies}x-{path.name}"
        if not larger.exists():
            for other in self.folder.glob("[0-9]*x-*"):
                other.unlink()
            partial = self.folder / "partial"
            with partial.open("wb") as out:
                subprocess.run(["cat", *[path] * copies], stdout=out, check=True)
            partial.rename(larger)
        return larger

    def best(self, command: Sequence[Argument], *, times_itself: bool = False) -> Measure:
        """The fastest of `repeats` runs; a slow job stops repeating after ten seconds."""
        start, runs = time.perf_counter(), []
        while len(runs) < self.repeats and time.perf_counter() - start < 10:
            runs.append(run_once(command, times_itself=times_itself))
        return min(runs, key=lambda measure: measure.wall)

    def tfr(self, *arguments: Argument) -> Measure:
        """The whole command, start-up included."""
        return self.best([TFR, *arguments])

    def job(self, script: str | Path, *arguments: Argument, as_peer: bool = False) -> Measure:
        """A script that ends in `print_times`, in our environment or in the peers'."""
        python = self.peer_python if as_peer else sys.executable
        return self.best([python, HERE / script, *arguments], times_itself=True)

    def peer(self, name: str, workload: str) -> Measure:
        """One of the jobs in peers.py, measured once for all of a suite's tables."""
        if (name, workload) not in self._peers:
            measure = self.job("peers.py", name, self.workload(workload), as_peer=True)
            self._peers[name, workload] = measure
        return self._peers[name, workload]
