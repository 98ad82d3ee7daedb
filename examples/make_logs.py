"""Writes examples/logs: the TensorBoard logs of two made-up runs. It needs tensorboard.

Usage: make_logs.py FOLDER
"""

import sys
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter

START = 1_700_000_000

for rate in (0.1, 0.01):
    events = [
        Event(wall_time=START, file_version="brain.Event:2"),
        Event(wall_time=START, summary=hparams_pb({"rate": rate}, start_time_secs=START)),
    ]
    for step in range(10):
        loss = 2 * (1 - rate) ** step
        losses = {"train/loss": loss, "val/loss": loss + 0.1}
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in losses.items()]
        events.append(Event(wall_time=START + step, step=step, summary=Summary(value=values)))
    path = Path(sys.argv[1], f"rate-{rate}", f"events.out.tfevents.{START}.host")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for event in events:
            RecordWriter(file).write(event.SerializeToString())
