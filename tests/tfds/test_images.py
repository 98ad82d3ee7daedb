import io
import struct
import zlib

import numpy as np
import pytest

import tfrkit

from support import needs, tfds
from support.tfds import encoded, image, video, write_tfds

RANDOM = np.random.default_rng(0)


def noise(*shape):
    return RANDOM.integers(0, 256, shape, np.uint8)


def read(folder, node, files, **options):
    return tfrkit.tfds.open(write_tfds(folder, {"a": node}, [{"a": files}]), **options)[0]["a"]


def deep_png(pixels):
    """A 16-bit PNG, which Pillow cannot write in colour."""
    height, width, channels = pixels.shape
    header = struct.pack(">IIBBxxx", width, height, 16, [0, 4, 2, 6][channels - 1])
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bit_png_keeps_every_bit(tmp_path, channels):
    pixels = RANDOM.integers(0, 1 << 16, (3, 4, channels), np.uint16)
    found = read(tmp_path, image(3, 4, channels, dtype="uint16"), [deep_png(pixels)])
    np.testing.assert_array_equal(found, pixels, strict=True)


def test_float_image_is_the_bytes_of_its_four_channels(tmp_path):
    depth = RANDOM.random((3, 4, 1), np.float32)
    found = read(tmp_path, image(3, 4, 1, dtype="float32"), [encoded(depth.view(np.uint8))])
    np.testing.assert_array_equal(found, depth, strict=True)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_jpeg_frames_that_share_a_header_decode_as_they_do_alone(tmp_path, mode):
    kinds = [({}, 3), ({}, 3), ({"progressive": True}, 3), ({"keep_rgb": True}, 3), ({}, 1)] * 2
    files = [
        encoded(noise(9, 17, channels).squeeze(), "JPEG", **options)
        for options, channels in kinds
        for _ in range(2)
    ]
    found = read(tmp_path, video(None, 9, 17, len(mode)), files)
    for frame, file in zip(found, files, strict=True):
        alone = needs.module("PIL.Image").open(io.BytesIO(file))
        alone.draft(mode, None)
        np.testing.assert_array_equal(frame.squeeze(), np.asarray(alone.convert(mode)))


def test_frames_of_different_sizes_are_an_array_of_arrays(tmp_path):
    files = [encoded(noise(size, 4, 3), "JPEG") for size in (2, 2, 5)]
    found = read(tmp_path, tfds.sequence(image()), files)
    assert [frame.shape for frame in found] == [(2, 4, 3), (2, 4, 3), (5, 4, 3)]


def test_without_decoding_the_bytes_stay(tmp_path):
    assert read(tmp_path, image(), [b"any\0"], decode=False) == b"any\0"
    assert read(tmp_path, video(None, 2, 2, 3), [b"a", b"b"], decode=False).tolist() == [b"a", b"b"]


def test_features_that_are_not_selected_are_not_decoded(tmp_path):
    folder = write_tfds(tmp_path, {"a": image(), "b": tfds.text()}, [{"a": [b"junk"], "b": ["x"]}])
    assert list(tfrkit.tfds.open(folder, select="b")) == [{"b": b"x"}]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda _: b"raw pixels", "is not an image"),
        (lambda file: file[:-200], "does not decode"),
        (lambda file: file[:-10], "does not decode"),
        (lambda _: encoded(noise(8, 32, 3), "JPEG"), r"holds an image of \[8, 32\]"),
    ],
)
def test_bad_frame_names_record_and_feature(tmp_path, spoil, cause):
    file = encoded(noise(32, 32, 3), "JPEG")
    with pytest.raises(tfrkit.Error, match=f"record 0 at byte 0: feature 'a' .*{cause}"):
        read(tmp_path, video(None, 32, 32, 3), [file, spoil(file)])
