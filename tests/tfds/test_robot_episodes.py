import subprocess
import sys
from pathlib import Path

from support import needs

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_example_script_prints_a_batch_of_windows():
    needs.module("torch")
    command = [sys.executable, EXAMPLES / "robot_episodes.py", EXAMPLES / "robot_arm"]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert lines[0] == "8 episodes, 48 windows"
    assert "observation/image: torch.uint8 [8, 4, 8, 8, 3]" in lines
    assert "mask: torch.bool [8, 4]" in lines
