"""Datasets that TFDS writes, read by TFDS and by us."""

import io
import itertools
import json
import wave

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_datasets as tfds
from PIL import Image
from tensorflow_datasets.core import example_parser

import tfrkit
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import open_reader
from tfrkit._schema.suggestion import tensorflow_source
from tfrkit.tfds._declared import declared
from tfrkit.tfds._declared_spec import parse_spec
from tfrkit.tfds._features import folder_features

from support.tfds import encoded, plain

tfds.core.utils.gcs_utils._is_gcs_disabled = True
F = tfds.features
RANDOM = np.random.default_rng(0)
DTYPES = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "bool")
DTYPES += ("float16", "float32", "float64")


def noise(dtype, *shape):
    if dtype == "bool":
        return RANDOM.random(shape) < 0.5
    if "float" in dtype:
        return RANDOM.normal(size=shape).astype(dtype)
    return RANDOM.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def pixels(*shape):
    return noise("uint8", *shape)


def tensor(dtype, *shape, **more):
    return F.Tensor(shape=shape, dtype=np.dtype(dtype).type, **more)


def gif(count):
    first, *others = (Image.fromarray(pixels(4, 5, 3)) for _ in range(count))
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=others)
    return file.getvalue()


def palette_png():
    file = io.BytesIO()
    Image.fromarray(pixels(4, 5, 3)).quantize(8).save(file, "PNG")
    return file.getvalue()


def deep_png(channels):
    return tf.image.encode_png(noise("uint16", 4, 5, channels)).numpy()


def step(n):
    return {
        "action": noise("float32", 3),
        "flag": bool(n % 2),
        "cloud": noise("float64", n + 1, 2, n + 2),
        "seen": {"image": pixels(4, 5, 3), "words": ["a"] * n},
    }


STEP = {
    "action": tensor("float32", 3),
    "flag": np.bool_,
    "cloud": tensor("float64", None, 2, None, encoding="zlib"),
    "seen": {"image": F.Image(shape=(4, 5, 3)), "words": F.Sequence(F.Text())},
}
BOX = F.BBox(0.1, 0.2, 0.5, 0.75)
# Each feature, and its value in example `n`.
CASES = {
    **{d: (tensor(d, 2, 3), lambda n, d=d: noise(d, 2, 3)) for d in DTYPES},
    **{f"scalar_{d}": (F.Scalar(np.dtype(d).type), lambda n, d=d: noise(d, 1)[0]) for d in DTYPES},
    **{
        f"{how}_{d}": (tensor(d, 2, None, encoding=how), lambda n, d=d: noise(d, 2, n + 1))
        for d in ("uint64", "bool", "float16", "float64", "int8")
        for how in ("bytes", "zlib")
    },
    **{
        f"{how}_{d}": (tensor(d, 2, encoding=how), lambda n, d=d: np.array([n + 0.1j, -2j], d))
        for d in ("complex64", "complex128")
        for how in ("bytes", "zlib")
    },
    "middle_unknown": (tensor("int32", 2, None, 3), lambda n: noise("int32", 2, n, 3)),
    "two_unknown": (
        tensor("float32", None, None, encoding="bytes"),
        lambda n: noise("float32", n + 1, 3 - n),
    ),
    "strings": (tensor(object, None, 2), lambda n: [[b"a\0", b"\xff"]] * (n + 1)),
    "text": (F.Text(), lambda n: "é" * n),
    "label": (F.ClassLabel(names=["no", "yes"]), lambda n: n - 1),
    "box": (F.BBoxFeature(), lambda n: BOX),
    "objects": (
        F.Sequence({"box": F.BBoxFeature(), "a/b": F.ClassLabel(names=["cat", "dog"])}),
        lambda n: [{"box": BOX, "a/b": "dog"}] * n,
    ),
    "fixed_sequence": (F.Sequence(tensor("int16", 2), length=3), lambda n: noise("int16", 3, 2)),
    "zlib_sequence": (
        F.Sequence(tensor("uint16", 2, 2, encoding="zlib")),
        lambda n: noise("uint16", n + 1, 2, 2),
    ),
    "ragged_2": (F.Sequence(F.Sequence(np.int32)), lambda n: [[1, 2], [], [3]][:n] * n),
    "ragged_3": (
        F.Sequence(F.Sequence(F.Sequence(tensor("float32", 2)))),
        lambda n: [[noise("float32", k, 2) for k in range(j)] for j in range(n + 2)],
    ),
    "ragged_images": (
        F.Sequence(F.Sequence(F.Image(shape=(2, 2, 1)))),
        lambda n: [list(pixels(k, 2, 2, 1)) for k in range(n + 2)],
    ),
    **{
        f"png_{d}_{c}": (
            F.Image(shape=(None, None, c), dtype=np.dtype(d).type),
            lambda n, d=d, c=c: noise(d, n + 2, 5, c),
        )
        for d in ("uint8", "uint16")
        for c in (1, 3, 4)
    },
    "depth": (F.Image(shape=(4, 5, 1), dtype=np.float32), lambda n: noise("float32", 4, 5, 1)),
    "other_files_as_rgb": (
        F.Sequence(F.Image(shape=(4, 5, 3))),
        lambda n: [
            *(encoded(pixels(*shape)) for shape in [(4, 5), (4, 5, 2), (4, 5, 4)]),
            *(deep_png(channels) for channels in (1, 2, 3, 4)),
            palette_png(),
            encoded(pixels(4, 5, 3), "BMP"),
        ],
    ),
    "own_channels": (
        F.Image(shape=(None, None, None)),
        lambda n: encoded(pixels(*[(4, 5), (4, 5, 3), (4, 5, 4)][n])),
    ),
    "animation": (F.Image(shape=(None, None, None, 3)), lambda n: gif(n + 1)),
    "segments": (F.LabeledImage(labels=["sky", "road"]), lambda n: pixels(3, 3, 1) % 2),
    "video": (F.Video(shape=(None, 4, 5, 3)), lambda n: list(pixels(n, 4, 5, 3))),
    "audio": (F.Audio(sample_rate=8000), lambda n: noise("int64", 5 * n)),
    "stereo": (F.Audio(shape=(None, 2), dtype=np.int16), lambda n: noise("int16", n, 2)),
    "translation": (F.Translation(["de", "en"]), lambda n: {"de": "Hund", "en": "dog"}),
    "translations": (
        F.TranslationVariableLanguages(["de", "en"]),
        lambda n: {"en": ["hound", "dog"], "de": "Hund"},
    ),
    **{
        f"optional_{d}": (
            tensor(d, 2, optional=True),
            lambda n, d=d: noise(d, 2) if n else None,
        )
        for d in ("int64", "float32", "float64")
    },
    "steps": (F.Dataset(STEP), lambda n: [step(k) for k in range(n + 1)]),
}


