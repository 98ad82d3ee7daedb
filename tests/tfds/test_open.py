import pickle
import shutil
import subprocess
import sys
import zlib

import numpy as np
import pytest

import tfrkit

from support import tfds
from support.records import write_records
from support.tfds import plain, sequence, tensor, write_robot, write_tfds


def read_one(folder, declared, row, **options):
    return tfrkit.tfds.open(write_tfds(folder, declared, [row]), **options)[0]


def ids(episodes):
    return [int(episode["episode_id"]) for episode in episodes]


def test_episode_has_declared_dtypes_and_shapes_with_time_first(tmp_path):
    episode = tfrkit.tfds.open(write_robot(tmp_path))[2]
    steps = episode["steps"]
    assert episode["episode_id"].dtype == np.int32
    assert steps["action"].tolist() == [[2, time] for time in range(5)]
    assert steps["is_last"].dtype == bool
    assert steps["instruction"].tolist() == [b"push block 2"] * 5
    assert steps["observation"]["state"][3].tolist() == [2, 0.3]
    assert steps["observation"]["image"].shape == (5, 8, 8, 3)
    assert steps["observation"]["image"][:, 0, 0, 0].tolist() == [20, 21, 22, 23, 24]
    assert all(array.flags.writeable for array in [steps["action"], *steps["observation"].values()])


@pytest.mark.parametrize("format", ["tfrecord", "array_record"])
def test_index_and_slices_give_what_iteration_gives(tmp_path, format):
    folder = write_robot(tmp_path, [3, 0, 5, 4, 1], shards=2, format=format)
    dataset = pickle.loads(pickle.dumps(tfrkit.tfds.open(folder)))
    items = plain(list(dataset))
    assert [plain(dataset[index]) for index in range(-5, 5)] == items * 2
    assert plain(list(dataset[::-2])) == items[::-2]
    assert plain(dataset[1:][1:][np.int64(1)]) == items[3]
    assert plain(dataset.__getitems__([4, 0, 4])) == [items[4], items[0], items[4]]
    with pytest.raises(IndexError):
        dataset[5]


def test_len_reads_no_shard(tmp_path):
    for shard in write_robot(tmp_path, shards=2).glob("*.tfrecord-*"):
        shard.write_bytes(b"junk")
    assert len(tfrkit.tfds.open(tmp_path, "train[1:]")) == 3


def test_split_slices_join(tmp_path):
    folder = write_robot(tmp_path, {"train": [1] * 10, "val": [1, 1]}, shards=2)
    dataset = tfrkit.tfds.open(folder, "train[40%:70%]+val")
    assert ids(dataset) == ids(dataset[:]) == [4, 5, 6, 0, 1]


def test_select_takes_names_dicts_and_globs(tmp_path):
    select = ["outcome", "steps/observation", "*/is_*"]
    episode = tfrkit.tfds.open(write_robot(tmp_path), select=select)[0]
    assert set(episode) == {"outcome", "steps"}
    assert set(episode["steps"]) == {"is_last", "observation"}
    assert set(episode["steps"]["observation"]) == {"image", "state"}


def test_select_that_matches_nothing_is_reported(tmp_path):
    dataset = tfrkit.tfds.open(write_robot(tmp_path), select=["outcome", "action"])
    with pytest.warns(UserWarning, match="select 'action' matches nothing"):
        assert set(dataset[0]) == {"outcome"}


def test_class_names_are_stripped_lines(tmp_path):
    (write_robot(tmp_path) / "outcome.labels.txt").write_bytes(b"\xef\xbb\xbf no\ryes \r\n\n")
    assert tfrkit.tfds.open(tmp_path).class_names == {"outcome": ["no", "yes"]}


@pytest.mark.parametrize(("text", "cause"), [(b"a\nb\nc", "3 names"), (b"\xe9\nb", "not UTF-8")])
def test_label_file_that_would_give_wrong_names_is_an_error(tmp_path, text, cause):
    (write_robot(tmp_path) / "outcome.labels.txt").write_bytes(text)
    with pytest.raises(tfrkit.Error, match=f"outcome.labels.txt: .*{cause}"):
        _ = tfrkit.tfds.open(tmp_path).class_names


