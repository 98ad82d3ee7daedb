import json
import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tfrkit

from support.command import tfr
from support.examples import example
from support.numbered import flip
from support.records import write_records
from support.stores import writable_store  # noqa: F401
from support.tfds import encoded, plain, tensor, write_robot, write_tfds

PNG = encoded(np.zeros((2, 3, 3), np.uint8))


@pytest.fixture
def robot(tmp_path):
    return write_robot(tmp_path / "in", {"train": (3, 1, 5, 4), "val": (2, 2)}, shards=2)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def payloads(folder, split="all"):
    return list(tfrkit.open(folder, split=split).payloads())


def info(folder):
    return json.loads((folder / "dataset_info.json").read_text())


def items(folder, split=None):
    return [plain(item) for item in tfrkit.tfds.open(folder, split)]


def test_a_copy_keeps_splits_payloads_labels_and_description(robot, out):
    (robot / "dataset_info.json").write_text(json.dumps(info(robot) | {"description": "Blocks"}))
    report = tfrkit.convert(robot, out, to="tfds")
    assert report.records == 6
    assert all(payloads(out, split) == payloads(robot, split) for split in ("train", "val"))
    assert items(out, "val") == items(robot, "val")
    assert tfrkit.tfds.open(out, "val").class_names == {"outcome": ["failure", "success"]}
    assert (info(out)["name"], info(out)["description"]) == ("toy", "Blocks")
    assert not [name for name in os.listdir(out) if name.startswith(".")]


def test_the_bridge_folder_keeps_its_payloads_and_features(corpus, out):
    bridge = corpus / "tfds/bridge_dataset/1.0.0"
    tfrkit.convert(bridge, out, to="tfds")
    assert payloads(out) == payloads(bridge)
    assert json.loads((out / "features.json").read_text()) == json.loads(
        (bridge / "features.json").read_text()
    )


@pytest.mark.parametrize(
    "subset",
    [
        {"skip": 1, "limit": 2},
        {"sample": 0.5, "seed": 3},
        {"sample": 0.5, "seed": 3, "invert": True},
        {"where": "outcome = 1", "limit": 1},
        {"where": "outcome = 1", "on_damage": "skip"},
        {"split": "train[1:3]", "skip": 1},
    ],
)
def test_a_subset_is_the_one_that_a_file_would_get(robot, out, tmp_path, subset):
    subset = {"split": "train"} | subset
    tfrkit.convert(robot, out, to="tfds", **subset)
    tfrkit.convert(robot, tmp_path / "file", **subset)
    assert payloads(out, "train") == payloads(tmp_path / "file", None) != []


def test_a_selection_is_taken_out_of_the_features_too(robot, out):
    tfrkit.convert(robot, out, to="tfds", select=["steps/observation", "*_id"])
    chosen = tfrkit.tfds.open(robot, "val", select=["steps/observation", "episode_id"])
    assert items(out, "val") == [plain(item) for item in chosen]
    assert len(next(iter(tfrkit.open(out, split="val")))) == 3
    assert "outcome" not in (out / "features.json").read_text() + str(os.listdir(out))


def test_a_split_with_no_record_left_is_named(robot, out):
    with pytest.warns(tfrkit.LossWarning, match="'val' is left out"):
        tfrkit.convert(robot, out, to="tfds", limit=2)
    assert [split["name"] for split in info(out)["splits"]] == ["train"]


def test_folders_merge_split_by_split(robot, out, tmp_path):
    other = write_robot(tmp_path / "other", {"train": (7,), "test": (1,)}, name="other")
    tfrkit.convert([robot, other], out, to="tfds", name="both")
    assert payloads(out, "train") == payloads(robot, "train") + payloads(other, "train")
    assert [split["name"] for split in info(out)["splits"]] == ["train", "val", "test"]
    assert info(out)["name"] == "both"


def test_folders_that_differ_are_refused_by_feature(out, tmp_path):
    folders = [
        write_tfds(
            tmp_path / dtype, {"n": tensor("int64"), "x": tensor(dtype)}, [{"n": [1], "x": [2]}]
        )
        for dtype in ("int32", "uint8")
    ]
    with pytest.raises(tfrkit.Error, match="uint8: it and .*int32 declare 'x' differently"):
        tfrkit.convert(folders, out, to="tfds")
    assert not out.exists()
    tfrkit.convert(folders, out, to="tfds", select="n")
    assert items(out) == [{"n": 1}] * 2


