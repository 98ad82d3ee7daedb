"""The table `steps`, and leaving features out of a TFDS dataset."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tfrkit
import tfrkit.tfds

from support import needs
from support.in_process import tfr
from support.tfds import dataset, robot_row, sequence, tensor, text, write_robot, write_tfds

LENGTHS = (3, 0, 2)


@pytest.fixture
def robot(tmp_path):
    return write_robot(tmp_path / "robot", LENGTHS)


def steps(folder, **keywords):
    return tfrkit.open(folder, **keywords).table("steps").read_all()


def test_each_step_is_a_row_with_its_episodes_own_features(robot):
    expected = [
        {
            "episode": episode,
            "step": step,
            "action": [episode, step],
            "instruction": f"push block {episode}",
            "is_last": step == length - 1,
            "observation/image": robot_row(episode, length)["steps/observation/image"][step],
            "observation/state": [episode, step / 10],
            "episode_id": episode,
            "outcome": episode % 2,
        }
        for episode, length in enumerate(LENGTHS)
        for step in range(length)
    ]
    table = steps(robot)
    assert (table.column_names, table.to_pylist()) == (list(expected[0]), expected)
    assert table["episode_id"].type == pa.int32()


@pytest.mark.parametrize(
    ("keywords", "names"),
    [
        ({"select": "steps/action"}, ["action"]),
        ({"select": "observation"}, ["observation/image", "observation/state"]),
        ({"select": "outcome"}, ["outcome"]),
        ({"select": "steps/observation", "exclude": "*image"}, ["observation/state"]),
        ({"exclude": "steps"}, ["episode_id", "outcome"]),
    ],
)
def test_columns_are_chosen_by_key_or_by_name(robot, keywords, names):
    table = steps(robot, **keywords)
    assert (table.column_names, len(table)) == (["episode", "step", *names], 5)


def test_shapes_and_names_that_collide_are_kept(tmp_path):
    inner = {"step": tensor("int8"), "grid": tensor("float16", 2, 2), "note": tensor("string")}
    inner |= {"seen": sequence(tensor("int64")), "raw": tensor("string")}
    declared = {"steps": dataset(inner), "note": text(), "goal": tensor("int64", None)}
    row = {
        "steps/step": [5, 6],
        "steps/grid": [0.5] * 4 + [1.0, 2.0, 3.0, 4.0],
        "steps/note": ["a", "b"],
        "steps/raw": [b"", b"\xff"],
        "steps/seen/ragged_flat_values": [7, 8, 9],
        "steps/seen/ragged_row_lengths_0": [1, 2],
        "note": ["whole"],
        "goal": [1, 2, 3],
        "extra": [1],
    }
    with pytest.warns(tfrkit.LossWarning, match="'extra'.* leaves it out"):
        table = steps(write_tfds(tmp_path, declared, [row]))
    assert table.to_pylist()[1] == {
        "episode": 0,
        "step": 1,
        "grid": [[1, 2], [3, 4]],
        "note": "b",
        "raw": b"\xff",
        "seen": [8, 9],
        "steps/step": 6,
        "goal": [1, 2, 3],
        "episode/note": "whole",
    }


def test_steps_say_which_record_they_are_from(robot):
    assert steps(robot, with_source=True)["_record"].to_pylist() == [0, 0, 0, 2, 2]


def test_steps_are_converted_queried_and_measured(robot, tmp_path):
    needs.module("duckdb")
    tfrkit.convert(robot, tmp_path / "out.parquet", table="steps", where="is_last")
    assert pq.read_table(tmp_path / "out.parquet")["step"].to_pylist() == [2, 1]
    assert tfr("sql", "SELECT sum(action[2]) AS n FROM steps", robot).lines == [{"n": 4}]
    assert "5 records of type steps" in tfr("stats", "--table", "steps", robot).out


def test_excluded_features_are_in_no_item(robot):
    found = tfrkit.tfds.open(robot, exclude=["steps/observation", "outcome"])
    for item in (found[0], next(iter(found))):
        assert (set(item), set(item["steps"])) == (
            {"episode_id", "steps"},
            {"action", "instruction", "is_last"},
        )
    assert set(found.steps()[4]) == {"action", "instruction", "is_last"}
    np.testing.assert_array_equal(found.samples({"steps/action": 0})[4]["action"], [2, 1])
    assert set(found.features) == {"episode_id", "steps"}


def test_exclusion_that_matches_no_declared_feature_is_told(robot):
    with pytest.warns(UserWarning, match="exclude 'image' matches nothing"):
        tfrkit.tfds.open(robot, exclude="image")


def test_excluded_features_are_not_in_a_converted_folder(robot, tmp_path):
    out = tfrkit.convert(robot, tmp_path / "out", to="tfds", exclude="steps/observation")
    assert out.records == 3
    assert "observation" not in tfrkit.tfds.open(tmp_path / "out")[0]["steps"]
    assert not any("observation" in key for row in tfrkit.open(tmp_path / "out") for key in row)