def test_unknown_classes_give_their_stored_features_with_one_warning(tmp_path):
    custom = tfds.node("Mesh", "jsonFeature", {"json": "{}"})
    rows = [{"flow": [0.5], "mesh/faces": [1, 2], "mesh/name": ["cube"]}] * 2
    with pytest.warns(UserWarning, match=r"'flow' \(Mesh\), 'mesh' \(Mesh\)") as caught:
        items = list(tfrkit.tfds.open(write_tfds(tmp_path, {"flow": custom, "mesh": custom}, rows)))
    assert len(caught) == 1
    assert plain(items) == [{"flow": [0.5], "mesh": {"faces": [1, 2], "name": [b"cube"]}}] * 2


def test_undeclared_features_stay_reachable(tmp_path):
    declared, row = {"a": {"b": tensor("int8")}}, {"a/b": [1], "a/b/c": [2], "a": [3], "d/e": [4]}
    item = read_one(tmp_path, declared, row)
    assert plain(item) == {"a": {"b": 1, "b/c": [2], "": [3]}, "d/e": [4]}
    assert plain(read_one(tmp_path, declared, row, select="d/e")) == {"d/e": [4]}


def test_absent_optional_feature_has_the_lowest_value_of_its_dtype(tmp_path):
    declared = {name: tensor(name, 2, optional=True) for name in ("int8", "bool", "string")}
    item = read_one(tmp_path, declared, {})
    assert plain(item) == {"int8": [-128] * 2, "bool": [False] * 2, "string": [b""] * 2}


def test_absent_optional_feature_with_a_huge_shape_takes_no_memory(tmp_path):
    item = read_one(tmp_path, {"a": tensor("float32", 10**6, 10**6, optional=True)}, {})
    assert item["a"].strides == (0, 0)


def test_absent_text_is_empty_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="'a' is missing"):
        assert read_one(tmp_path, {"a": tfds.text()}, {}) == {"a": b""}


def test_uint64_keeps_its_top_bit(tmp_path):
    assert read_one(tmp_path, {"a": tensor("uint64")}, {"a": [-1]})["a"] == 2**64 - 1


RAGGED = sequence(sequence(tensor("int64")))
ZLIB_PAIR = tensor("uint8", 2, encoding="zlib")
OPEN_ZLIB = tensor("uint8", None, None, encoding="zlib")


@pytest.mark.parametrize(
    ("node", "row", "cause"),
    [
        (tensor("int64"), {}, "is missing"),
        (tensor("int64", 3), {"a": [1, 2]}, r"holds 2 values, but features.json declares \[3\]"),
        (tensor("int64", None, 2), {"a": [1, 2, 3]}, "holds 3 values"),
        (tensor("int64", 10**15, 10**15), {"a": [1]}, "holds 1 value"),
        (tensor("int64"), {"a": [0.5]}, "holds float values"),
        (tensor("uint8"), {"a": [256]}, "holds 256"),
        (tensor("int32", 1, encoding="bytes"), {"a": [b"abc"]}, "holds 3 bytes"),
        (ZLIB_PAIR, {"a": [b"junk"]}, "not valid zlib"),
        (ZLIB_PAIR, {"a": [zlib.compress(b"ab")[:-2]]}, "cut short"),
        (ZLIB_PAIR, {"a": [zlib.compress(bytes(1 << 22))]}, "inflates to more than the shape"),
        (OPEN_ZLIB, {"a/shape": [10**9, 10**9], "a/value": [zlib.compress(b"a")]}, "holds 1 value"),
        (OPEN_ZLIB, {"a/shape": [-1, 1], "a/value": [zlib.compress(b"a")]}, "has the shape"),
        (RAGGED, {"a/ragged_flat_values": [1], "a/ragged_row_lengths_0": [2, -1]}, "row lengths"),
        (RAGGED, {"a/ragged_row_lengths_0": [2**62] * 4}, "row lengths"),
        (RAGGED, {"a/ragged_flat_values": [1]}, "row lengths"),
    ],
)
def test_record_that_does_not_fit_names_file_record_and_feature(tmp_path, node, row, cause):
    place = "toy-train.tfrecord-00000-of-00001: record 0 at byte 0"
    with pytest.raises(tfrkit.Error, match=f"{place}: feature 'a' .*{cause}"):
        read_one(tmp_path, {"a": node}, row, on_damage="skip")


