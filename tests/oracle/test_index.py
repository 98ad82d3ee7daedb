import importlib.util
import subprocess
import sys

import tfrkit

from support import needs
from support.command import tfr


def test_index_is_the_one_that_tfrecord2idx_writes(taxi, tmp_path):
    # In a process of its own, since the tfrecord package cannot be imported beside TensorFlow.
    if importlib.util.find_spec("tfrecord") is None:
        needs.missing("tfrecord is not installed")
    theirs = tmp_path / f"{taxi.name}.idx"
    subprocess.run([sys.executable, "-m", "tfrecord.tools.tfrecord2idx", taxi, theirs], check=True)
    assert tfr("index", taxi, "-o", tmp_path / "ours").status == 0
    assert (tmp_path / "ours" / theirs.name).read_bytes() == theirs.read_bytes()
    assert len(tfrkit.open(taxi, index_dir=tmp_path).indexed()) == 3750
