import json
import pickle

import numpy as np
import pytest

import tfrkit

from support.command import tfr
from support.records import write_records
from support.stores import writable_store  # noqa: F401
from support.tfds import encoded, plain

PNG = encoded(np.zeros((2, 3, 3), np.uint8))
JPEG = encoded(np.zeros((8, 4, 3), np.uint8), "JPEG")


def put(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder


def rows(folder, **options):
    return [plain(row) for row in tfrkit.open(folder, **options)]


def column(folder, name, **options):
    return [row.get(name, [None])[0] for row in rows(folder, **options)]


def test_class_folders_give_labels_in_name_order(tmp_path):
    put(tmp_path, {"dog/a.png": PNG, "cat/deep/b.png": JPEG})
    assert rows(tmp_path) == [
        {
            "image/class/label": [label],
            "image/class/text": [name.partition(b"/")[0]],
            "image/encoded": [data],
            "image/filename": [name],
            "image/format": [form],
            "image/height": [height],
            "image/width": [width],
        }
        for label, (name, data, form, height, width) in enumerate(
            [(b"cat/deep/b.png", JPEG, b"jpeg", 8, 4), (b"dog/a.png", PNG, b"png", 2, 3)]
        )
    ]


def test_a_cameras_names_are_read_and_a_systems_litter_is_not(tmp_path):
    litter = dict.fromkeys(["a/.DS_Store", "a/Thumbs.db", "__MACOSX/a/._1.jpg", "_SUCCESS"], b"x")
    put(tmp_path, {"a/_DSC1.JPG": JPEG, "a/2": PNG, "_b/3.png": PNG, **litter})
    assert column(tmp_path, "image/filename") == [b"_b/3.png", b"a/2", b"a/_DSC1.JPG"]


def test_files_beside_the_classes_are_unlabelled_or_named(tmp_path):
    put(tmp_path, {"a/1.png": PNG, "2.png": PNG, "LICENSE": "free"})
    with pytest.warns(UserWarning, match="passed over.*LICENSE"):
        assert column(tmp_path, "image/class/label") == [None, 0]


def test_a_stopped_conversion_among_the_classes_is_not_one(tmp_path):
    put(tmp_path, {"a/.train.unfinished/job/unit-00000.json": "{}", "b/1.png": PNG})
    assert column(tmp_path, "image/class/label") == [0]


def test_splits_share_their_classes(tmp_path):
    put(tmp_path, {"train/a/1.png": PNG, "train/b/2.png": PNG, "val/b/3.png": PNG})
    assert column(tmp_path, "image/class/label", split="val") == [1]
    assert column(tmp_path, "image/filename", split="train[1:]") == [b"train/b/2.png"]
    with pytest.raises(tfrkit.Error, match="several splits: train, val"):
        tfrkit.open(tmp_path)


def test_folders_whose_labels_would_disagree_are_refused(tmp_path):
    put(tmp_path, {"x/a/1.png": PNG, "x/b/2.png": PNG, "y/b/3.png": PNG})
    with pytest.raises(tfrkit.Error, match="different classes"):
        rows([tmp_path / "x", tmp_path / "y"])
    (tmp_path / "y/a").mkdir()
    assert column([tmp_path / "x", tmp_path / "y"], "image/class/label") == [0, 1, 1]


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"words", "not an image"), (b"", "empty"), (JPEG[:-9], "cut short"), (PNG[:20], "cut short")],
    ids=["text", "empty", "jpeg", "png"],
)
def test_a_file_that_is_no_image_is_damage(tmp_path, data, cause):
    put(tmp_path, {"a/1.png": PNG, "a/2.jpg": data, "a/3.png": PNG})
    with pytest.raises(tfrkit.Error, match=f"a/2.jpg: .*{cause}"):
        rows(tmp_path)
    with pytest.warns(tfrkit.DamageWarning) as told:
        assert column(tmp_path, "image/filename", on_damage="skip") == [b"a/1.png", b"a/3.png"]
    assert "2.jpg" in str(told[0].message)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("metadata.csv", "\ufefffile_name;score\r\nb\\2.png;7\r\n./1.jpg;8\r\n"),
        ("metadata.jsonl", '{"file_name":"b/2.png","score":7}\n{"file_name":"1.jpg","score":8}'),
    ],
)
def test_a_table_lists_the_images_and_adds_features(tmp_path, name, text):
    found = rows(put(tmp_path, {name: text, "1.jpg": JPEG, "b/2.png": PNG}))
    assert [(row["image/encoded"], row["score"]) for row in found] == [([PNG], [7]), ([JPEG], [8])]
    assert "image/class/label" not in found[0]


def test_what_a_table_and_its_folder_disagree_on_is_told(tmp_path):
    put(
        tmp_path,
        {"in/metadata.csv": "file_name,n\n../out.png,1\n", "in/1.png": PNG, "out.png": PNG},
    )
    with (
        pytest.warns(UserWarning, match="passed over.*1.png"),
        pytest.raises(tfrkit.Error, match=r"'../out.png' is not in the folder"),
    ):
        rows(tmp_path / "in")


def test_a_table_without_file_names_is_refused(tmp_path):
    put(tmp_path, {"metadata.csv": "path,n\n1.png,1\n", "1.png": PNG})
    with pytest.raises(tfrkit.Error, match="metadata.csv: record 0: .*'file_name'"):
        rows(tmp_path)


def test_what_extract_wrote_converts_back(tmp_path):
    with tfrkit.Writer(tmp_path / "in.tfrecord") as writer:
        for n, data in enumerate([PNG, JPEG]):
            described = {"image/format": "x", "image/filename": "f", "image/height": 1}
            boxes = {"image/width": 2, "boxes": [0.5] * (n + 1), "id": b"\xff"}
            writer.write({"image/encoded": data, "name": f"/m/{n}", **described, **boxes})
    tfrkit.extract(tmp_path / "in.tfrecord", tmp_path / "files", by="name")
    tfrkit.convert(tmp_path / "files", tmp_path / "back.tfrecord")
    assert rows(tmp_path / "back.tfrecord") == rows(tmp_path / "in.tfrecord")


def test_images_beside_records_are_still_passed_over(tmp_path):
    write_records(put(tmp_path, {"1.png": PNG, "2.png": PNG}) / "train.tfrecord", [b"one"])
    with pytest.warns(UserWarning, match="passed over"):
        assert list(tfrkit.open(tmp_path).payloads()) == [b"one"]


def test_images_are_read_by_number_after_pickling(tmp_path):
    put(tmp_path, {"a/1.png": PNG, "b/2.jpg": JPEG, "b/3.png": PNG})
    records = pickle.loads(pickle.dumps(tfrkit.open(tmp_path).indexed()))
    assert (len(records), records[1]["image/encoded"][0]) == (3, JPEG)


def test_images_are_read_from_a_store(writable_store):  # noqa: F811
    writable_store.put("photos/a/1.png", PNG)
    writable_store.put("photos/b/2.jpg", JPEG)
    assert column(writable_store.url("photos"), "image/encoded") == [PNG, JPEG]


def test_commands_take_a_folder_of_images(tmp_path):
    put(tmp_path, {"a/1.png": PNG, "b/2.jpg": JPEG})
    assert tfr("count", tmp_path).out == "2\n"
    assert json.loads(tfr("schema", tmp_path, "--json").out)["records"] == 2
    assert tfr("verify", tmp_path).status == 0