def test_records_before_one_that_does_not_fit_come_out(tmp_path):
    rows = [tfds.robot_row(episode, 2) for episode in range(4)]
    rows[2]["steps/action"] = [0.0] * 6
    episodes = iter(tfrkit.tfds.open(write_tfds(tmp_path, tfds.ROBOT, rows)))
    assert ids([next(episodes), next(episodes)]) == [0, 1]
    with pytest.raises(tfrkit.Error, match="record 2 .*'steps/action' has 3 steps, but .* has 2"):
        next(episodes)


def test_record_that_is_no_example_is_an_error(tmp_path):
    (shard,) = write_tfds(tmp_path, {}, [{}]).glob("*.tfrecord-*")
    write_records(shard, [b"\xff\xff"])
    with pytest.raises(tfrkit.Error, match="record 0 at byte 0"):
        list(tfrkit.tfds.open(tmp_path))


def test_skipped_damage_is_left_out_of_episodes_and_steps(tmp_path):
    (shard,) = write_robot(tmp_path).glob("*.tfrecord-*")
    shard.write_bytes(shard.read_bytes().replace(b"block 1", b"block X"))
    dataset = tfrkit.tfds.open(tmp_path, on_damage="skip")
    with pytest.warns(tfrkit.DamageWarning):
        assert ids(dataset) == ids(dataset[:]) == [0, 2, 3]
    assert [fault.record for fault in dataset.damage] == [1]
    assert len(dataset.steps()) == 12
    assert dataset.steps()[3]["action"].tolist() == [2, 0]


def test_plain_files_are_refused_with_the_way_to_read_them(tmp_path):
    with pytest.raises(tfrkit.Error, match=r"tfrkit\.open"):
        tfrkit.tfds.open(write_records(tmp_path / "plain", [b""]))


def test_renamed_folder_opens_and_a_missing_shard_is_named(tmp_path):
    folder = shutil.move(write_robot(tmp_path / "toy/1.0.0", shards=2), tmp_path / "other")
    assert ids(tfrkit.tfds.open(folder)) == [0, 1, 2, 3]
    (folder / "toy-train.tfrecord-00001-of-00002").unlink()
    with pytest.raises(tfrkit.Error, match="00001-of-00002"):
        tfrkit.tfds.open(folder)


def test_reading_imports_no_framework(tmp_path):
    code = "import sys, tfrkit; tfrkit.tfds.open(sys.argv[1]).steps()[0]; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, write_robot(tmp_path)], text=True)
    assert not {"torch", "tensorflow", "pyarrow", "fsspec"} & set(loaded.split())


def test_bridge_opens_from_above_its_version(corpus):
    dataset = tfrkit.tfds.open(corpus / "tfds/bridge_dataset", "val")
    assert len(dataset) == sum(1 for _ in dataset) == 25
    assert dataset[24]["steps"]["observation"]["image_3"].shape[1:] == (64, 64, 3)


def test_para_crawl_opens_with_its_old_features_file(corpus):
    folder = corpus / "tfds/para_crawl"
    stored = [{name: text for name, (text,) in row.items()} for row in tfrkit.open(folder)]
    assert list(tfrkit.tfds.open(folder)) == stored


def test_squad_has_no_features_file_and_gives_plain_features(corpus):
    folder = corpus / "tfds/squad"
    stored = plain(list(tfrkit.open(folder, split="all")))
    assert plain(list(tfrkit.tfds.open(folder, "all"))) == stored
