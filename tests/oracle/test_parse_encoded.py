"""Images, raw numbers, tensors and padded rows against the TensorFlow that they replace."""

import numpy as np
import pytest
import tensorflow as tf

import tfrkit
from tfrkit import ImageFeature, RawFeature, TensorFeature

from support.examples import write_examples

RANDOM = np.random.default_rng(0)
NUMBERS = ["uint8", "int16", "int64", "float16", "bfloat16", "float64", "complex64", "bool"]


def parsed(tmp_path, feature, values):
    path = write_examples(tmp_path / "data", [{"a": [value]} for value in values])
    [batch] = tfrkit.open(path).parse({"a": feature}, len(values))
    return batch["a"]


def jpeg(height, width, channels):
    coarse = tf.image.resize(RANDOM.uniform(20, 220, (9, 9, channels)), (height, width))
    return tf.io.encode_jpeg(
        tf.cast(coarse + RANDOM.uniform(0, 20, coarse.shape), tf.uint8)
    ).numpy()


def pixels(file, channels):
    return tf.io.decode_jpeg(file, channels, dct_method="INTEGER_ACCURATE")


@pytest.mark.parametrize("channels", [1, 3])
def test_images_are_those_of_decode_jpeg(tmp_path, channels):
    files = [jpeg(37, 50, stored) for stored in (3, 1, 3)]
    expected = np.array([pixels(file, channels) for file in files])
    found = parsed(tmp_path, ImageFeature(channels=channels), files)
    np.testing.assert_array_equal(found, expected, strict=True)


def cropped(image, size, **options):
    side = min(image.shape[:2])
    return tf.image.resize(tf.image.resize_with_crop_or_pad(image, side, side), size, **options)


def padded(image, size, **options):
    return tf.image.resize_with_pad(image, *size, **options)


@pytest.mark.parametrize(
    ("fit", "resize"), [("stretch", tf.image.resize), ("crop", cropped), ("pad", padded)]
)
def test_resized_images_are_those_of_lanczos3(tmp_path, fit, resize):
    files = [jpeg(375, 500, 3), jpeg(500, 333, 1), jpeg(60, 60, 3)]
    found = parsed(tmp_path, ImageFeature((224, 224), fit=fit), files)
    for image, file in zip(found, files, strict=True):
        expected = resize(pixels(file, 3), (224, 224), method="lanczos3", antialias=True)
        assert abs(image - expected.numpy().clip(0, 255)).mean() < 0.5


@pytest.mark.parametrize("dtype", NUMBERS)
def test_raw_numbers_are_those_of_decode_raw(tmp_path, dtype):
    numbers = tf.cast(RANDOM.integers(0, 3, (4, 2, 3)), dtype).numpy()
    values = [each.tobytes() for each in numbers]
    expected = tf.reshape(tf.io.decode_raw(values, dtype), (4, 2, 3)).numpy()
    found = parsed(tmp_path, RawFeature([2, 3], tf.as_dtype(dtype)), values)
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("dtype", [*NUMBERS, "string"])
@pytest.mark.parametrize("shape", [[], [2, 3]])
def test_tensors_are_those_of_parse_tensor(tmp_path, dtype, shape):
    numbers = RANDOM.integers(0, 3, (4, *shape))
    tensors = tf.as_string(numbers) if dtype == "string" else tf.cast(numbers, dtype)
    values = [tf.io.serialize_tensor(each).numpy() for each in tensors]
    expected = tf.stack([tf.io.parse_tensor(value, dtype) for value in values]).numpy()
    found = parsed(tmp_path, TensorFeature(shape, dtype), values)
    assert (found.dtype, found.tolist()) == (expected.dtype, expected.tolist())


@pytest.mark.parametrize("lengths", [(0,), (2,), (9,), (2, 1), (5, 7)])
def test_padded_rows_are_those_of_to_tensor(lengths):
    theirs = tf.ragged.constant([[[1, 2, 3], [], [4]], [], [[5, 6]]])
    inner = tfrkit.Ragged(theirs.flat_values.numpy(), theirs.values.row_splits.numpy())
    values, mask = tfrkit.Ragged(inner, theirs.row_splits.numpy()).pad(lengths, -1)
    expected = theirs.to_tensor(-1, shape=[None, *lengths, None][:3]).numpy()
    np.testing.assert_array_equal(values, expected, strict=True)
    np.testing.assert_array_equal(mask, expected > 0, strict=True)
