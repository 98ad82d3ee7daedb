"""What `convert --to tfds` writes, read by TFDS."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tfrkit

from support import needs
from support.examples import example
from support.records import write_records
from support.tfds import encoded, plain

tf, tfds = needs.module("tensorflow"), needs.module("tensorflow_datasets")
tfds.core.utils.gcs_utils._is_gcs_disabled = True
pytestmark = pytest.mark.filterwarnings("ignore::tfrkit.LossWarning")
RGB = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
RGBA = np.arange(8, dtype=np.uint8).reshape(1, 2, 4)
DEEP = np.array([[1, 60_000]], np.uint16)
WHITE = np.full((8, 8, 3), 255, np.uint8)
GIF = encoded(RGB, "GIF")
# What each of two records holds (... if it is absent), and what TFDS must give for each.
CASES = {
    "one": ([[1], [2]], [1, 2]),
    "fixed": ([[0.5, 1.5]] * 2, [[0.5, 1.5]] * 2),
    "varying": ([[1], [2, 3]], [[1], [2, 3]]),
    "absent": ([[0.5], ...], [[0.5], []]),
    "no_kind": ([["a"], None], [[b"a"], []]),
    "never": ([None, ...], [[], []]),
    "text": ([["é"], [""]], ["é".encode(), b""]),
    "texts": ([["a", "b"]] * 2, [[b"a", b"b"]] * 2),
    "binary": ([[b"\xff"], [b"a"]], [b"\xff", b"a"]),
    "image": ([[encoded(RGB)], [encoded(WHITE, "JPEG")]], [RGB, WHITE]),
    "image/format": ([["png"], ["jpeg"]], [b"png", b"jpeg"]),
    "bitmap": ([[encoded(RGB, "BMP")]] * 2, [RGB] * 2),
    "alpha": ([[encoded(RGBA)], [encoded(WHITE)]], [RGBA, np.full((8, 8, 4), 255)]),
    "depth": ([[encoded(DEEP)]] * 2, [DEEP[..., None]] * 2),
    "frames": ([[encoded(RGB)] * 2, ...], [[RGB] * 2, []]),
    "uneven": ([[encoded(RGB), encoded(WHITE)]] * 2, [[encoded(RGB), encoded(WHITE)]] * 2),
    "animated": ([[GIF]] * 2, [GIF] * 2),
    "blank": ([[encoded(RGB)], [b""]], [encoded(RGB), b""]),
}


def read(folder, split="train"):
    return tfds.builder_from_directory(str(folder)).as_dataset(split=split)


def values(folder, split="train"):
    return [plain(item) for item in tfds.as_numpy(read(folder, split))]


def test_features_inferred_from_records_are_read(tmp_path):
    rows = [
        {key: held[n] for key, (held, _) in CASES.items() if held[n] is not ...} for n in (0, 1)
    ]
    tfrkit.convert(write_records(tmp_path / "in", map(example, rows)), tmp_path / "out", to="tfds")
    wanted = [{key: plain(given[n]) for key, (_, given) in CASES.items()} for n in (0, 1)]
    assert values(tmp_path / "out") == wanted


def test_a_table_is_read(tmp_path):
    table = pa.table({"n": [1, None], "point": [{"x": 0.5}] * 2, "tags": [["a"], []]})
    pq.write_table(table, tmp_path / "in.parquet")
    tfrkit.convert(tmp_path / "in.parquet", tmp_path / "out", to="tfds", split="test")
    assert values(tmp_path / "out", "test") == [
        {"n": [1], "point/x": 0.5, "tags": [b"a"]},
        {"n": [], "point/x": 0.5, "tags": []},
    ]


def test_class_folders_are_read(tmp_path):
    for name in ("dog", "cat"):
        (tmp_path / "in" / name).mkdir(parents=True)
        (tmp_path / "in" / name / "1.png").write_bytes(encoded(RGB))
    tfrkit.convert(tmp_path / "in", tmp_path / "out", to="tfds")
    features = tfds.builder_from_directory(str(tmp_path / "out")).info.features
    assert features["label"].names == ["cat", "dog"]
    assert values(tmp_path / "out")[1] == {
        "file_name": b"dog/1.png",
        "image": plain(RGB),
        "label": 1,
    }


def test_a_merged_subset_of_episodes_is_read(corpus, tmp_path):
    def actions(folder, split):
        episodes = read(folder, split)
        return [[step["action"].numpy().tolist() for step in each["steps"]] for each in episodes]

    bridge, out = corpus / "tfds/bridge_dataset/1.0.0", tmp_path / "out"
    select = ["steps/action", "steps/observation/image_0"]
    tfrkit.convert([bridge, bridge], out, to="tfds", split="val[:2]", select=select)
    assert actions(out, "val") == actions(bridge, "val[:2]") * 2
    step = next(iter(next(iter(read(out, "val")))["steps"]))
    assert step["observation"]["image_0"].shape == (64, 64, 3)
