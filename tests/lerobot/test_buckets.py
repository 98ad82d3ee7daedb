import numpy as np
import pytest

import tfrkit
from tfrkit import tfds

from support import robot_episodes as robot
from support.stores import bucket  # noqa: F401


@pytest.mark.filterwarnings("ignore::tfrkit.LossWarning")
@pytest.mark.parametrize("to", ["lerobot", "lerobot-v2.1"])
def test_folder_is_written_to_a_bucket_and_read_from_it(bucket, tmp_path, to):  # noqa: F811
    source = robot.write_unusual(tmp_path / "in", [2, 3])
    for out in bucket.url("out"), tmp_path / "out":
        tfrkit.convert(source, out, to=to, fps=10)
    local = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert bucket.names() == sorted(path.relative_to(tmp_path).as_posix() for path in local)
    steps = tfds.open(bucket.url("out"))[1]["steps"]
    np.testing.assert_array_equal(steps["cube"], robot.unusual(1, 3)["steps"]["cube"])
    assert robot.distance(steps["observation"]["front"], robot.frames(1, 3, 64, 66)).max() < 5
