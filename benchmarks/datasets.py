"""Writing RLDS from pixels against a TFDS builder, on the episodes of robot.py."""

import pickle
import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from harness import Bench, Job, Measure, apart, print_comparison, print_table, print_times

EPISODES = 24
CAMERAS = ("image", "wrist_image")


def run(bench: Bench) -> None:
    count = max(2, round(EPISODES * bench.scale))
    apart(save_pixels, bench.folder)
    print_comparison(f"Writing {count:,} robot episodes from pixels", rows(bench, count))
    larger = bench.job(__file__, "ours", bench.folder, "jpeg", 10 * count)
    print_table(
        "Ten times the episodes",
        ["Case", "Wall s", "CPU s", "Peak MB"],
        [[f"{10 * count:,} episodes as JPEG", *larger.cells()]],
    )


def rows(bench: Bench, count: int) -> Iterator[tuple[str, Measure, str, Measure]]:
    for image_format in ("jpeg", "png"):
        arguments = bench.folder, image_format, count
        ours = bench.job(__file__, "ours", *arguments)
        theirs = bench.job(__file__, "builder", *arguments, as_peer=True)
        yield f"as {image_format.upper()}", ours, "TFDS builder", theirs


def save_pixels(folder: Path) -> None:
    """Two decoded episodes, which both writers are given over and over."""
    import robot

    import tfrkit

    with tempfile.TemporaryDirectory(dir=folder) as source:
        robot.write(Path(source), 2)
        with (folder / "robot-pixels.pickle").open("wb") as out:
            pickle.dump(list(tfrkit.tfds.open(source)), out)


def load_pixels(folder: Path) -> list[dict[str, Any]]:
    with (folder / "robot-pixels.pickle").open("rb") as file:
        return list(pickle.load(file))


def ours(folder: Path, out: str, image_format: str, count: int) -> Job:
    from tfrkit.tfds import Image, Writer

    episodes = load_pixels(folder)
    features = {"steps": {"observation": dict.fromkeys(CAMERAS, Image(format=image_format))}}

    def write() -> None:
        with Writer(out, name="robot", features=features) as writer:
            for episode in islice(cycle(episodes), count):
                writer.write(episode)

    return write


def builder(folder: Path, out: str, image_format: str, count: int) -> Job:
    """Unshuffled, like ours, which also spares TFDS a pass over the records."""
    import tensorflow as tf
    import tensorflow_datasets as tfds

    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    tfds.disable_progress_bar()
    episodes = load_pixels(folder)

    def feature(value: Any) -> Any:
        if isinstance(value, bytes):
            return tfds.features.Text()
        if value.ndim == 3:
            return tfds.features.Image(shape=value.shape, encoding_format=image_format)
        return tfds.features.Tensor(shape=value.shape, dtype=value.dtype.type)

    def steps_of(episode: dict[str, Any]) -> list[dict[str, Any]]:
        steps = episode["steps"]
        rows = zip(*tf.nest.flatten(steps), strict=True)
        return [tf.nest.pack_sequence_as(steps, row) for row in rows]

    examples = [episode | {"steps": steps_of(episode)} for episode in episodes]
    features = {
        "episode_metadata": tf.nest.map_structure(feature, examples[0]["episode_metadata"]),
        "steps": tfds.features.Dataset(tf.nest.map_structure(feature, examples[0]["steps"][0])),
    }

    class Robot(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self) -> Any:
            declared = tfds.features.FeaturesDict(features)
            return tfds.core.DatasetInfo(builder=self, features=declared, disable_shuffling=True)

        def _split_generators(self, manager: Any) -> Any:
            return {"train": self._generate_examples()}

        def _generate_examples(self) -> Any:
            yield from enumerate(islice(cycle(examples), count))

    config = tfds.download.DownloadConfig(try_download_gcs=False)
    return lambda: Robot(data_dir=out).download_and_prepare(download_config=config)


if __name__ == "__main__":
    job, folder = sys.argv[1], Path(sys.argv[2])
    with tempfile.TemporaryDirectory(dir=folder) as out:
        prepare = {"ours": ours, "builder": builder}[job]
        print_times(prepare(folder, out, sys.argv[3], int(sys.argv[4])))
