"""`ImageFeature` against tf.data: 500x375 JPEGs, resized to 224 with the same filter."""

import sys
from collections import deque
from pathlib import Path
from typing import Any

from harness import Bench, Job, apart, print_comparison, print_times

SIZE, BATCH = (224, 224), 32
DISTINCT = 64


def run(bench: Bench) -> None:
    path, count = bench.folder / "photos.tfrecord", max(DISTINCT, round(4000 * bench.scale))
    apart(write_photos, path, count)
    rows = (
        (
            case,
            bench.job(__file__, ours, path),
            "tf.data",
            bench.job(__file__, peer, path, as_peer=True),
        )
        for case, ours, peer in [
            ("resized to 224", "resized", "tf-resized"),
            ("unresized", "unresized", "tf-unresized"),
        ]
    )
    print_comparison(f"{count:,} JPEGs of 500×375 and their labels, in batches of {BATCH}", rows)


def write_photos(path: Path, count: int) -> None:
    """Smooth colours under grain, which make a JPEG about as large as a photograph's."""
    import io

    import numpy as np
    from PIL import Image

    import tfrkit

    rng, files = np.random.default_rng(0), []
    for _ in range(DISTINCT):
        coarse = Image.fromarray(rng.integers(0, 256, (12, 16, 3), np.uint8)).resize((500, 375))
        pixels = np.asarray(coarse) + rng.normal(0, 6, (375, 500, 1))
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(
            file := io.BytesIO(), "JPEG", quality=90
        )
        files.append(file.getvalue())
    with tfrkit.Writer(path, overwrite=True) as writer:
        for index in range(count):
            writer.write({"image": files[index % DISTINCT], "label": index % 1000})


def ours(path: str, size: tuple[int, int] | None) -> Job:
    import tfrkit

    spec = {"image": tfrkit.ImageFeature(size), "label": tfrkit.FixedLenFeature([], "int64")}
    dataset = tfrkit.open(path)
    next(dataset.parse(spec, 1))
    return lambda: deque(dataset.parse(spec, BATCH), 0)


def theirs(path: str, size: tuple[int, int] | None) -> Job:
    import tensorflow as tf

    spec = {
        "image": tf.io.FixedLenFeature([], tf.string),
        "label": tf.io.FixedLenFeature([], tf.int64),
    }

    def decode(record: Any) -> dict[str, Any]:
        item = tf.io.parse_single_example(record, spec)
        image = tf.io.decode_jpeg(item["image"], 3)
        if size:
            image = tf.image.resize(image, size, "lanczos3", antialias=True)
            image = tf.saturate_cast(tf.round(image), tf.uint8)
        return item | {"image": image}

    records = tf.data.TFRecordDataset(path).map(decode, tf.data.AUTOTUNE)
    batches = records.batch(BATCH).prefetch(tf.data.AUTOTUNE)
    next(iter(batches))
    return lambda: deque(batches.as_numpy_iterator(), 0)


if __name__ == "__main__":
    prepare = theirs if sys.argv[1].startswith("tf-") else ours
    print_times(prepare(sys.argv[2], None if sys.argv[1].endswith("unresized") else SIZE))
