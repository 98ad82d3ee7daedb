import io
import wave

import numpy as np
import pytest

import tfrkit
from tfrkit._content.blobs import identify
from tfrkit._content.description import size_text
from tfrkit._content.raw_shapes import raw_shape

from support import needs
from support.examples import example
from support.records import write_records

IMAGES = [
    ("PNG", "RGB", {}),
    ("JPEG", "RGB", {}),
    ("JPEG", "L", {"progressive": True, "comment": b"\xff\xc0 not a frame"}),
    ("GIF", "P", {}),
    ("BMP", "RGB", {}),
    ("WebP", "RGB", {}),
    ("WebP", "RGB", {"lossless": True}),
    ("WebP", "RGBA", {}),
    ("TIFF", "RGB", {}),
    ("TIFF", "I;16B", {}),
]


def encode(form, mode, options):
    file = io.BytesIO()
    needs.module("PIL.Image").new(mode, (300, 7)).save(file, form, **options)
    return file.getvalue()


@pytest.mark.parametrize(("form", "mode", "options"), IMAGES)
def test_image_has_the_format_and_size_that_pillow_wrote(form, mode, options):
    blob = identify(encode(form, mode, options))
    assert (blob.kind, blob.format, blob.width, blob.height) == ("image", form, 300, 7)
    assert blob.media_type == f"image/{form.lower()}"


@pytest.mark.parametrize(("form", "mode", "options"), IMAGES)
def test_image_cut_anywhere_never_has_a_wrong_size(form, mode, options):
    data = encode(form, mode, options)
    blobs = [identify(data[:end]) for end in range(min(len(data), 400))]
    assert {(blob.width, blob.height) for blob in blobs if blob} <= {(300, 7), (None, None)}


OTHER_IMAGES = [b"\0\0\0\x0cjP  \r\n\x87\n"] + [
    b"\0\0\0\x18ftyp" + brand + b"\xff" for brand in (b"avif", b"avis", b"heic", b"heix", b"mif1")
]


def test_schema_calls_images_what_show_does(tmp_path):
    values = [encode(*image) + b"\xff" for image in IMAGES] + OTHER_IMAGES  # None is UTF-8.
    values += [b"\0\0\0\x18ftypisom\xff", b"RIFF\xff\0\0\0WAVE"]
    row = example({f"{at:02}": [value] for at, value in enumerate(values)})
    features = tfrkit.open(write_records(tmp_path / "in", [row])).schema().features
    assert [feature.content == "image" for feature in features.values()] == [
        identify(value).kind == "image" for value in values
    ]


def test_wav_is_audio():
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(100))
    blob = identify(file.getvalue())
    assert (blob.kind, blob.suffix) == ("audio", ".wav")


def test_mp3_without_a_tag_needs_frames_that_follow_each_other():
    frame = b"\xff\xfb\x90\x00".ljust(417, b"\0")  # 128 kbit/s at 44.1 kHz.
    assert identify(frame * 3).format == "MP3"
    assert identify(frame + bytes(2000)) is None


@pytest.mark.parametrize(
    "data",
    [b"", b"BMW and Audi are makers of cars", b"ID3 tags", b"GIF89a is a format", b"\xff" * 99],
)
def test_text_and_pixels_that_start_like_a_format_are_none(data):
    assert identify(data) is None


@pytest.mark.parametrize(
    ("beside", "name", "size", "expected"),
    [
        ({"shape": [3, 4, 5]}, "data", 60, ((3, 4, 5), 1)),
        ({"height": [4], "width": [5], "depth": [3]}, "image_raw", 60, ((4, 5, 3), 1)),
        ({"image/height": [4], "image/width": [5]}, "image/encoded", 60, ((4, 5, 3), 1)),
        ({"height": [4], "width": [5], "channels": [3]}, "mask", 20, ((4, 5), 1)),
        ({"x_shape": [4, 5], "shape": [80]}, "x", 80, ((4, 5), 4)),
        ({"height": [4], "width": [5]}, "image", 61, None),
        ({"shape": [0, 5]}, "image", 0, None),
        ({"shape": [2**62, 2**62]}, "image", 8, None),
        ({"shape": [4.0, 5.0]}, "image", 20, None),
    ],
)
def test_raw_shape_is_one_that_accounts_for_every_byte(beside, name, size, expected):
    found = raw_shape({key: np.array(sizes) for key, sizes in beside.items()}, name, bytes(size))
    assert (found and (found.shape, found.item_size)) == expected


def test_sizes_are_rounded_for_a_person():
    sizes = [0, 999, 1500, 52_400, 999_999]
    assert [*map(size_text, sizes)] == ["0 B", "999 B", "1.5 kB", "52 kB", "1.0 MB"]


def test_raw_shape_does_not_search_a_wide_row():
    class Unlisted(dict):
        __iter__ = items = keys = values = None

    row = Unlisted(Height=np.array([2]), Width=np.array([5]))
    assert raw_shape(row, "pixels", bytes(10)).sources == ("Height", "Width")
