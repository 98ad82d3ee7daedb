import pickle

import numpy as np
import pytest

import tfrkit
from tfrkit import ImageFeature, RawFeature, TensorFeature
from tfrkit._native import Chunk
from tfrkit._parse import BadImageRecord
from tfrkit._parse.parser import Parser
from tfrkit._records.base import Reading
from tfrkit._records.recognition import named_type

from support.examples import example, sequence_example, write_examples
from support.records import write_records
from support.tfds import encoded

RANDOM = np.random.default_rng(0)
tensor = tfrkit.serialize_tensor


def noise(*shape):
    return RANDOM.integers(0, 256, shape, np.uint8)


def parsed(tmp_path, feature, values, batch_size=8):
    path = write_examples(tmp_path / "data", [{"a": [value]} for value in values])
    return [batch["a"] for batch in tfrkit.open(path).parse({"a": feature}, batch_size)]


KINDS = {
    "image": (ImageFeature(), encoded),
    "raw": (RawFeature([None, 5, 3], np.uint8), bytes),
    "tensor": (TensorFeature([-1, 5, None], np.uint8), tensor),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_batch_has_the_shape_of_its_own_values(tmp_path, kind):
    feature, encode = KINDS[kind]
    expected = [noise(2, 4, 5, 3), noise(2, 7, 5, 3), noise(1, 1, 5, 3)]
    values = [encode(each) for batch in expected for each in batch]
    for found, batch in zip(parsed(tmp_path, feature, values, 2), expected, strict=True):
        np.testing.assert_array_equal(found, batch, strict=True)
        assert found.flags.writeable


@pytest.mark.parametrize("kind", KINDS)
def test_values_of_two_shapes_in_a_batch_are_an_error(tmp_path, kind):
    feature, encode = KINDS[kind]
    values = [encode(noise(rows, 5, 3)) for rows in (4, 4, 4, 6)]
    with pytest.raises(tfrkit.Error, match="record 3 .* feature 'a' .* the first in its batch"):
        parsed(tmp_path, feature, values, 2)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("steps", [[2, 0, 3], [2, 2], [0, 0]])
def test_feature_list_is_padded_with_zeros_and_has_lengths(tmp_path, kind, steps):
    feature, encode = KINDS[kind]
    clips = [noise(count, 4, 5, 3) for count in steps]
    records = [
        sequence_example({"a": [encode(noise(1, 5, 3))]}, {"a": [[encode(each)] for each in clip]})
        for clip in clips
    ]
    spec = {"context": {"a": feature}, "feature_lists": {"a": feature}}
    [batch] = tfrkit.open(write_records(tmp_path / "data", records)).parse(spec, 8)
    assert batch["context"]["a"].shape == (len(steps), 1, 5, 3)
    assert batch["lengths"]["a"].tolist() == steps
    assert batch["feature_lists"]["a"].shape[:2] == (len(steps), max(steps))
    for found, clip in zip(batch["feature_lists"]["a"], clips, strict=True):
        assert found[: len(clip)].tolist() == clip.tolist()
        assert not found[len(clip) :].any()


def test_images_of_any_size_and_channels_fill_one_batch(tmp_path):
    files = [encoded(np.full(shape, 9, np.uint8)) for shape in [(3, 9), (8, 6, 3), (20, 2, 4)]]
    [batch] = parsed(tmp_path, ImageFeature([8, 6]), files)
    np.testing.assert_array_equal(batch, np.full((3, 8, 6, 3), 9, np.uint8), strict=True)


def test_records_before_a_bad_image_come_first(tmp_path):
    file = encoded(noise(32, 32, 3), "JPEG")
    path = write_examples(tmp_path / "data", [{"a": [file]}] * 5 + [{"a": [file[:-99]]}])
    sizes = []
    with pytest.raises(tfrkit.Error, match="record 5 .* 'a' holds an image that does not decode"):
        sizes.extend(len(b["a"]) for b in tfrkit.open(path).parse({"a": ImageFeature((8, 8))}, 2))
    assert sizes == [2, 2, 1]


def test_bad_frame_is_told_apart_by_its_record_in_the_chunk():
    good, record_type = [encoded(noise(2, 2, 3))], named_type("sequence_example", None, Reading())
    clips = [[good] * 3] * 3 + [[good, [b"junk"]]]
    chunk = Chunk([sequence_example({}, {"a": clip}) for clip in clips])
    parser = pickle.loads(
        pickle.dumps(Parser({"feature_lists": {"a": ImageFeature()}}, record_type))
    )
    with pytest.raises(BadImageRecord) as caught:
        parser.batches(record_type, chunk, 2)
    assert caught.value.args[0] == 3
    assert caught.value.args[1].startswith("step 1 of feature list 'a' is not an image")


def test_small_files_are_not_all_decoded_at_once(tmp_path, monkeypatch):
    sizes, batches = [], Parser.batches
    monkeypatch.setattr(
        Parser,
        "batches",
        lambda *given, **size: sizes.append(len(given[2])) or batches(*given, **size),
    )
    path = write_examples(tmp_path / "data", [{"a": [encoded(noise(1, 1, 3))]}] * 100)
    next(tfrkit.open(path).parse({"a": ImageFeature((512, 512))}, 4))
    assert set(sizes) == {4}


@pytest.mark.parametrize(
    ("feature", "values", "cause"),
    [
        (ImageFeature(), [b"a", b"b"], "holds 2 values, but the spec expects 1 value"),
        (RawFeature([2], np.int16), [b"abc"], r"holds 3 bytes, but .* expects 4 \(int16 \[2\]\)"),
        (RawFeature([None], np.int16), [b"abc"], "holds 3 bytes, but .* a multiple of 2"),
        (TensorFeature([], np.int32), [b"\xff"], "is not a serialized tensor"),
        (TensorFeature([], np.int32), [tensor(1.0)], r"of float64 \[\], but .* int32 \[\]"),
        (TensorFeature([None], np.int64), [tensor([[1]])], r"of int64 \[1, 1\], but .* \[None\]"),
        (TensorFeature([0, None], np.int64), [tensor([[1]])], r"of int64 \[1, 1\], but"),
    ],
)
def test_misfit_names_record_and_feature(tmp_path, feature, values, cause):
    path = write_records(tmp_path / "data", [example({"a": values})])
    with pytest.raises(tfrkit.Error, match=f"record 0 at byte 0: feature 'a' .*{cause}"):
        next(tfrkit.open(path).parse({"a": feature}, 1))


@pytest.mark.parametrize(
    ("feature", "cause"),
    [
        (ImageFeature(224), r"size is \(height, width\)"),
        (ImageFeature((0, 4)), "each 1 or more"),
        (ImageFeature((1 << 20, 1 << 20)), "over the limit"),
        (ImageFeature(channels=5), "channels is 1, 2, 3 or 4"),
        (ImageFeature(fit="zoom"), "fit is 'stretch' or 'crop' or 'pad'"),
        (RawFeature([], bytes), "hold numbers, not string"),
        (RawFeature([], ">i4"), "little-endian"),
        (RawFeature([None, -1], np.uint8), "cannot tell the unknown sizes"),
        (TensorFeature([-2], np.uint8), "negative size"),
    ],
)
def test_wrong_feature_is_refused_by_the_call(tmp_path, feature, cause):
    with pytest.raises(tfrkit.Error, match=f"the spec of 'a': .*{cause}"):
        tfrkit.open(write_examples(tmp_path / "data", [{"a": [b""]}])).parse({"a": feature}, 1)
