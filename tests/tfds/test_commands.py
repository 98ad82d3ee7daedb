import json

import pytest

from support.command import tfr
from support.tfds import write_robot


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    return write_robot(tmp_path_factory.mktemp("robot"), {"train": [3, 2], "val": [1]})


def words(result):
    assert result.status == 0, result.err
    return [" ".join(line.split()) for line in result.out.splitlines()]


def test_schema_shows_the_declared_tree_and_every_split(robot):
    lines = words(tfr("schema", robot))
    assert "image uint8 [?, 8, 8, 3] Image" in lines
    assert "val 1 record, 1 shard" in lines


def test_schema_for_tensorflow_has_declared_shapes(robot):
    spec = "tf.io.FixedLenSequenceFeature([2], tf.float32, allow_missing=True)"
    assert f"{json.dumps('steps/action')}: {spec}," in words(tfr("schema", "--tf", robot))


def test_show_gives_true_shapes(robot):
    lines = words(tfr("show", "--split", "train[1:]", robot))
    assert "- True shape: (2, 2) float32" in lines
    assert "- True shape: (2, 8, 8, 3) uint8" in lines
