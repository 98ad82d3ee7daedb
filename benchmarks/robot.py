"""Training on robot episodes: shuffled samples in batches, against a tf.data pipeline as dlimp's.

An episode has 150 steps and two 256x256 JPEG cameras. A sample is one frame and 8 actions.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from harness import TFR, Bench, Job, Measure, apart, print_table, print_times

STEPS, SIDE, EPISODES = 150, 256, 48
BATCH, HORIZON, TIMED_BATCHES = 32, 8, 200
FRAME = "steps/observation/image"


def run(bench: Bench) -> None:
    from bucket import slow_bucket

    episodes = max(4, round(EPISODES * bench.scale))
    folder, larger = bench.folder / "robot", bench.folder / "robot-10x"
    if not larger.exists():
        apart(write, folder, episodes)
        repeat(folder, larger, 10)
        for each in (folder, larger):
            subprocess.run([TFR, "index", each], check=True, capture_output=True)
    rows = []
    for case, size in (("resized to 224", 224), ("unresized", 0)):
        ours = bench.job(__file__, "ours", folder, size)
        theirs = bench.job(__file__, "tf-data", folder, size, as_peer=True)
        ratios = f"{theirs.cpu / ours.cpu:.1f}×", f"{theirs.wall / ours.wall:.1f}×"
        rows.append([case, *for_each_sample(ours), *for_each_sample(theirs), *ratios])
    head = ["Samples/s", "CPU ms", "Peak MB"]
    print_table(
        "Shuffled samples in batches of 32; the peaks include PyTorch or TensorFlow",
        ["Case", *head, *(f"tf.data {each}" for each in head), "Less CPU", "Faster"],
        rows,
    )
    framework = bench.best([sys.executable, "-c", "import torch"]).peak_mb
    with slow_bucket(folder) as url:
        cases = {
            "on disk": ("ours", folder),
            "ten times the episodes": ("ours", larger),
            "no episode in the cache": ("uncached", folder),
            "from a bucket, 50 ms a request": ("ours", url),
        }
        measures = {case: bench.job(__file__, *job, 224) for case, job in cases.items()}
    print_table(
        "The same, resized",
        ["Case", "Samples/s", "CPU ms", "Peak MB without PyTorch's"],
        ([case, *for_each_sample(each, framework)] for case, each in measures.items()),
    )
    first = bench.job(__file__, "first", larger, 224)
    print(f"\nThe first batch of the larger folder comes {first.wall:.2f} s after the imports.")


def for_each_sample(measure: Measure, less_mb: float = 0) -> list[str]:
    count = BATCH * TIMED_BATCHES
    peak = measure.peak_mb - less_mb
    return [f"{count / measure.wall:,.0f}", f"{1000 * measure.cpu / count:.2f}", f"{peak:.0f}"]


def camera(random: np.random.Generator) -> np.ndarray:
    """A slow pan over a scene whose spectrum falls off as a photograph's does."""
    side = SIDE + STEPS
    waves = np.fft.fftfreq(side)
    falloff = (np.hypot(waves[:, None], waves) + 1 / side) ** -1.6
    light, *tints = np.fft.ifft2(np.fft.fft2(random.normal(size=(4, side, side))) * falloff).real
    scene = light[..., None] + 0.4 * np.dstack(tints)
    pixels = (128 + 50 * (scene - scene.mean()) / scene.std()).clip(0, 255).astype(np.uint8)
    return np.stack([pixels[at : at + SIDE, at : at + SIDE] for at in range(STEPS)])


