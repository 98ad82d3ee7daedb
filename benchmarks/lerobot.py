"""RLDS to LeRobot, against LeRobot's default writer and against the encoder alone.

LEROBOT_PYTHON names a Python that has `lerobot[dataset]`. Without it that row is left out.
"""

import io
import os
import pickle
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harness import (
    TFR,
    Bench,
    Job,
    Measure,
    apart,
    print_comparison,
    print_table,
    print_times,
    run_once,
)

FPS = 10
CAMERAS = ("image", "wrist_image")
# LeRobot's defaults, and ours.
SETTINGS = {"g": "2", "crf": "30", "preset": "12"}


def run(bench: Bench) -> None:
    count = max(2, round(6 * bench.scale))
    few, many = workload(bench, count), workload(bench, 10 * count)
    # The peers get pixels, so that only we pay for reading and for decoding JPEGs.
    pixels = bench.folder / "robot-pixels.pickle"
    apart(unpack, few, pixels)
    ours = bench.job(__file__, "convert", few)
    peers = {"encoder alone": bench.job(__file__, "encoder", pixels)}
    if python := os.environ.get("LEROBOT_PYTHON"):
        peers["LeRobot's default writer"] = run_once(
            [python, __file__, "writer", pixels], times_itself=True
        )
    print_comparison(
        f"{count} episodes of 150 steps with two 256×256 cameras, to LeRobot v3.0",
        (("convert", ours, name, theirs) for name, theirs in peers.items()),
    )
    pixels.unlink()
    print_table(
        "The whole command, start-up included",
        ["Episodes", "Wall s", "CPU s", "Peak MB"],
        ([str(n), *command(bench, each).cells()] for n, each in [(count, few), (10 * count, many)]),
    )


def workload(bench: Bench, episodes: int) -> Path:
    import robot

    folder = bench.folder / f"robot-{episodes}"
    if not (folder / "dataset_info.json").exists():
        apart(robot.write, folder, episodes)
    return folder


def command(bench: Bench, folder: Path) -> Measure:
    out = bench.folder / "robot-lerobot"
    shutil.rmtree(out, ignore_errors=True)
    return run_once([TFR, "convert", folder, "-o", out, "--to", "lerobot", "--fps", FPS])


def unpack(folder: Path, out: Path) -> None:
    import tfrkit

    episodes = []
    for item in tfrkit.tfds.open(folder):
        steps, seen = item["steps"], item["steps"].pop("observation")
        steps["task"] = [text.decode() for text in steps.pop("language_instruction")]
        steps["observation.state"] = seen["state"]
        episodes.append(steps | {f"observation.images.{name}": seen[name] for name in CAMERAS})
    out.write_bytes(pickle.dumps(episodes))


def convert(folder: str) -> Job:
    import tfrkit

    def job(limit: int | None = None) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            tfrkit.convert(folder, f"{scratch}/out", to="lerobot", fps=FPS, limit=limit)

    job(1)
    return job


def encoder(episodes: list[dict[str, Any]]) -> Job:
    import av

    def encode(frames: Any) -> None:
        with av.open(io.BytesIO(), "w", format="mp4") as output:
            stream = output.add_stream("libsvtav1", FPS, options=SETTINGS)
            stream.height, stream.width, stream.pix_fmt = *frames.shape[1:3], "yuv420p"
            for pixels in frames:
                output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
            output.mux(stream.encode())

    videos = [episode[f"observation.images.{name}"] for episode in episodes for name in CAMERAS]
    return lambda: list(ThreadPoolExecutor(os.cpu_count()).map(encode, videos))


def writer(episodes: list[dict[str, Any]]) -> Job:
    import numpy as np

    sys.path.remove(str(Path(__file__).parent))  # Or this file would be taken for the package.
    os.environ["HF_HUB_OFFLINE"] = "1"
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    features = {
        name: {
            "dtype": "video",
            "shape": values.shape[1:],
            "names": ["height", "width", "channels"],
        }
        if "images" in name
        else {"dtype": values.dtype.name, "shape": values.shape[1:] or (1,), "names": None}
        for name, values in episodes[0].items()
        if name != "task"
    }

    def write() -> None:
        with tempfile.TemporaryDirectory() as folder:
            dataset = LeRobotDataset.create("a/b", FPS, root=f"{folder}/out", features=features)
            for episode in episodes:
                for step, task in enumerate(episode["task"]):
                    frame = {name: np.atleast_1d(episode[name][step]) for name in features}
                    dataset.add_frame(frame | {"task": task})
                dataset.save_episode()
            dataset.finalize()

    return write


if __name__ == "__main__":
    job, *arguments = sys.argv[1:]
    if job == "convert":
        print_times(convert(*arguments))
    else:
        prepare = {"encoder": encoder, "writer": writer}[job]
        print_times(prepare(pickle.loads(Path(arguments[0]).read_bytes())))
