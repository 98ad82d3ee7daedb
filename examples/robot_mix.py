"""Feeds a robot policy from a weighted mix of two RLDS datasets, as OpenVLA and Octo do.

python examples/robot_mix.py examples/robot_arm examples/robot_arm

Each dataset needs a function of its own that brings its episodes into one common form. The two
here are for the example's folder; the second pretends that its arm is mirrored.
"""

import argparse
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

import tfrkit

Episode = dict[str, Any]
SAMPLE = {
    "steps/image": [-1, 0],
    "steps/state": [-1, 0],
    "steps/action": range(8),
    "steps/instruction": 0,
    "goal": None,
}


def from_arm(episode: Episode) -> Episode:
    steps = episode["steps"]
    frames = steps["observation"]["image"]  # A handle: nothing is read or decoded yet.
    common = {
        "image": frames,
        "state": steps["observation"]["state"].astype(np.float32),
        "action": steps["action"],
        "instruction": steps["instruction"],
    }
    return {"steps": common, "goal": frames[-1]}


def from_mirrored_arm(episode: Episode) -> Episode:
    episode = from_arm(episode)
    episode["steps"]["action"][:, 0] *= -1
    return episode


def has_instruction(episode: Episode) -> bool:
    return any(episode["steps"]["instruction"])


def normalised(episode: Episode, key: str, low: np.ndarray, high: np.ndarray) -> Episode:
    """To between -1 and 1, except for the last dimension, which is the gripper's."""
    values = episode["steps"][key]
    values[:, :-1] = np.clip(2 * (values - low) / (high - low + 1e-8) - 1, -1, 1)[:, :-1]
    return episode


def samples_of(folder: str, to_common_form: Any, image_size: int) -> Any:
    episodes = tfrkit.tfds.open(folder, "train", image_size=(image_size, image_size))
    episodes = episodes.map(to_common_form)
    for key in ("action", "state"):
        cuts = episodes.statistics(f"steps/{key}").quantiles
        episodes = episodes.map(partial(normalised, key=key, low=cuts[0.01], high=cuts[0.99]))
    return episodes.filter(has_instruction).samples(SAMPLE)


def augmented(batch: dict[str, Any]) -> dict[str, Any]:
    brightness = 0.8 + 0.4 * torch.rand(len(batch["image"]), 1, 1, 1, 1)
    return batch | {"image": (batch["image"] * brightness).clamp(0, 255).byte()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Print what an epoch of a 3:1 mix holds.")
    parser.add_argument("folders", nargs=2, help="RLDS folders, or their URLs")
    parser.add_argument("--image-size", type=int, default=32)
    parser.add_argument("--length", type=int, default=640, help="samples in an epoch")
    arguments = parser.parse_args()

    first, second = (
        samples_of(folder, form, arguments.image_size)
        for folder, form in zip(arguments.folders, (from_arm, from_mirrored_arm), strict=True)
    )
    stream = tfrkit.torch.RecordStream(
        [(first, 3), (second, 1)],
        length=arguments.length,
        batch_size=32,
        shuffle=True,
        transform=augmented,
    )
    batches = list(DataLoader(stream, batch_size=None))
    print(f"{len(batches)} batches from {len(first):,} and {len(second):,} samples")
    batch = batches[0]
    shown = {"image": batch["image"], "action": batch["action"], "mask": batch["mask"]["action"]}
    for name, tensor in (shown | batch["episode"]).items():
        print(f"{name}: {tensor.dtype} {list(tensor.shape)}")


if __name__ == "__main__":
    main()
