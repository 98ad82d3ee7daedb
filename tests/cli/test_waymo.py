"""Waymo's records in the commands for people, and large messages of any type in `show`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tfrkit

from support import waymo
from support.examples import write_examples
from support.in_process import tfr
from support.messages import float_tensor, predict_log
from support.records import write_records


@pytest.fixture
def drive(tmp_path):
    return write_records(tmp_path / "drive", [waymo.frame()])


@pytest.fixture
def scene(tmp_path):
    return write_records(tmp_path / "scene", [waymo.scenario()])


def test_scenario_is_shown_by_name_and_summed_up(scene):
    result = tfr("show", scene)
    lines = result.out.splitlines()
    assert (result.status, result.err) == (0, "") and len(lines) < 40
    assert " - states/valid: bool (30, 91): [False True ... True True]" in lines
    assert " - states/center_x: float64 (30, 91), 2,700 set: [0.5 1. ... 73.5 74.]" in lines
    assert " - states/heading: float32 (30, 91), 2,700 set: [0.1 0.1 ... 0.1 0.1]" in lines
    assert " - lane/polyline/x: float64 (30, None), 465 set: [0. 0. ... 28. 29.]" in lines


def test_full_prints_every_message_of_a_list(scene):
    assert (
        "Feature: tracks/29/states/90/center_x\n - Value: 74.\n" in tfr("show", "--full", scene).out
    )


def test_frame_is_shown_with_its_cameras(drive):
    shown = tfr("show", drive).out
    assert "['FRONT' 'FRONT_RIGHT' 'FRONT_LEFT']" in shown and "<JPEG 4x4" in shown


def test_selecting_by_number_keeps_the_numbers(drive):
    assert tfr("show", "--select", "2", drive).out.startswith("Feature: 2")


def test_cat_keeps_the_numbers(drive):
    assert "timestamp" not in tfr("cat", drive).out


def test_large_map_is_summed_up(tmp_path):
    inputs = {f"input{number}": float_tensor([1], number) for number in range(500)}
    lines = tfr("show", write_records(tmp_path / "log", [predict_log(inputs)])).out.splitlines()
    assert len(lines) < 30
    assert any(line.startswith(" - key: string (500,): ['input0'") for line in lines)


def test_pictures_are_extracted_under_their_cameras_names(drive, tmp_path):
    image = pytest.importorskip("PIL.Image")
    tfrkit.extract(drive, tmp_path / "out", select="images")
    for number, name in waymo.CAMERAS.items():
        assert np.asarray(image.open(tmp_path / f"out/000000-{name}.jpg")).max() == number


def test_motion_has_its_true_shapes_in_the_schema_and_the_spec(tmp_path):
    row = {
        "state/past/x": list(map(float, range(1280))),
        "state/id": [0.0] * 128,
        "roadgraph_samples/xyz": [0.0] * 60,
        "scenario/id": [b"a"],
    }
    path = write_examples(tmp_path / "motion", [row, row])
    shapes = {"roadgraph_samples/xyz": [20, 3], "state/past/x": [128, 10]}
    assert json.loads(tfr("schema", "--json", path).out)["true_shapes"] == shapes
    assert "(128, 10)" in tfr("schema", path).out
    assert "FixedLenFeature([128, 10], tf.float32)" in tfr("schema", "--tf", path).out
    dataset = tfrkit.open(path)
    batch = next(dataset.parse(dataset.schema().to_spec(), 2))
    assert batch["state/past/x"][1, 3, 4] == 34
    assert (batch["state/id"].shape, batch["scenario/id"].shape) == ((2, 128), (2,))


def test_points_lie_on_their_beams(drive):
    """Back in the sensor's frame, a point has its pixel's range and its row's inclination."""
    example = waymo.points_example()
    (frame,) = tfrkit.open(drive, record="waymo_frame")
    ranges = example["matrix"](frame["lasers"][1]["ri_return1"]["range_image_compressed"])[..., 0]
    points = example["points_of"](frame)["SIDE_LEFT"]
    mount = waymo.placed(0, 0.1, 1.6, 3.2, 1, 1)
    x, y, z = np.linalg.solve(mount[:3, :3], (points - mount[:3, 3]).T)
    rows, columns = np.nonzero(ranges > 0)
    np.testing.assert_allclose(np.sqrt(x * x + y * y + z * z), ranges[rows, columns], rtol=1e-6)
    np.testing.assert_allclose(np.arctan2(z, np.hypot(x, y)), 0.1 - (rows + 0.5) / 12, atol=1e-6)
    assert np.array_equal((np.pi - np.arctan2(y, x) - 1.6) % (2 * np.pi) // (np.pi / 8), columns)


def test_example_runs(drive):
    script = Path(__file__).parents[2] / "examples/waymo_points.py"
    printed = subprocess.check_output([sys.executable, script, drive], text=True)
    assert printed.startswith("1500000000000000  TOP ")
