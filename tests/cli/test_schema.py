import gzip
import json
import re

import numpy as np
import pytest

import tfrkit

from support import command
from support.examples import Empty, example, sequence_example, write_examples
from support.inspecting import tfr
from support.records import frame, write_records
from support.tfds import encoded

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def schema(*arguments, **options):
    result = tfr("schema", "--json", *arguments, **options)
    assert result.status == 0, result.err
    return json.loads(result.out)


def pick(feature, *keys):
    return [feature[key] for key in keys]


def test_absent_kindless_empty_and_filled_are_kept_apart(tmp_path):
    rows = [{"b": None}] + [{"a": None}] * 2 + [{"a": Empty("float")}] * 3 + [{"a": [1.0, 2.0]}] * 4
    found = schema(write_examples(tmp_path / "data", rows))
    keys = ("kind", "present", "no_kind", "empty", "min_length", "max_length")
    assert found["records"] == 10
    assert pick(found["features"]["a"], *keys) == ["float", 9, 2, 3, 0, 2]
    assert pick(found["features"]["b"], *keys) == [None, 1, 1, 0, None, None]


def test_features_that_some_records_lack_are_found(taxi):
    found = schema(taxi)
    features = found["features"]
    assert (found["records"], len(features), found["sampled"]) == (3750, 18, False)
    assert [*features] == sorted(features)
    assert features["company"]["present"] == 2479
    assert features["trip_seconds"]["present"] == 3749


def test_bytes_are_text_or_images_only_if_all_are():
    rows = [{"text": ["é"], "image": [PNG], "other": [value]} for value in (b"a", b"\xff")]
    features = schema(data=frame(*map(example, rows)))["features"]
    assert all(feature["content"] == name for name, feature in features.items())


def test_empty_values_are_text_unless_beside_images():
    features = schema(data=frame(example({"text": [""], "image": [PNG, b""]})))["features"]
    assert all(feature["content"] == name for name, feature in features.items())


def test_each_file_has_its_container_and_codec(tmp_path):
    (tmp_path / "a").write_bytes(plain := frame(example({"a": [1]})))
    (tmp_path / "b").write_bytes(gzip.compress(plain))
    assert schema(tmp_path)["files"] == [
        {"path": f"{tmp_path.as_posix()}/a", "container": "tfrecord", "compression": None},
        {"path": f"{tmp_path.as_posix()}/b", "container": "tfrecord", "compression": "gzip"},
    ]
    assert f"1 file: tfrecord, gzip ({tmp_path.as_posix()}/b)." in tfr("schema", tmp_path).out


def suggested(*records):
    result = tfr("schema", data=frame(*records))
    assert result.status == 0, result.err
    lines = result.out.partition("To decode in a parse spec")[2].splitlines()[1:]
    return eval("\n".join(["{", *lines, "}"]), {"tfrkit": tfrkit})


def test_decoders_are_suggested_for_images_tensors_and_raw_pixels(tmp_path):
    rows = [
        {
            "same": [encoded(np.zeros((4, 5, 3), np.uint8))],
            "it's varied": [encoded(np.zeros((rows, 5, 3), np.uint8), "JPEG")],
            "points": [tfrkit.serialize_tensor(np.zeros((rows, 3), np.int16))],
            "depth": [bytes(80)],
            "height": [4],
            "width": [10],
            "name": ["text"],
            "hash": [b"\xff\0"],
            "several": [PNG, PNG],
        }
        for rows in (2, 3)
    ]
    rows[0]["rare"] = [PNG]
    spec = suggested(*map(example, rows))
    assert spec == {
        "same": tfrkit.ImageFeature(),
        "it's varied": tfrkit.ImageFeature((224, 224)),
        "points": tfrkit.TensorFeature([None, 3], np.int16),
        "depth": tfrkit.RawFeature([4, 10], np.uint16),
    }
    dataset = tfrkit.open(write_examples(tmp_path / "data", rows))
    assert [batch["points"].shape for batch in dataset.parse(spec, 1)] == [(1, 2, 3), (1, 3, 3)]
    assert dataset.schema().to_spec()["same"] == tfrkit.FixedLenFeature([], bytes)