def write(folder: Path, episodes: int = EPISODES) -> None:
    import tfrkit

    random, times = np.random.default_rng(0), np.arange(STEPS)
    picture = tfrkit.tfds.Image((SIDE, SIDE, 3), format="jpeg")
    features = {"steps": {"observation": {"image": picture, "wrist_image": picture}}}
    options: dict[str, Any] = {"features": features, "max_shard_size": "64M", "overwrite": True}
    with tfrkit.tfds.Writer(folder, name="robot", **options) as writer:
        for number in range(episodes):
            action, state = random.normal(size=(2, STEPS, 7)).astype(np.float32)
            steps = {
                "action": action,
                "is_first": times == 0,
                "is_last": times == STEPS - 1,
                "is_terminal": times == STEPS - 1,
                "language_instruction": [f"move block {number % 5}"] * STEPS,
                "observation": {
                    "image": camera(random),
                    "state": state,
                    "wrist_image": camera(random),
                },
            }
            writer.write({"episode_metadata": {"episode_id": number}, "steps": steps})


def repeat(folder: Path, larger: Path, copies: int) -> None:
    import json

    larger.mkdir()
    shards = sorted(folder.glob("robot-*")) * copies
    for index, shard in enumerate(shards):
        (larger / f"robot-train.tfrecord-{index:05}-of-{len(shards):05}").hardlink_to(shard)
    info = json.loads((folder / "dataset_info.json").read_text())
    info["splits"][0]["shardLengths"] *= copies
    (larger / "dataset_info.json").write_text(json.dumps(info))
    shutil.copy(folder / "features.json", larger)


def batches_of(folder: str, size: int) -> Iterator[Any]:
    import tfrkit

    episodes = tfrkit.tfds.open(folder, image_size=(size, size) if size else None)
    samples = episodes.samples({FRAME: 0, "steps/action": range(HORIZON)})
    return iter(tfrkit.torch.RecordStream(samples, batch_size=BATCH, shuffle=True, length=10**6))


def after_the_first(batches: Iterator[Any]) -> Job:
    next(batches)
    return lambda: sum(1 for _ in islice(batches, TIMED_BATCHES))


def ours(folder: str, size: int) -> Job:
    return after_the_first(batches_of(folder, size))


def uncached(folder: str, size: int) -> Job:
    """As in a mix so large that no two samples in a row are of one episode."""
    from tfrkit.tfds import _episodes

    _episodes._CACHED_BYTES = 0
    return ours(folder, size)


def first(folder: str, size: int) -> Job:
    import PIL.Image  # noqa: F401

    import tfrkit.tfds
    import tfrkit.torch  # noqa: F401

    return lambda: next(batches_of(folder, size))


def tf_data(folder: str, size: int) -> Job:
    """With a smaller shuffle buffer than labs use."""
    import tensorflow as tf

    spec = {
        FRAME: tf.io.FixedLenSequenceFeature([], tf.string, allow_missing=True),
        "steps/action": tf.io.FixedLenSequenceFeature([7], tf.float32, allow_missing=True),
    }

    def cut(payload: Any) -> tuple[Any, ...]:
        episode = tf.io.parse_single_example(payload, spec)
        count = tf.shape(episode[FRAME])[0]
        times = tf.range(count)[:, None] + tf.range(HORIZON)
        actions = tf.gather(episode["steps/action"], tf.minimum(times, count - 1))
        return episode[FRAME], actions, times < count

    def decode(frame: Any, actions: Any, mask: Any) -> tuple[Any, ...]:
        pixels = tf.io.decode_jpeg(frame, 3)
        if size:
            pixels = tf.image.resize(pixels, (size, size), "lanczos3", antialias=True)
            pixels = tf.saturate_cast(tf.round(pixels), tf.uint8)
        return pixels, actions, mask

    shards = sorted(map(str, Path(folder).glob("robot-*")))
    episodes = tf.data.TFRecordDataset(shards, buffer_size=8 << 20).repeat()
    steps = episodes.map(cut, tf.data.AUTOTUNE).unbatch().shuffle(10_000)
    return after_the_first(iter(steps.map(decode, tf.data.AUTOTUNE).batch(BATCH).prefetch(2)))


if __name__ == "__main__":
    jobs = {job.__name__.replace("_", "-"): job for job in (ours, uncached, first, tf_data)}
    print_times(jobs[sys.argv[1]](sys.argv[2], int(sys.argv[3])))
