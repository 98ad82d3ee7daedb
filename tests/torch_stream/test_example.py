import subprocess
import sys
from pathlib import Path

from support import needs

needs.module("torch")

TRAIN = Path(__file__).parents[2] / "examples/train.py"


def test_training_example_shows_the_loss_falling():
    done = subprocess.run([sys.executable, TRAIN], capture_output=True, text=True, check=True)
    losses = [float(line.split()[-1]) for line in done.stdout.splitlines()]
    assert losses[-1] < losses[0] / 2