def test_decoder_is_suggested_for_a_list_of_frames():
    clips = (sequence_example({}, {"frames": [[PNG]] * steps}) for steps in (9, 0))
    assert suggested(*clips) == {"frames": tfrkit.ImageFeature()}


@pytest.fixture
def conflict(tmp_path):
    write_examples(tmp_path / "ints", [{"ok": [1]}, {"ok": [1], "fare": [1]}])
    write_examples(tmp_path / "reals", [{"ok": [1]}] * 2 + [{"ok": [1], "fare": [1.5]}])
    return tmp_path


def test_conflict_is_shown_with_a_record_of_each_kind(conflict):
    fare = schema(conflict)["features"]["fare"]
    assert fare["kind"] == "mixed"
    assert [pick(seen, "kind", "path", "record") for seen in fare["conflict"]] == [
        ["int64", f"{conflict.as_posix()}/ints", 1],
        ["float", f"{conflict.as_posix()}/reals", 2],
    ]
    assert re.search(
        "int64 in .*ints: record 1\n.*float in .*reals: record 2", tfr("schema", conflict).out
    )


def test_conflict_stops_a_spec_and_names_both_records(conflict):
    both = "reals: record 2 .*'fare' holds float, but int64 in .*ints: record 1"
    with pytest.raises(tfrkit.Error, match=both):
        tfrkit.open(conflict).schema().to_spec()
    result = tfr("schema", "--tf", conflict)
    assert result.status == 1
    assert re.search(both, result.err)
    assert '"ok": tf.io.FixedLenFeature([], tf.int64)' in result.out


def test_sample_says_that_it_is_one(taxi):
    result = tfr("schema", "-n", 1, taxi)
    assert "sample" in result.out
    assert "sample" in result.err
    assert "company" not in result.out
    assert schema("-n", 1, taxi)["sampled"]
    assert not schema("-n", 4000, taxi)["sampled"]


def test_feature_lists_have_steps_and_lengths(tmp_path):
    lists = [{"x": [[1], [1, 2, 3], None]}, {"x": []}, {}]
    path = write_records(tmp_path / "data", [sequence_example({"x": ["a"]}, row) for row in lists])
    found = schema(path)
    keys = ("kind", "present", "no_kind", "min_steps", "max_steps", "min_length", "max_length")
    assert pick(found["feature_lists"]["x"], *keys) == ["int64", 2, 1, 0, 3, 1, 3]
    assert found["features"]["x"]["kind"] == "bytes"
    assert re.search(r"x +int64 +2 +0 to 3 +1 +0 +1 to 3", tfr("schema", path).out)


def test_other_messages_show_their_columns_and_have_no_spec(corpus):
    path = corpus / "events/lingvo/events.out.tfevents.test"
    found = schema(path)
    assert (found["records"], found["columns"]["step"]) == (361, "int64")
    assert re.search("wall_time +double", tfr("schema", path).out)
    assert tfr("schema", "--tf", path).status == 2


def test_tfds_folder_is_covered_in_every_split(corpus):
    folder = corpus / "tfds/bridge_dataset/1.0.0"
    found = schema(folder)
    assert (found["records"], [*found["tfds"]["splits"]]) == (50, ["train", "val"])
    assert "Declared features" in tfr("schema", folder).out
    assert '"steps/action": tf.io.FixedLenSequenceFeature([7],' in tfr("schema", "--tf", folder).out


def test_empty_file_has_an_empty_schema():
    assert pick(schema(data=b""), "records", "features") == [0, {}]


@pytest.mark.parametrize("name", ["show", "schema", "stats"])
def test_a_pipe_gives_what_a_file_gives(name):
    data = frame(example({"a": [1, 2]}), example({"b": ["x"]}))
    assert command.tfr(name, stdin=data) == tfr(name, data=data)


@pytest.mark.parametrize("arguments", [["schema"], ["schema", "--tf"], ["stats"], ["show"]])
def test_names_and_values_cannot_steer_the_terminal(arguments):
    result = tfr(*arguments, "-r", "example", data=frame(example({"a\x1b[2J\nb": ["\x1b[2J"]})))
    assert "a\\x1b[2J\\nb" in result.out
    assert "\x1b" not in result.out
