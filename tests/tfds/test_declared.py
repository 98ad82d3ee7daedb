import zlib

import numpy as np
import pytest

import tfrkit
from tfrkit import FixedLenFeature, FixedLenSequenceFeature, VarLenFeature
from tfrkit._storage.inputs import find_inputs
from tfrkit.tfds._declared import declared
from tfrkit.tfds._declared_spec import parse_spec
from tfrkit.tfds._describing import to_json, tree_lines, true_shapes

from support import tfds
from support.tfds import sequence, tensor, write_robot, write_tfds


def declared_by(folder):
    return declared(find_inputs(folder, every_split=True))


@pytest.fixture
def robot(tmp_path):
    return write_robot(tmp_path, {"train": [3, 2], "val": [1]})


def test_tree_has_true_dtypes_and_shapes_and_the_splits(robot):
    lines = [" ".join(line.split()) for line in tree_lines(declared_by(robot))]
    assert "steps Dataset" in lines
    assert "image uint8 [?, 8, 8, 3] Image" in lines
    assert "state float64 [?, 2] Tensor, stored as bytes" in lines
    assert lines[-2:] == ["train 2 records, 1 shard", "val 1 record, 1 shard"]


def test_json_has_the_same(robot):
    found = to_json(declared_by(robot))
    action = {"class": "Tensor", "dtype": "float32", "shape": [None, 2]}
    assert found["features"]["steps/action"] == action
    assert found["splits"]["train"] == {"records": 2, "shards": 1}


def test_stored_keys_say_what_they_are(tmp_path):
    inner = {"box": tfds.box("XYWH"), "sound": tfds.audio(8000), "clip": tfds.video(None, 2, 2, 3)}
    found = declared_by(
        write_tfds(tmp_path, {"id": tfds.text(), "steps": tfds.dataset(inner)}, [{}])
    )
    assert found.stored["steps/box"].box_format == "XYWH"
    assert found.stored["steps/clip/ragged_flat_values"].role == "video"
    assert found.step_keys == [key for key in found.stored if key != "id"]


def test_true_shapes_are_those_of_one_record(tmp_path):
    features = {
        "grid": tensor("float16", None, 2),
        "photo": tfds.image(),
        "cloud": tensor("uint8", None, None, encoding="zlib"),
        "rows": sequence(sequence(tensor("bool"))),
        "misfit": tensor("int8", 2),
    }
    row = {
        "grid": [0.0] * 6,
        "photo": [tfds.encoded(np.zeros((4, 5, 3), np.uint8))],
        "cloud/shape": [2, 3],
        "cloud/value": [zlib.compress(bytes(6))],
        "rows/ragged_flat_values": [1, 0, 1],
        "rows/ragged_row_lengths_0": [1, 2],
        "misfit": [1],
    }
    (stored,) = tfrkit.open(write_tfds(tmp_path, features, [row]))
    assert true_shapes(declared_by(tmp_path), stored) == {
        "grid": ((3, 2), "float16"),
        "photo": ((4, 5, 3), "uint8"),
        "cloud/value": ((2, 3), "uint8"),
        "rows/ragged_flat_values": ((2, None), "bool"),
    }


def test_parse_spec_has_declared_shapes_only_where_every_record_fits(tmp_path):
    features = {
        "fixed": tensor("bool", 2, 1),
        "grid": sequence(sequence(tensor("int8"), 1), 1),
        "open": tensor("float64", None, 2),
        "optional": tensor("int8", optional=True),
        "wrong": tensor("int8", 3),
    }
    row = {"fixed": [0, 1], "open": [0.0, 1.0], "wrong": [1], "undeclared": [1]}
    row |= {"grid/ragged_flat_values": [1], "grid/ragged_row_lengths_0": [1]}
    folder = write_tfds(tmp_path, features, [row, row | {"optional": [1]}])
    assert parse_spec(declared_by(folder), tfrkit.open(folder).schema()) == {
        "fixed": FixedLenFeature((2, 1), np.int64),
        "grid/ragged_flat_values": FixedLenSequenceFeature((), np.int64, True),
        "grid/ragged_row_lengths_0": FixedLenSequenceFeature((), np.int64, True),
        "open": FixedLenSequenceFeature((2,), np.float32, True),
        "optional": VarLenFeature(np.int64),
        "undeclared": FixedLenFeature((), np.int64),
        "wrong": FixedLenFeature((), np.int64),
    }


def test_parse_spec_heeds_lengths_between_the_least_and_the_greatest(tmp_path):
    features = {"even": tensor("int8", None, 2), "odd": tensor("int8", None, 2)}
    rows = [{"even": [1] * even, "odd": [1] * odd} for even, odd in ((2, 2), (4, 3), (6, 6))]
    folder = write_tfds(tmp_path, features, rows)
    assert parse_spec(declared_by(folder), tfrkit.open(folder).schema()) == {
        "even": FixedLenSequenceFeature((2,), np.int64, True),
        "odd": VarLenFeature(np.int64),
    }