def test_overwriting_may_change_the_features_of_all_splits(robot, out):
    tfrkit.convert(robot, out, to="tfds")
    with pytest.raises(tfrkit.Error, match="already exists"):
        tfrkit.convert(robot, out, to="tfds")
    tfrkit.convert(robot, out, to="tfds", select="episode_id", overwrite=True)
    assert items(out, "val") == [{"episode_id": 0}, {"episode_id": 1}]


def test_damage_leaves_nothing_unless_it_is_skipped(robot, out):
    flip(robot / "toy-val.tfrecord-00001-of-00002", 40)
    assert tfr("convert", robot, "-o", out, "--to", "tfds").status == 1
    assert not out.exists()
    result = tfr("convert", robot, "-o", out, "--to", "tfds", "--skip-damaged")
    assert (result.status, result.err.count("toy-val")) == (3, 1)
    assert len(tfrkit.tfds.open(out, "val")) == 1


def test_features_are_inferred_from_plain_records(out, tmp_path):
    rows = [
        {"a/image": [PNG], "text": ["x"], "pair": [1.5, 2.5], "some": [1] * n, "raw": [b"\xff"]}
        for n in (1, 2)
    ]
    rows[0]["rare"] = [7]
    path = write_records(tmp_path / "in", map(example, rows))
    with pytest.warns(tfrkit.LossWarning, match="'rare'.*empty where it is absent"):
        tfrkit.convert(path, out, to="tfds")
    assert payloads(out) == payloads(path, None)
    same = {"a/image": [[[0] * 3] * 3] * 2, "text": b"x", "pair": [1.5, 2.5], "raw": b"\xff"}
    assert items(out) == [same | {"some": [1], "rare": [7]}, same | {"some": [1, 1], "rare": []}]


def test_tables_become_the_splits_that_they_are_told_to(out, tmp_path):
    for split, numbers in {"train": [1, 2], "val": [3]}.items():
        pq.write_table(pa.table({"n": numbers}), tmp_path / "in.parquet")
        tfrkit.convert(tmp_path / "in.parquet", out, to="tfds", split=split)
    assert (items(out, "train"), items(out, "val")) == ([{"n": 1}, {"n": 2}], [{"n": 3}])


def test_a_later_split_takes_the_folders_features_if_it_fits_them(out, tmp_path):
    def add(split, *rows):
        tfrkit.convert(
            write_records(tmp_path / split, map(example, rows)), out, to="tfds", split=split
        )

    add(
        "train",
        {"n": [1], "tags": ["a"], "some": [1]},
        {"n": [2], "tags": ["a", "b"], "some": [1, 2]},
    )
    add("val", {"n": [3], "tags": ["c"]})
    assert items(out, "val") == [{"n": 3, "tags": [b"c"], "some": []}]
    with pytest.raises(tfrkit.Error, match="'n'.* differently"):
        add("test", {"n": [3, 4], "tags": ["c"]})


