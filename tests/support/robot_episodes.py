"""Generated episodes, under LeRobot's names. scripts/check_lerobot.py gives them to LeRobot too."""

from pathlib import Path

import numpy as np

FPS = 10
# LeRobot measures only some frames of more than 100, and some pixels of a side of 300.
LENGTHS = (7, 4, 103)
FRONT, WIDE = "observation.images.front", "observation.images.wide"
BADGE, DEPTH, RANGE = (f"observation.images.{name}" for name in ("badge", "depth", "range"))
# A depth video, which only LeRobot writes.
FAR = "observation.images.far"
CAMERAS = (FRONT, WIDE)
# What LeRobot made of them.
FOLDERS = Path(__file__).parents[1] / "lerobot/folders"


def frames(episode, length, height, width):
    """A bar that moves over a ramp, so that no frame is like its neighbours."""
    pixels = np.empty((length, height, width, 3), np.uint8)
    pixels[..., 0] = np.linspace(40, 200, height)[:, None]
    pixels[..., 1] = 40 + 2 * np.arange(length)[:, None, None]
    pixels[..., 2] = 60 + 50 * episode
    for step in range(length):
        start = (width // 7) * (step % 7)
        pixels[step, :, start : start + width // 7 + 1] //= 3
    return pixels


def episodes(depth=True):
    rng = np.random.default_rng(0)
    for number, length in enumerate(LENGTHS):
        steps = np.arange(length)
        episode = {
            "action": rng.normal(size=(length, 7)).astype("f4"),
            "observation.state": rng.normal(size=(length, 3)),
            "observation.pose": rng.normal(size=(length, 2, 3)).astype("f4"),
            "observation.contacts": rng.integers(-3, 4, (length, 2)).astype("i4"),
            "reward": (steps == length - 1).astype("f4"),
            "held": steps % 3 == 0,
            "note": [f"pas n° {step}" for step in steps],
            "task": ["lift" if number and step > 50 else f"reach {number % 2}" for step in steps],
            FRONT: frames(number, length, 64, 64),
            WIDE: frames(number, length, 64, 304),
            BADGE: frames(number, length, 5, 7),
        }
        millimetres = 300 + 9 * frames(number, length, 6, 8)[..., :1].astype("u2")
        yield episode | (
            {DEPTH: millimetres, RANGE: millimetres / np.float32(999)} if depth else {}
        )


def far(episode):
    return 9 * episode[FRONT][..., :1].astype("u2")


def as_rlds(episode):
    steps = {"observation": {}, "language_instruction": episode["task"]}
    for name, values in episode.items():
        if name != "task":
            (steps["observation"] if "." in name else steps)[name.split(".")[-1]] = values
    return {"steps": steps}


def under_lerobot_names(item, names):
    steps = item["steps"] | {"task": item["steps"]["language_instruction"]}
    found = {n: (steps["observation"] if "." in n else steps)[n.split(".")[-1]] for n in names}
    return found | {name: [text.decode() for text in found[name]] for name in ("note", "task")}


def declared_as(class_name, shape, **content):
    """A feature that TFDS can make, and `tfds.Writer` only copy."""
    from tfrkit._tfds_info.nodes import make_node
    from tfrkit.tfds._features import OtherFeature, Provenance

    feature = OtherFeature(class_name)
    object.__setattr__(
        feature, "_provenance", Provenance(make_node(class_name, shape, **content), {})
    )
    return feature


def write_rlds(folder, depth=True):
    from tfrkit import tfds

    depths = {"depth": "uint16", "range": "float32"} if depth else {}
    depths = {name: declared_as("Image", (6, 8, 1), dtype=dtype) for name, dtype in depths.items()}
    with tfds.Writer(folder, name="arm", features={"steps": {"observation": depths}}) as writer:
        for episode in episodes(depth):
            writer.write(as_rlds(episode))
    return folder


def distance(frames, source):
    """Of each frame from the source's, out of 255."""
    return np.abs(np.asarray(frames, float) - source).mean(axis=(1, 2, 3))


def unusual(number, length):
    """An episode with all that LeRobot has no plain place for."""
    rng = np.random.default_rng(number)
    return {
        "episode_metadata": {
            "file_path": f"run/{number}",
            "has_image_0": bool(number),
            "goal": frames(number, 1, 64, 64)[0],
            "waypoints": rng.normal(size=(number + 1, 2)).astype("f4"),
        },
        "steps": {
            "index": np.arange(length) + 10,
            "single": rng.normal(size=(length, 1)).astype("f2"),
            "cube": rng.integers(0, 9, (length, 2, 1, 3)).astype("u1"),
            "grip": np.arange(length) % 2,
            "words": np.array([[b"a", b"\xff"]] * length, object).reshape(length, 2),
            "boxes": [rng.normal(size=(step, 4)).astype("f4") for step in range(length)],
            "language_instruction": ["wipe"] * length,
            "language_instruction_2": ["clean"] * length,
            "observation": {
                "front": frames(number, length, 64, 66),
                "odd": frames(number, length, 65, 64),
                "depth": frames(number, length, 64, 64),
                "alpha": rng.integers(0, 256, (length, 64, 64, 4), "u1"),
                "grey": frames(number, length, 64, 64)[..., :1],
            },
        },
    }


def write_unusual(folder, lengths=(3, 0, 1, 4)):
    from tfrkit import tfds

    features = {
        "episode_metadata": {"waypoints": tfds.TensorInfo((None, 2), "float32")},
        "steps": {
            "grip": tfds.ClassLabel(["open", "shut"]),
            "boxes": tfds.TensorInfo((None, 4), "float32"),
        },
    }
    with tfds.Writer(folder, name="unusual", features=features) as writer:
        for number, length in enumerate(lengths):
            writer.write(unusual(number, length))
    return folder
