import numpy as np
import pytest
import tensorflow as tf

from tfrkit._content import resizing
from tfrkit._content.images import ImageDecoder, encode_image

RANDOM = np.random.default_rng(0)
LANCZOS3 = {"method": "lanczos3", "antialias": True}


@pytest.fixture(params=["cykooz", "Pillow"])
def resizer(request, monkeypatch):
    if request.param == "Pillow":
        monkeypatch.setattr(resizing, "_cykooz", lambda: None)


def scene(channels, dtype):
    """Blocks with sharp edges, under noise."""
    blocks = RANDOM.uniform(0.05, 0.85, (6, 8, channels)).repeat(15, 0).repeat(16, 1)
    levels = blocks + RANDOM.uniform(0, 0.1, blocks.shape)
    return (levels * (1 if dtype == "float32" else np.iinfo(dtype).max)).astype(dtype)


@pytest.mark.parametrize("size", [(56, 56), (17, 200), (224, 224)])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_resized_pixels_are_those_of_tensorflow(resizer, size, channels, dtype):
    pixels, most = scene(channels, dtype), np.iinfo(dtype).max
    decoder = ImageDecoder(channels=channels, dtype=dtype, size=size)
    found = decoder.decode(tf.io.encode_png(pixels).numpy())
    expected = tf.image.resize(pixels, size, **LANCZOS3).numpy().clip(0, most)
    assert found.dtype == dtype
    assert abs(found - expected).mean() < (0.5 if dtype == "uint8" else 1)


def test_resized_depth_is_that_of_tensorflow(resizer):
    depth = scene(1, "float32")
    file = tf.io.encode_png(depth.view(np.uint8)).numpy()
    found = ImageDecoder(channels=1, dtype="float32", size=(40, 50)).decode(file)
    expected = tf.image.resize(depth, (40, 50), **LANCZOS3).numpy()
    np.testing.assert_allclose(found, expected, atol=1e-4, strict=True)


@pytest.mark.parametrize("size", [(64, 64), (33, 80), (51, 32)])
def test_padded_pixels_are_those_of_tensorflow(resizer, size):
    pixels = scene(3, "uint8")
    found = ImageDecoder(channels=3, size=size, fit="pad").decode(tf.io.encode_png(pixels).numpy())
    expected = tf.image.resize_with_pad(pixels, *size, **LANCZOS3).numpy().clip(0, 255)
    assert abs(found - expected).mean() < 0.5


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_tensorflow_reads_a_written_png(channels, dtype):
    pixels = scene(channels, dtype)
    found = tf.io.decode_png(encode_image(pixels, "png"), dtype=dtype).numpy()
    np.testing.assert_array_equal(found, pixels, strict=True)
