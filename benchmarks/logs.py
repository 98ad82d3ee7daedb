"""TensorBoard logs: 200,000 scalars in 20 runs, read into one table."""

import struct
import sys
from pathlib import Path

import numpy as np
from harness import Bench, Job, print_comparison, print_times

RUNS, STEPS = 20, 2000
TAGS = ("train/loss", "train/accuracy", "train/learning_rate", "val/loss", "val/accuracy")


def run(bench: Bench) -> None:
    rows = []
    for style, case in (
        ("scalars", "Scalars, as PyTorch writes them"),
        ("tensors", "As TensorFlow 2 does"),
    ):
        folder = workload(bench, style)
        ours = bench.job(__file__, "to_table", folder, style)
        theirs = bench.job(__file__, "tbparse_to_table", folder, style, as_peer=True)
        rows.append((case, ours, "tbparse", theirs))
    print_comparison("TensorBoard logs to a table", rows)


def workload(bench: Bench, style: str) -> Path:
    from workloads import field, frame, varint

    def event(step: int, body: bytes) -> bytes:
        return frame(b"\x09" + struct.pack("<d", 1.7e9 + step) + b"\x10" + varint(step) + body)

    def summary(tag: str, number: float) -> bytes:
        value = b"\x15" + (packed := struct.pack("<f", number))
        if style == "tensors":
            tensor = b"\x08\x01" + field(2, b"") + field(4, packed)
            value = field(8, tensor) + field(9, field(1, field(1, b"scalars")))
        return field(5, field(1, field(1, tag.encode()) + value))

    folder, rng = bench.folder / f"logs-{style}", np.random.default_rng(0)
    steps = range(max(round(STEPS * bench.scale), 1))
    for number in range(RUNS):
        path = folder / f"run-{number}/events.out.tfevents.1700000000.host"
        if not path.exists():
            events = [event(step, summary(tag, rng.random())) for step in steps for tag in TAGS]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b"".join([event(0, field(3, b"brain.Event:2")), *events]))
    return folder


def to_table(folder: str, style: str) -> Job:
    import tfrkit

    tfrkit.open(f"{folder}/run-0").table("scalars").read_all()  # Imports are left out.
    return lambda: tfrkit.open(folder).table("scalars").read_all()


def tbparse_to_table(folder: str, style: str) -> Job:
    from tbparse import SummaryReader

    def read(path: str) -> object:
        reader = SummaryReader(path, extra_columns={"dir_name", "wall_time"}, event_types={style})
        table = getattr(reader, style)
        assert len(table)
        return table

    read(f"{folder}/run-0")
    return lambda: read(folder)


if __name__ == "__main__":
    print_times(globals()[sys.argv[1]](*sys.argv[2:]))
