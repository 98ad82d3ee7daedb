"""Robot episodes against TFDS: the bridge episodes of $TFRKIT_CORPUS, repeated to 200 MB."""

import json
import os
import shutil
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import Bench, Job, Measure, print_comparison, print_times

Rows = Iterator[tuple[str, Measure, str, Measure]]
SHARDS = 2


def run(bench: Bench) -> None:
    if not os.environ.get("TFRKIT_CORPUS"):
        print("\nEpisodes are left out: TFRKIT_CORPUS is not set.")
        return
    folder = bench.folder / "bridge_dataset/1.0.0"
    count = repeat_episodes(folder, bench.scale)
    print_comparison(
        f"{count:,} robot episodes, each as arrays with time first", rows(bench, folder)
    )


def rows(bench: Bench, folder: Path) -> Rows:
    cases = {
        "images as bytes": ("undecoded", ["tfds-skip-decoding"]),
        "images decoded": ("decoded", ["tfds-batch-steps", "tfds-map-frames"]),
    }
    for case, (ours, peers) in cases.items():
        theirs = {peer: bench.job(__file__, peer, folder, as_peer=True) for peer in peers}
        peer = min(theirs, key=lambda peer: theirs[peer].wall)
        yield case, bench.job(__file__, ours, folder), peer, theirs[peer]
    first = bench.best([sys.executable, __file__, "first", folder])
    their_first = bench.best([bench.peer_python, __file__, "tfds-first", folder])
    yield "process start to first episode", first, "tfds", their_first


def repeat_episodes(folder: Path, scale: float) -> int:
    source = Path(os.environ["TFRKIT_CORPUS"], "tfds/bridge_dataset/1.0.0")
    info = json.loads((source / "dataset_info.json").read_text())
    episodes = (source / "bridge_dataset-train.tfrecord-00000-of-00001").read_bytes()
    copies = max(1, round(200e6 * scale / len(episodes) / SHARDS))
    length = copies * int(info["splits"][0]["shardLengths"][0])
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(SHARDS):
        with (folder / f"bridge_dataset-train.tfrecord-{index:05}-of-{SHARDS:05}").open(
            "wb"
        ) as out:
            out.writelines([episodes] * copies)
    info["splits"] = [{"name": "train", "shardLengths": [str(length)] * SHARDS}]
    (folder / "dataset_info.json").write_text(json.dumps(info))
    shutil.copyfile(source / "features.json", folder / "features.json")
    return length * SHARDS


def whole_pass(episodes: Any) -> Job:
    """Imports and graph building are left out."""
    next(iter(episodes))
    return lambda: deque(episodes, 0)


def undecoded(folder: str) -> Job:
    import tfrkit

    return whole_pass(tfrkit.tfds.open(folder, decode=False))


def decoded(folder: str) -> Job:
    import tfrkit

    return whole_pass(tfrkit.tfds.open(folder))


def first(folder: str) -> Job:
    import tfrkit

    return lambda: next(iter(tfrkit.tfds.open(folder)))


def tfds_episodes(folder: str, *, decode: bool) -> Any:
    import tensorflow_datasets as tfds

    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    return tfds.builder_from_directory(folder).as_dataset(
        "train",
        decoders=None if decode else {"steps": tfds.decode.SkipDecoding()},
        read_config=tfds.ReadConfig(try_autocache=False),
    )


def tfds_skip_decoding(folder: str) -> Job:
    return whole_pass(tfds_episodes(folder, decode=False))


def tfds_batch_steps(folder: str) -> Job:
    """Each episode's nested dataset as one batch, which beats a Python loop over its steps."""
    import tensorflow as tf

    def stack(episode: dict[str, Any]) -> dict[str, Any]:
        return episode | {"steps": episode["steps"].batch(10_000).get_single_element()}

    return whole_pass(tfds_episodes(folder, decode=True).map(stack, tf.data.AUTOTUNE).prefetch(4))


def tfds_map_frames(folder: str) -> Job:
    """No nested datasets: the frames are decoded by hand."""
    import tensorflow as tf

    def decode(episode: dict[str, Any]) -> dict[str, Any]:
        seen = episode["steps"]["observation"]
        for name in [name for name in seen if name.startswith("image")]:
            seen[name] = tf.map_fn(tf.io.decode_jpeg, seen[name], fn_output_signature=tf.uint8)
        return episode

    return whole_pass(tfds_episodes(folder, decode=False).map(decode, tf.data.AUTOTUNE).prefetch(4))


def tfds_first(folder: str) -> Job:
    return lambda: list(next(iter(tfds_episodes(folder, decode=True)))["steps"])


JOBS = (
    undecoded,
    decoded,
    first,
    tfds_skip_decoding,
    tfds_batch_steps,
    tfds_map_frames,
    tfds_first,
)

if __name__ == "__main__":
    prepare = {job.__name__.replace("_", "-"): job for job in JOBS}[sys.argv[1]]
    print_times(prepare(sys.argv[2]))
