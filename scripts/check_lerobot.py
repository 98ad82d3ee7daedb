"""Holds the conversions against the real LeRobot, which is too large for CI.

Run it with the Python that has tfrkit. The same generated episodes are written by LeRobot and by
tfrkit, and each reads the other's folder.
"""

import argparse
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import av
import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import robot_episodes as robot

Loaded = dict[str, Any]


def write_with_lerobot(folder: Path, is_v3: bool) -> None:
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    episodes = list(robot.episodes(is_v3))
    for episode in episodes if is_v3 else ():
        episode[robot.FAR] = robot.far(episode)
    features = {name: feature_of(name, values) for name, values in episodes[0].items()}
    del features["task"]
    features["action"]["names"] = [f"joint_{number}" for number in range(7)]
    dataset = LeRobotDataset.create("a/b", robot.FPS, root=folder, features=features)
    for episode in episodes:
        for step, task in enumerate(episode["task"]):
            frame = {name: episode[name][step] for name in features}
            frame |= {name: np.atleast_1d(frame[name]) for name in ("reward", "held")}
            if is_v3:
                dataset.add_frame(frame | {"task": task})
            else:
                dataset.add_frame(frame, task)
        dataset.save_episode()
    if is_v3:
        dataset.finalize()
    shutil.rmtree(folder / "images", ignore_errors=True)


def feature_of(name: str, values: Any) -> dict[str, Any]:
    if isinstance(values, list):
        return {"dtype": "string", "shape": (1,), "names": None}
    if "images" not in name:
        return {"dtype": values.dtype.name, "shape": values.shape[1:] or (1,), "names": None}
    # In any other unit LeRobot would scale what it reads.
    depth = {"info": {"is_depth_map": True, "depth_unit": "mm"}}
    return {
        "dtype": "video" if name in (*robot.CAMERAS, robot.FAR) else "image",
        "shape": values.shape[1:],
        "names": ["height", "width", "channels"],
    } | (depth if values.dtype != np.uint8 else {})


def load_with_lerobot(folder: Path, is_v3: bool) -> Loaded:
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    # The old release's "pyav" needs a torchvision of its own time.
    dataset = LeRobotDataset("a/b", root=folder, video_backend="pyav" if is_v3 else "torchcodec")
    items = [dataset[index] for index in range(len(dataset))]
    columns = {name: np.array([np.asarray(item[name]) for item in items]) for name in items[0]}
    for name in dataset.meta.camera_keys:
        pixels = columns[name].transpose(0, 2, 3, 1)
        columns[name] = np.rint(255 * pixels) if pixels.shape[-1] > 1 else pixels
    if is_v3:
        ends = [episode["dataset_to_index"] for episode in dataset.meta.episodes]
    else:
        ends = dataset.episode_data_index["to"].tolist()
    return {
        "columns": {name: values.tolist() for name, values in columns.items()},
        "ends": ends,
        "pyav": av.__version__,
        "stats": json.loads(json.dumps(dataset.meta.stats, default=np.ndarray.tolist)),
    }


def as_lerobot(scratch: Path, is_v3: bool) -> None:
    """All that needs LeRobot, in one process, since it is slow to import."""
    write_with_lerobot(scratch / "theirs", is_v3)
    if is_v3:
        from lerobot.scripts.convert_dataset_v21_to_v30 import convert_dataset

        convert_dataset("a/b", root=scratch / "upgraded", push_to_hub=False)
    names = ["ours", "theirs", "unusual", *["upgraded"] * is_v3]
    loaded = {name: load_with_lerobot(scratch / name, is_v3) for name in names}
    (scratch / "loaded.pickle").write_bytes(pickle.dumps(loaded))


