"""Folders that we declare and write, read by TFDS. This runs with TFDS 4.9.3 too."""

import numpy as np
import pytest

import tfrkit
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import open_reader
from tfrkit.tfds import ClassLabel, Image, TensorInfo, Writer
from tfrkit.tfds._features import folder_features

from support import needs
from support.tfds import plain

tf, tfds = needs.module("tensorflow"), needs.module("tensorflow_datasets")
tfds.core.utils.gcs_utils._is_gcs_disabled = True
F = tfds.features
RANDOM = np.random.default_rng(0)


def noise(dtype, *shape):
    return (RANDOM.random(shape) * (60_000 if dtype == "uint16" else 120)).astype(dtype)


def step(n):
    return {
        "action": noise("float32", 7),
        "reward": n / 10,
        "is_last": n == 1,
        "say": b"go",
        "cloud": noise("float32", n + 1, 3),
        "found": noise("int32", n + 1, 2),
        "observation": {"image": noise("uint8", 4, 5, 3), "depth": noise("uint16", 4, 5, 1)},
    }


DTYPES = ("int8", "uint8", "int16", "uint32", "int64", "uint64", "bool", "float16", "float32")
STEP = {"cloud": TensorInfo((None, 3), "float32"), "observation": {"depth": Image()}}
# What is declared, if anything, and the value in item `n`.
CASES = {
    **{d: (None, lambda n, d=d: noise(d, 2, 3)) for d in (*DTYPES, "float64", "complex64")},
    "float": (None, lambda n: n + 0.1),
    "text": (None, lambda n: b"\xc3\xa9" * n),
    "words": (None, lambda n: [b"a"] * (2 - n)),
    "table": (None, lambda n: [[b"a", b"b"]] * 2),
    "ragged": (None, lambda n: [[1, 2], [], [3]][n:]),
    "ragged_doubles": (None, lambda n: [[0.1, 0.2], [0.3]][n:]),
    **{f"png_{c}": (None, lambda n, c=c: noise("uint8", 4, 5, c)) for c in (1, 3, 4)},
    "video": (None, lambda n: noise("uint8", n + 1, 4, 5, 3)),
    "tokens": (TensorInfo((None,), "int32"), lambda n: noise("int32", n)),
    "two_unknown": (TensorInfo((None, None), "int16"), lambda n: noise("int16", n + 1, 3 - n)),
    "pairs": (TensorInfo((None, 2), "int8", sequence_rank=1), lambda n: noise("int8", n, 2)),
    "label": (ClassLabel(["no", "yes"]), lambda n: n - 1),
    "labels": (ClassLabel(["a", "b"]), lambda n: [1, 0][n:]),
    "any_size": (Image(), lambda n: noise("uint8", n + 2, 5, 3)),
    "deep": (Image(), lambda n: noise("uint16", 4, 5, 3)),
    "float_depth": (Image((4, 5, 1)), lambda n: noise("float32", 4, 5, 1)),
    "jpeg": (Image(format="jpeg", quality=100), lambda n: np.full((8, 8, 3), 64 * n, np.uint8)),
    "steps": (STEP, lambda n: [step(k) for k in range(2 + n)]),
}


def listed(value):
    if isinstance(value, tf.data.Dataset):
        return list(map(listed, value))
    if isinstance(value, dict):
        return {name: listed(inner) for name, inner in value.items()}
    return plain(value if isinstance(value, tf.RaggedTensor) else value.numpy())


def read(folder, split="train"):
    config = tfds.ReadConfig(interleave_cycle_length=1, try_autocache=False)
    return list(tfds.builder_from_directory(str(folder)).as_dataset(split, read_config=config))


def write(folder, items, **options):
    with Writer(folder, name="toy", **options) as writer:
        for item in items:
            writer.write(item)


def features_of(folder):
    return folder_features(open_reader(folder, Options(split="all")).inputs.tfds)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    items = [{name: make(n) for name, (_, make) in CASES.items()} for n in range(2)]
    features = {name: feature for name, (feature, _) in CASES.items() if feature}
    write(folder, items, features=features, max_shard_size=1)
    write(folder, [], split="empty")
    return folder, items, read(folder)


@pytest.mark.parametrize("name", CASES)
def test_tfds_reads_the_values_that_went_in(written, name):
    for ours, theirs in zip(*written[1:], strict=True):
        assert listed(theirs[name]) == plain(ours[name])
        if isinstance(ours[name], np.ndarray):
            assert theirs[name].numpy().dtype == ours[name].dtype


def test_tfds_finds_the_counts_and_the_class_names(written):
    info = tfds.builder_from_directory(str(written[0])).info
    assert {name: split.num_examples for name, split in info.splits.items()} == {
        "train": 2,
        "empty": 0,
    }
    assert info.features["label"].names == ["no", "yes"]


def test_empty_dict_in_a_step_is_left_out_since_tfds_could_not_read_it(tmp_path):
    write(tmp_path, [{"steps": [{"n": 1, "info": {}}]}])
    assert list(map(listed, read(tmp_path))) == [{"steps": [{"n": 1}]}]


def test_classes_that_only_a_folder_declares_are_written_as_tfds_reads_them(tmp_path):
    cases = {
        "sound": (F.Audio(sample_rate=8000, doc="a hum"), [1, -2, 3]),
        "box": (F.BBoxFeature(), [0.0, 0.25, 0.5, 1.0]),
        "scalar": (F.Scalar(np.int32), 3),
        "count": (F.ClassLabel(num_classes=5), 4),
        "zlib": (F.Tensor(shape=(None, None), dtype=np.float64, encoding="zlib"), [[0.1], [0.2]]),
        "parts": (F.LabeledImage(labels=["sky", "road"]), [[[0], [1]]]),
        "pair": (F.Translation(["de", "en"]), {"de": b"Hund", "en": b"dog"}),
        "many": (
            F.TranslationVariableLanguages(["de"]),
            {"language": [b"de", b"de"], "translation": [b"Hund", b"Tier"]},
        ),
    }
    F.FeaturesDict({name: feature for name, (feature, _) in cases.items()}).save_config(tmp_path)
    (tmp_path / "dataset_info.json").write_text('{"name": "toy", "splits": []}')
    item = {name: value for name, (_, value) in cases.items()}
    write(tmp_path / "out", [item], features=features_of(tmp_path))
    assert list(map(listed, read(tmp_path / "out"))) == [item]


def test_translation_in_the_oldest_form_is_copied(corpus, tmp_path):
    source = corpus / "tfds/para_crawl/ende/1.2.0"
    write(tmp_path, tfrkit.tfds.open(source), features=features_of(source))
    assert list(map(listed, read(tmp_path))) == list(map(listed, read(source)))
    ours, theirs = (tfds.builder_from_directory(str(at)).info for at in (tmp_path, source))
    for field in ("citation", "description", "homepage", "supervised_keys"):
        assert getattr(ours, field) == getattr(theirs, field)
    assert isinstance(ours.features, F.Translation)
