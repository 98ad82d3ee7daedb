"""`stats` against `schema`, and `verify --deep` against a pass of tf.data that decodes JPEGs."""

import sys
from collections import deque
from typing import Any

from harness import Bench, Job, Measure, apart, print_table, print_times
from images import BATCH, DISTINCT, write_photos


def run(bench: Bench) -> None:
    table, photos = bench.workload("tabular"), bench.folder / "photos.tfrecord"
    schema = bench.tfr("schema", table)
    commands = {"stats": [table], "diff --stats": [table, table]}
    print_table(
        "Statistics of `tabular`",
        ["Command", "Wall s", "CPU s", "Peak MB", "Wall, over schema's", "CPU, over schema's"],
        [
            _row("schema", schema, schema),
            *(
                _row(name, bench.tfr(*name.split(), *paths), schema)
                for name, paths in commands.items()
            ),
        ],
    )
    apart(write_photos, photos, count := max(DISTINCT, round(4000 * bench.scale)))
    deep = bench.job(__file__, "ours", photos)
    print_table(
        f"Checking {count:,} JPEGs of 500×375",
        ["Job", "Wall s", "CPU s", "Peak MB", "Wall, over ours", "CPU, over ours"],
        [
            _row("verify --deep", deep, deep),
            _row("tf.data", bench.job(__file__, "theirs", photos, as_peer=True), deep),
        ],
    )


def _row(name: str, measure: Measure, base: Measure) -> list[str]:
    ratios = measure.wall / base.wall, measure.cpu / base.cpu
    return [name, *measure.cells(), *(f"{ratio:.1f}×" for ratio in ratios)]


def ours(path: str) -> Job:
    import tfrkit

    tfrkit.verify(path, deep=True)
    return lambda: tfrkit.verify(path, deep=True)


def theirs(path: str) -> Job:
    import tensorflow as tf

    spec = {"image": tf.io.FixedLenFeature([], tf.string)}

    def decoded_shape(record: Any) -> Any:
        return tf.shape(tf.io.decode_jpeg(tf.io.parse_single_example(record, spec)["image"], 3))

    shapes = tf.data.TFRecordDataset(path).map(decoded_shape, tf.data.AUTOTUNE).batch(BATCH)
    next(iter(shapes))
    return lambda: deque(shapes.as_numpy_iterator(), 0)


if __name__ == "__main__":
    print_times({"ours": ours, "theirs": theirs}[sys.argv[1]](sys.argv[2]))
