import json

import pytest

from tfrkit._errors import DataError
from tfrkit._tfds_info.info import parse_info


def parse(split, **fields):
    document = {"name": "d", "splits": [{"name": "train", **split}], **fields}
    return parse_info(json.dumps(document).encode(), "info.json").splits["train"]


def test_shards_have_the_default_names_and_their_lengths():
    split = parse({"shardLengths": ["3", "4"]}, fileFormat="array_record")
    assert split.shard_names[1] == "d-train.array_record-00001-of-00002"
    assert split.shard_lengths == (3, 4)


def test_template_names_the_shards():
    template = "{SPLIT}/{SHARD_INDEX}.{NUM_SHARDS}"
    split = parse({"shardLengths": [1], "filepathTemplate": template})
    assert split.shard_names == ("train/00000.00001",)


def test_early_format_has_shards_of_unknown_length():
    split = parse({"numShards": "1"})
    assert (split.shard_names, split.shard_lengths) == (("d-train.tfrecord-00000-of-00001",), None)


def test_another_tools_file_is_not_tfds():
    assert parse_info(b'{"splits": {"train": {}}}', "info.json") is None


def test_byte_order_mark_is_accepted():
    assert parse_info(b'\xef\xbb\xbf{"name": "d", "splits": []}', "info.json").name == "d"


@pytest.mark.parametrize(
    "split",
    [
        {"shardLengths": ["many"]},
        {"shardLengths": ["-1"]},
        {"shardLengths": "12"},
        {"numShards": "99999999999"},
        {"name": None},
        {"shardLengths": [1], "filepathTemplate": "../{SPLIT}"},
        {"shardLengths": [1, 1], "filepathTemplate": "{SPLIT}"},
    ],
)
def test_bad_split_is_an_error_that_names_the_file(split):
    with pytest.raises(DataError, match="info.json: its splits"):
        parse(split)


@pytest.mark.parametrize("name", [None, ""])
def test_dataset_without_a_name_says_so(name):
    with pytest.raises(DataError, match="has no name"):
        parse({"shardLengths": [1]}, name=name)


def test_cut_file_is_an_error():
    with pytest.raises(DataError, match="info.json: not valid JSON"):
        parse_info(b'{"name": ', "info.json")