def check(python: str, scratch: Path, version: str) -> None:
    import tfrkit

    is_v3, to = version == "v3.0", {"v3.0": "lerobot", "v2.1": "lerobot-v2.1"}[version]
    rlds = robot.write_rlds(scratch / "rlds", is_v3)
    tfrkit.convert(rlds, scratch / "ours", to=to, fps=robot.FPS)
    tfrkit.convert(robot.write_unusual(scratch / "odd"), scratch / "unusual", to=to, fps=29.97)
    if is_v3:
        plain = robot.write_rlds(scratch / "plain", depth=False)
        tfrkit.convert(plain, scratch / "upgraded", to="lerobot-v2.1", fps=robot.FPS)
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(scratch / "cache"), "SVT_LOG": "1"}
    command = [python, __file__, "--as-lerobot", str(scratch), version]
    subprocess.run(command, env=os.environ | offline, check=True)
    loaded = pickle.loads((scratch / "loaded.pickle").read_bytes())

    source = joined(list(robot.episodes(is_v3)))
    compare(f"{version}: LeRobot reads ours", loaded["ours"], loaded["theirs"], source)
    if is_v3:
        source_v2 = joined(list(robot.episodes(depth=False)))
        loaded["upgraded"]["stats"] = {"action": loaded["upgraded"]["stats"]["action"]}
        compare("v2.1: LeRobot upgrades ours", loaded["upgraded"], loaded["theirs"], source_v2)
    print(f"{version}: LeRobot reads {len(loaded['unusual']['columns'])} unusual features")

    tfrkit.convert(scratch / "theirs", scratch / "back", to="tfds")
    items = list(tfrkit.tfds.open(scratch / "back"))
    names = [*source, *[robot.FAR] * is_v3]
    for name, values in joined([robot.under_lerobot_names(item, names) for item in items]).items():
        if name in (*robot.CAMERAS, robot.FAR):
            gap = robot.distance(values, loaded["theirs"]["columns"][name]).max()
            print(f"{version}: we read {name} within {gap:.2f} of LeRobot's own reading")
            assert gap < 3  # Frames are JPEGs by now, and the next frame is over 15 away.
        else:
            np.testing.assert_array_equal(values, source[name], name)
    print(f"{version}: we read all else of LeRobot's exactly")


def joined(episodes: list[dict[str, Any]]) -> dict[str, Any]:
    return {name: np.concatenate([episode[name] for episode in episodes]) for name in episodes[0]}


def compare(title: str, ours: Loaded, theirs: Loaded, source: dict[str, Any]) -> None:
    assert ours["ends"] == theirs["ends"] == np.cumsum(robot.LENGTHS).tolist()
    for name in "timestamp", "frame_index", "episode_index", "index":
        assert ours["columns"][name] == theirs["columns"][name], name
    for name, values in source.items():
        if name in robot.CAMERAS:
            own, peer = (robot.distance(each["columns"][name], values) for each in (ours, theirs))
            print(f"{title}: {name} is {own.mean():.3f} from its source; theirs {peer.mean():.3f}")
            # Each PyAV has another SVT-AV1, and they differ on frames as plain as these.
            # The old LeRobot also takes a slower preset.
            slack = 1.001 if ours["pyav"] == av.__version__ and "v3.0" in title else 1.5
            assert own.mean() < slack * peer.mean() and own.max() < slack * peer.max()
        else:
            # LeRobot gives float64 as float32.
            expected = values.astype("f4") if values.dtype == float else values
            np.testing.assert_array_equal(ours["columns"][name], expected, name)
    # LeRobot numbers an episode's new tasks in the order of a set.
    gaps = {
        (name, measure): np.abs(np.subtract(value, theirs["stats"][name][measure])).max()
        for name in ours["stats"].keys() - {"task_index"}
        for measure, value in ours["stats"][name].items()
    }
    assert all(gap < 1e-5 for gap in gaps.values()), {k: v for k, v in gaps.items() if v >= 1e-5}
    print(f"{title}: values and ends equal; {len(gaps)} statistics within {max(gaps.values()):.0e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="one that has lerobot[dataset] 0.7.1, for v3.0")
    parser.add_argument("old_python", nargs="?", help="one that has lerobot 0.3.3, for v2.1")
    parser.add_argument("--keep", action="store_true", help="renew the folders that the tests use")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for version, python in ("v3.0", options.python), ("v2.1", options.old_python):
        with tempfile.TemporaryDirectory() as scratch:
            if python:
                check(python, Path(scratch), version)
            if python and options.keep:
                shutil.rmtree(robot.FOLDERS / version, ignore_errors=True)
                shutil.copytree(Path(scratch, "theirs"), robot.FOLDERS / version)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as-lerobot"]:
        as_lerobot(Path(sys.argv[2]), sys.argv[3] == "v3.0")
    else:
        main()
