"""Writes the logs in tests/dataset/logs, and what TensorBoard's own reader finds in them.

Usage: write_logs.py FOLDER WRITER...   with any of tf1, tf2, keras, torch, tensorboardx
Each writer needs its library and tensorboard. It replaces FOLDER/WRITER and FOLDER/WRITER.json.
"""

import json
import math
import shutil
import socket
import sys
from pathlib import Path
from typing import Any

import numpy as np

RUNS = {
    "small": {"rate": 0.1, "layers": 2, "optimizer": "sgd", "dropout": True},
    "sweep/large": {"rate": 1e-4, "layers": 12, "optimizer": "adam", "dropout": False, "seed": 7},
}
LOSSES = {0: 2.5, 1: 0.1, 5: math.inf, 6: math.nan, 2**40: -1e-30}
PIXELS = np.zeros((4, 4, 3), np.uint8)


def tf1(folder: Path) -> None:
    import tensorflow as tf
    from tensorboard.plugins.hparams import api as hparams
    from tensorboard.summary import v1 as summaries

    v1 = tf.compat.v1
    for run, values in RUNS.items():
        with tf.Graph().as_default(), v1.Session() as session:
            loss = v1.placeholder(tf.float32, [])
            v1.summary.scalar("train/loss", loss)
            v1.summary.histogram("weights", [1.0, 2.0])
            v1.summary.image("input", PIXELS[None])
            v1.summary.text("note", tf.constant("1.5"))
            merged = v1.summary.merge_all()
            with v1.summary.FileWriter(str(folder / run)) as writer:
                writer.add_summary(hparams.hparams_pb(values).SerializeToString())
                for step, value in LOSSES.items():
                    writer.add_summary(session.run(merged, {loss: value}), step)
                    writer.add_summary(summaries.scalar_pb("half", value / 2), step)
                # This time the writer leaves out the plugin's name.
                writer.add_summary(hparams.hparams_pb(values).SerializeToString())


def tf2(folder: Path) -> None:
    import tensorflow as tf
    from tensorboard.plugins.hparams import api as hparams

    with tf.summary.create_file_writer(str(folder)).as_default():
        hparams.hparams_config([hparams.HParam("rate")], [hparams.Metric("train/loss")])
    for run, values in RUNS.items():
        with tf.summary.create_file_writer(str(folder / run)).as_default():
            hparams.hparams(values)
            for step, value in LOSSES.items():
                tf.summary.scalar("train/loss", value, step)
                tf.summary.scalar("seen", step + 1, step)
            tf.summary.histogram("weights", [1.0, 2.0], 3, buckets=2)
            tf.summary.image("input", PIXELS[None], 3)
            tf.summary.text("note", "1.5", 3)


def keras(folder: Path) -> None:
    import keras
    from tensorboard.plugins.hparams import api as hparams

    inputs = np.arange(8, dtype=np.float32).reshape(4, 2)
    for run, values in RUNS.items():
        model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
        model.compile("sgd", "mse", metrics=["mae"])
        callbacks = [
            keras.callbacks.TensorBoard(str(folder / run), write_graph=False),
            hparams.KerasCallback(str(folder / run), values),
        ]
        data = inputs, inputs[:, 0]
        model.fit(*data, validation_data=data, epochs=2, callbacks=callbacks, verbose=0)


def torch(folder: Path) -> None:
    from torch.utils.tensorboard import SummaryWriter

    for run, values in RUNS.items():
        with SummaryWriter(str(folder / run)) as writer:
            _like_torch(writer)
            writer.add_scalar("new", 0.1, 3, new_style=True)
            writer.add_scalar("double", 0.1, 3, new_style=True, double_precision=True)
            writer.add_hparams(values, {"accuracy": 0.75}, run_name="trial")


def tensorboardx(folder: Path) -> None:
    from tensorboardX import SummaryWriter

    for run, values in RUNS.items():
        with SummaryWriter(str(folder / run)) as writer:
            _like_torch(writer)
            writer.add_hparams(values, {"accuracy": 0.75}, name="trial")


def _like_torch(writer: Any) -> None:
    for step, value in LOSSES.items():
        writer.add_scalar("train/loss", value, step)
    writer.add_histogram("weights", np.array([1.0, 2.0]), 3, bins=2)
    writer.add_image("input", PIXELS, 3, dataformats="HWC")
    writer.add_text("note", "1.5", 3)


def as_tensorboard_reads(folder: Path) -> dict[str, Any]:
    from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
    from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
    from tensorboard.util.tensor_util import make_ndarray

    reader = EventMultiplexer(purge_orphaned_data=False).AddRunsFromDirectory(str(folder)).Reload()
    scalars = [
        [run, tag, event.step, event.wall_time, repr(make_ndarray(event.tensor_proto).item())]
        for run, tags in reader.PluginRunToTagToContent("scalars").items()
        for tag in tags
        for event in reader.Tensors(run, tag)
    ]
    hparams = {
        run: {name: getattr(value, value.WhichOneof("kind")) for name, value in entries.items()}
        for run, tags in reader.PluginRunToTagToContent("hparams").items()
        for content in tags.values()
        if (entries := HParamsPluginData.FromString(content).session_start_info.hparams)
    }
    kinds = {
        run: {
            tag: reader.SummaryMetadata(run, tag).plugin_data.plugin_name
            for tag in found["tensors"]
        }
        for run, found in reader.Runs().items()
    }
    return {"scalars": sorted(scalars), "hparams": hparams, "kinds": kinds}


def main(folder: Path, writers: list[str]) -> None:
    for name in writers:
        shutil.rmtree(folder / name, ignore_errors=True)
        globals()[name](folder / name)
        for path in list((folder / name).rglob("*tfevents*")):
            path.rename(path.with_name(path.name.replace(socket.gethostname(), "host")))
        found = json.dumps(as_tensorboard_reads(folder / name), sort_keys=True)
        (folder / f"{name}.json").write_text(f"{found}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
