"""Reads robot episodes from an RLDS folder into a PyTorch batch, without TensorFlow.

pip install '.[images,torch]'
python examples/robot_episodes.py examples/robot_arm
"""

import argparse
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import DataLoader

import tfrkit


def tensors(batch: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, torch.Tensor]]:
    for name, value in batch.items():
        if isinstance(value, dict):
            yield from tensors(value, f"{prefix}{name}/")
        elif isinstance(value, torch.Tensor):
            yield prefix + name, value


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the shapes of one batch of robot steps.")
    parser.add_argument("folder", help="an RLDS folder, or its URL")
    parser.add_argument("--split", default="train")
    parser.add_argument("--window", type=int, default=4, help="steps in each sample")
    parser.add_argument("--batch-size", type=int, default=8)
    arguments = parser.parse_args()

    episodes = tfrkit.tfds.open(arguments.folder, arguments.split)
    windows = episodes.windows(arguments.window, pad=True)
    print(f"{len(episodes):,} episodes, {len(windows):,} windows")

    # The loader shuffles indices, so only the frames of the windows it draws are decoded.
    loader = DataLoader(windows, batch_size=arguments.batch_size, shuffle=True, num_workers=2)
    for name, tensor in tensors(next(iter(loader))):
        print(f"{name}: {tensor.dtype} {list(tensor.shape)}")


if __name__ == "__main__":
    main()