def build(root, features, rows, **options):
    class Toy(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            features_dict = F.FeaturesDict(features)
            return tfds.core.DatasetInfo(builder=self, features=features_dict)

        def _split_generators(self, manager):
            return {name: self._generate_examples(each) for name, each in rows.items()}

        def _generate_examples(self, each):
            yield from enumerate(each)

    builder = Toy(data_dir=root, file_format=options.pop("file_format", "tfrecord"))
    config = tfds.download.DownloadConfig(try_download_gcs=False, **options)
    builder.download_and_prepare(download_config=config)
    return builder


def in_order(builder, split="train"):
    config = tfds.ReadConfig(interleave_cycle_length=1, try_autocache=False)
    return builder.as_dataset(split=split, read_config=config)


def assert_same(ours, theirs):
    if isinstance(theirs, tf.data.Dataset):
        steps = list(theirs)
        assert len(steps) == len(ours["action"])
        for time, their_step in enumerate(steps):
            at_time = tf.nest.map_structure(lambda value, time=time: row(value, time), ours)
            assert_same(at_time, their_step)
    elif isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for name in theirs:
            assert_same(ours[name], theirs[name])
    elif isinstance(theirs, tf.RaggedTensor):
        assert ours.row_splits.tolist() == theirs.row_splits.numpy().tolist()
        assert_same(ours.values, theirs.values)
    else:
        expected = theirs.numpy()
        assert type(ours) is type(expected)
        assert getattr(ours, "dtype", None) == getattr(expected, "dtype", None)
        assert np.shape(ours) == np.shape(expected)
        assert plain(ours) == plain(expected)


def row(value, time):
    if isinstance(value, tfrkit.Ragged):
        return value.values[value.row_splits[time] : value.row_splits[time + 1]]
    return value[time]


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    rows = [{name: make(n) for name, (_, make) in CASES.items()} for n in range(3)]
    features = {name: feature for name, (feature, _) in CASES.items()}
    builder = build(tmp_path_factory.mktemp("tfds"), features, {"train": rows})
    return builder, list(in_order(builder))


@pytest.mark.parametrize("name", CASES)
def test_feature_has_the_values_that_as_dataset_gives(everything, name):
    builder, expected = everything
    for ours, theirs in zip(tfrkit.tfds.open(builder.data_dir, select=name), expected, strict=True):
        assert_same(ours, {name: theirs[name]})


def test_steps_are_those_of_the_nested_datasets(everything):
    builder, expected = everything
    steps = tfrkit.tfds.open(builder.data_dir).steps()
    theirs = [step for episode in expected for step in episode["steps"]]
    assert len(steps) == len(theirs) == 6
    for index, (ours, their_step) in enumerate(zip(steps, theirs, strict=True)):
        assert_same(ours, their_step)
        assert_same(steps[index], their_step)


def test_class_names_are_found_under_the_names_that_tfds_gives_their_files(everything):
    assert tfrkit.tfds.open(everything[0].data_dir).class_names == {
        "label": ["no", "yes"],
        "objects/a/b": ["cat", "dog"],
        "segments": ["sky", "road"],
    }


def test_features_saved_with_type_and_content_read_the_same(everything, tmp_path):
    builder, expected = everything
    for path in builder.data_path.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    (tmp_path / "features.json").write_text(json.dumps(builder.info.features.to_json()))
    assert_same(tfrkit.tfds.open(tmp_path)[2], expected[2])


def test_declared_parse_spec_reads_every_record_in_tensorflow(everything):
    folder = everything[0].data_dir
    dataset, namespace = tfrkit.open(folder), {}
    spec = parse_spec(declared(open_reader(folder, Options()).inputs), dataset.schema())
    exec(tensorflow_source(spec), namespace)
    parsed = tf.io.parse_example(list(dataset.payloads()), namespace["features"])
    assert parsed.keys() == dataset.schema().features.keys()
    assert parsed["float16"].shape == (3, 2, 3)
    assert parsed["steps/action"].shape == (3, 3, 3)
    assert parsed["ragged_3/ragged_flat_values"].shape[2:] == (2,)


@pytest.fixture(scope="module", params=["new form", "old form"])
def copied(request, everything, tmp_path_factory):
    """The folder after a pass through our reader and our writer, and what TFDS reads of that."""
    builder, source, out = everything[0], *map(tmp_path_factory.mktemp, ["source", "copy"])
    for path in builder.data_path.iterdir():
        (source / path.name).write_bytes(path.read_bytes())
    if request.param == "old form":
        (source / "features.json").write_text(json.dumps(builder.info.features.to_json()))
    features = folder_features(open_reader(source, Options()).inputs.tfds)
    files = tfrkit.tfds.open(source, select="animation", decode=False)
    with tfrkit.tfds.Writer(out, name="toy", features=features) as writer:
        for item, file in zip(tfrkit.tfds.open(source), files, strict=True):
            writer.write(item | file)
    return out, list(in_order(tfds.builder_from_directory(str(out))))


@pytest.mark.parametrize("name", CASES)
def test_tfds_reads_from_our_copy_the_values_that_went_in(everything, copied, name):
    went_in = tfrkit.tfds.open(everything[0].data_dir, select=name)
    for ours, theirs in zip(went_in, copied[1], strict=True):
        assert_same(ours, {name: theirs[name]})


def test_our_copy_declares_what_tfds_declared(everything, copied):
    source, out = everything[0].data_path, copied[0]
    for path in source.glob("*.txt"):
        assert (out / path.name).read_bytes() == path.read_bytes()
    ours, theirs = (json.loads((folder / "features.json").read_text()) for folder in (out, source))
    assert ours == theirs


def test_nested_sequences_of_known_lengths_give_what_was_written(tmp_path):
    features = {
        "grid": F.Sequence(F.Sequence(np.int32, length=2), length=2),
        "pairs": F.Sequence(F.Sequence(np.int32, length=2)),
        "rows": F.Sequence(F.Sequence(np.int32), length=2),
    }
    written = {"grid": [[1, 2], [3, 4]], "pairs": [[5, 6]], "rows": [[7], [8, 9]]}
    item = tfrkit.tfds.open(build(tmp_path, features, {"train": [written]}).data_dir)[0]
    assert plain(item) == written
    assert (item["grid"].shape, item["pairs"].shape) == ((2, 2), (1, 2))


def test_lazy_audio_is_the_file_that_was_written(tmp_path):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(noise("int16", 5).tobytes())
    sound, lazy = file.getvalue(), F.Audio(file_format="wav", lazy_decode=True)
    row = {"one": io.BytesIO(sound), "many": [io.BytesIO(sound), io.BytesIO(sound)]}
    builder = build(tmp_path, {"one": lazy, "many": F.Sequence(lazy)}, {"train": [row]})
    assert plain(tfrkit.tfds.open(builder.data_dir)[0]) == {"one": sound, "many": [sound] * 2}


def test_array_record_shards_give_what_the_data_source_gives(tmp_path):
    rows = {"train": [{"id": n} for n in range(9)]}
    builder = build(tmp_path, {"id": np.int64}, rows, file_format="array_record", num_shards=2)
    source = builder.as_data_source(split="train[2:]")
    expected = [source[index]["id"] for index in range(7)]
    ours = tfrkit.tfds.open(builder.data_dir, "train[2:]")
    assert [item["id"] for item in ours] == [ours[index]["id"] for index in range(7)] == expected


@pytest.fixture(scope="module")
def numbered(tmp_path_factory):
    rows = {"train": [{"id": n} for n in range(30)], "val": [{"id": -n} for n in range(1, 11)]}
    return build(tmp_path_factory.mktemp("tfds"), {"id": np.int64}, rows, num_shards=4)


@pytest.mark.parametrize(
    "split",
    [
        *("all", "val+train", "train[:10%]+val", "train[3:17]", "train[-3:]", "train[:-25%]"),
        *("val[5%:15%]", "val[25%:35%]", "val[-15%:]", "train[:12.5%]", "train[10:50%]"),
        *("train[1shard]", "train[1shard:3shard]", "train[-1shard:]", "val[2:4] + val[3:5]"),
    ],
)
def test_slice_selects_the_same_records(numbered, split):
    expected = [int(item["id"]) for item in in_order(numbered, split)]
    ours = tfrkit.tfds.open(numbered.data_dir, split)
    assert [item["id"] for item in ours] == expected
    assert [ours[index]["id"] for index in range(len(ours))] == expected


def test_bridge_episodes_differ_only_in_jpeg_rounding(corpus):
    folder = corpus / "tfds/bridge_dataset/1.0.0"
    theirs = in_order(tfds.builder_from_directory(str(folder)))
    steps, differences = (step for episode in theirs for step in episode["steps"]), []
    for ours, step in zip(tfrkit.tfds.open(folder, "train").steps(), steps, strict=True):
        for name in [f"image_{camera}" for camera in range(4)]:
            image = ours["observation"].pop(name).astype(int)
            differences.append(abs(image - step["observation"].pop(name).numpy()))
        assert_same(ours, step)
    assert np.max(differences) <= 20
    assert np.mean(differences) < 1.5


def test_jpeg_pixels_are_those_of_the_accurate_decoder_in_tensorflow(corpus):
    folder, key = corpus / "tfds/bridge_dataset", "steps/observation/image_0"
    files, frames = (
        tfrkit.tfds.open(folder, "val", select=key, decode=decode).steps()[:30]
        for decode in (False, True)
    )
    for file, frame in zip(files, frames, strict=True):
        expected = tf.io.decode_jpeg(file["observation"]["image_0"], dct_method="INTEGER_ACCURATE")
        assert_same(frame["observation"]["image_0"], expected)


def described(spec):
    if isinstance(spec, dict):
        return [(name, described(inner)) for name, inner in spec.items()]
    dtype = tf.as_dtype(spec.dtype)
    fields = tuple(spec.shape), dtype, spec.default_value, getattr(spec, "allow_missing", None)
    return type(spec).__name__, *fields


@pytest.mark.parametrize("dtype", [*DTYPES, "string", "bfloat16", "complex64"])
def test_example_spec_is_that_of_tfds_in_every_branch(dtype):
    shapes = [shape for rank in range(5) for shape in itertools.product([None, 2], repeat=rank)]
    for shape, rank, default in itertools.product(shapes, range(4), [None, 7]):
        arguments = shape, tf.as_dtype(dtype), default, rank
        try:
            expected = example_parser._to_tf_example_spec(F.TensorInfo(*arguments))
        except NotImplementedError:
            with pytest.raises(NotImplementedError):
                tfrkit.tfds.to_example_spec(tfrkit.tfds.TensorInfo(*arguments))
        else:
            ours = tfrkit.tfds.to_example_spec(tfrkit.tfds.TensorInfo(*arguments))
            assert described(ours) == described(expected)