def test_images_with_no_splits_become_the_one_that_is_named(out, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/1.png").write_bytes(PNG)
    tfrkit.convert(tmp_path / "in", out, to="tfds", split="val")
    assert items(out, "val")[0]["file_name"] == b"1.png"


def test_a_pipe_becomes_a_dataset_named_for_its_path(tmp_path):
    out = tmp_path / "My Rides/2.1.0"
    assert tfr("convert", "-", "-o", out, "--to", "tfds", stdin=b'{"n":1}\n').status == 0
    assert (info(out)["name"], info(out)["version"], items(out)) == (
        "my_rides",
        "2.1.0",
        [{"n": 1}],
    )


def test_class_folders_become_a_label_with_names(out, tmp_path):
    for name in ("train/dog", "train/cat", "test/dog"):
        (tmp_path / "in" / name).mkdir(parents=True)
        (tmp_path / "in" / name / "1.png").write_bytes(PNG)
    tfrkit.convert(tmp_path / "in", out, to="tfds")
    dataset = tfrkit.tfds.open(out, "test", decode=False)
    assert plain(list(dataset)) == [{"file_name": b"test/dog/1.png", "image": PNG, "label": 1}]
    assert dataset.class_names == {"label": ["cat", "dog"]}


def test_a_folder_is_written_to_a_store(robot, writable_store):  # noqa: F811
    tfrkit.convert(robot, writable_store.url("copy"), to="tfds")
    assert payloads(writable_store.url("copy")) == payloads(robot)
    assert len(writable_store.names()) == 5


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"fps": 5}, "--fps is for LeRobot"),
        ({"name": "a b"}, "name must be"),
        ({"compression": "gzip"}, "gzip compression"),
        ({"select": "nothing"}, "matches nothing"),
        ({"exclude": "*"}, "leaves no feature"),
        ({"limit": 0}, "no records to write"),
        ({"to": "csv", "name": "toy"}, "--name and --fps need --to tfds"),
    ],
)
def test_what_cannot_be_done_is_refused(robot, out, keywords, message):
    with pytest.raises(tfrkit.Error, match=message):
        tfrkit.convert(robot, out, **{"to": "tfds", **keywords})
    assert not out.exists()


def test_the_input_is_never_the_output(robot):
    with pytest.raises(tfrkit.Error, match="is also an input"):
        tfrkit.convert(robot, robot, to="tfds", overwrite=True)


def test_sequence_examples_are_refused(out):
    with pytest.raises(tfrkit.Error, match="these are sequence_example records"):
        tfrkit.convert(
            os.path.dirname(__file__) + "/../stored/1/sequences.tfrecord", out, to="tfds"
        )


@pytest.mark.parametrize(
    ("keywords", "keys"),
    [
        ({"exclude": "a"}, {"d/b", "d/new", "new"}),
        ({"exclude": "d"}, {"a", "new"}),
        ({"exclude": ["a", "*new"]}, {"d/b"}),
        ({"select": "d"}, {"d/b", "d/new"}),
        ({"rename": "a=c"}, {"c", "d/b", "d/new", "new"}),
    ],
)
@pytest.mark.filterwarnings("ignore:exclude '.new' matched none")
def test_an_edit_keeps_the_undeclared_features_that_it_does_not_name(tmp_path, out, keywords, keys):
    declared = {"a": tensor("int64"), "d": {"b": tensor("int64")}}
    row = {"a": [1], "d/b": [2], "d/new": [3], "new": [4]}
    tfrkit.convert(write_tfds(tmp_path / "in", declared, [row]), out, to="tfds", **keywords)
    (found,) = tfrkit.open(out)
    assert plain(found) == {key: (row | {"c": [1]})[key] for key in keys}


@pytest.mark.parametrize(
    ("keywords", "kept"), [({"exclude": "*]"}, {"pos0": 2}), ({"select": "*]"}, {"pos[0]": 1})]
)
def test_a_declared_key_is_not_taken_for_a_glob(tmp_path, out, keywords, kept):
    declared = {"pos[0]": tensor("int64"), "pos0": tensor("int64")}
    folder = write_tfds(tmp_path / "in", declared, [{"pos[0]": [1], "pos0": [2]}])
    tfrkit.convert(folder, out, to="tfds", **keywords)
    assert list(tfrkit.tfds.open(folder, "train", **keywords)) == [kept]
    assert list(tfrkit.tfds.open(out, "train")) == [kept]


@pytest.mark.parametrize("where", ["len(steps/action) > 1", "len(steps.action) > 1"])
def test_a_condition_with_a_bare_key_is_told_how_to_quote_it(robot, out, where):
    with pytest.raises(tfrkit.Error, match='in double quotes: "steps/action"'):
        tfrkit.convert(robot, out, to="tfds", where=where)


def test_a_new_split_with_other_metadata_gets_a_message(robot, out):
    (robot / "metadata.json").write_text('{"fps": 10}')
    tfrkit.convert(robot, out, to="tfds", split="train")
    (robot / "metadata.json").write_text('{"fps": 30}')
    with pytest.warns(tfrkit.LossWarning, match=r"its metadata\.json is not that of"):
        tfrkit.convert(robot, out, to="tfds", split="val")
    assert json.loads((out / "metadata.json").read_text()) == {"fps": 10}
