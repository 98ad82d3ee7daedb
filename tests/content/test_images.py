import io
import pickle
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tfrkit._content import images, resizing
from tfrkit._content.images import BadImage, ImageDecoder, encode_image

from support import needs
from support.tfds import encoded

Image = needs.module("PIL.Image")
RANDOM = np.random.default_rng(0)
# The first row and column of each pass of an interlaced PNG, and its steps down and across.
ADAM7 = ["0088", "0488", "4084", "0244", "2042", "0122", "1021"]


@pytest.fixture(params=["all libraries", "Pillow alone"])
def libraries(request, monkeypatch):
    if request.param == "Pillow alone":
        monkeypatch.setattr(images, "_libraries", lambda: (Image, None))
        monkeypatch.setattr(resizing, "_cykooz", lambda: None)


def noise(*shape, dtype=np.uint8):
    return RANDOM.integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def jpeg(mode="RGB", **options):
    file = io.BytesIO()
    Image.fromarray(noise(33, 47, 3)).convert(mode).save(file, "JPEG", **options)
    return file.getvalue()


def with_stray_bytes(file):
    return file[:20] + b"junk" + file[20:]


JPEGS = {
    "plain": jpeg(),
    "grey": jpeg("L"),
    "CMYK": jpeg("CMYK"),
    "RGB": jpeg(keep_rgb=True),
    "progressive": jpeg(progressive=True),
    "4:2:2": jpeg(subsampling=1),
    "4:4:4": jpeg(subsampling=0),
    "stray bytes": with_stray_bytes(jpeg()),
}


@pytest.mark.parametrize("kind", JPEGS)
@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_jpeg_has_the_pixels_that_pillow_gives(libraries, kind, mode):
    image = Image.open(io.BytesIO(JPEGS[kind]))
    image.draft(mode, None)
    expected = np.atleast_3d(image.convert(mode))
    decoder, batch = ImageDecoder(channels=len(mode)), np.zeros((2, *expected.shape), np.uint8)
    decoder.decode_into(JPEGS[kind] + b"trailer", batch[1])
    np.testing.assert_array_equal(batch, [0 * expected, expected], strict=True)
    np.testing.assert_array_equal(decoder.decode(JPEGS[kind]), expected, strict=True)


@pytest.mark.parametrize("kind", JPEGS)
@pytest.mark.parametrize("lenient", [False, True])
def test_cut_jpeg_is_an_error(libraries, monkeypatch, kind, lenient):
    monkeypatch.setattr("PIL.ImageFile.LOAD_TRUNCATED_IMAGES", lenient)
    for length in range(0, len(JPEGS[kind]) - 3, 29):
        with pytest.raises(BadImage):
            ImageDecoder(channels=3).decode(JPEGS[kind][:length])


def test_cut_jpeg_that_was_given_an_end_marker_is_an_error():
    needs.module("simplejpeg")
    with pytest.raises(BadImage, match="does not decode"):
        ImageDecoder(channels=3).decode(jpeg()[:-300] + b"\xff\xd9")


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_other_size_is_refused_before_pixels_are_read(libraries, format):
    cut = encoded(noise(32, 48, 3), format)[:-200]
    with pytest.raises(BadImage, match=r"holds an image of \[32, 48\], not \[48, 32\]"):
        ImageDecoder(channels=3).decode_into(cut, np.empty((48, 32, 3), np.uint8))


def test_jpeg_past_the_limit_of_pillow_is_refused(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(BadImage, match="exceeds limit"):
        ImageDecoder(channels=3, size=(4, 4)).decode(jpeg())


@pytest.mark.parametrize(
    ("name", "start"), [(b"zTXt", b"k\0\0"), (b"iTXt", b"k\0\1\0\0\0"), (b"iCCP", b"k\0\0")]
)
@pytest.mark.parametrize("offset", [33, -12])
def test_png_with_megabytes_of_compressed_text_gives_its_pixels(name, start, offset):
    pixels = noise(3, 4, 3)
    file, text = encoded(pixels), chunk(name, start + zlib.compress(b"a" * (2 << 20)))
    found = ImageDecoder(channels=3).decode(file[:offset] + text + file[offset:])
    np.testing.assert_array_equal(found, pixels)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_interlaced_16_bit_png_keeps_every_bit(channels):
    pixels = noise(9, 11, channels, dtype=np.uint16)
    passes = (pixels[int(y) :: int(dy), int(x) :: int(dx)] for y, x, dy, dx in ADAM7)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for p in passes for row in p))
    header = struct.pack(">IIBBxxB", 11, 9, 16, [0, 4, 2, 6][channels - 1], 1)
    chunks = [(b"IHDR", header), (b"IDAT", rows[:9]), (b"IDAT", rows[9:]), (b"IEND", b"")]
    file = b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*parts) for parts in chunks)
    decoder = ImageDecoder(channels=None, dtype="uint16")
    np.testing.assert_array_equal(decoder.decode(file), pixels, strict=True)
    with pytest.raises(BadImage, match="does not decode"):
        decoder.decode(file[:-60])


@pytest.mark.parametrize("turned", [False, True])
def test_crop_keeps_the_middle_and_pad_adds_zeros(libraries, turned):
    def fitted(pixels, size, fit):
        pixels, size = (pixels.swapaxes(0, 1), size[::-1]) if turned else (pixels, size)
        found = ImageDecoder(channels=3, size=size, fit=fit).decode(encoded(pixels))
        return found.swapaxes(0, 1) if turned else found

    wide = noise(4, 8, 3)
    np.testing.assert_array_equal(fitted(wide, (4, 4), "crop"), wide[:, 2:6])
    np.testing.assert_array_equal(
        fitted(wide, (8, 8), "pad"), np.pad(wide, [(2, 2), (0, 0), (0, 0)])
    )
    line = np.full((1, 90, 3), 7, np.uint8)
    assert fitted(line, (3, 3), "pad")[..., 0].tolist() == [[0] * 3, [7] * 3, [0] * 3]
    assert (fitted(line, (9, 2), "crop") == 7).all()


def test_each_frame_of_an_animation_is_resized(libraries):
    first, second = (Image.new("RGB", (9, 7), (level,) * 3) for level in (10, 200))
    first.save(file := io.BytesIO(), "GIF", save_all=True, append_images=[second])
    decoder = ImageDecoder(channels=3, size=(2, 3), animated=True)
    expected = [np.full((2, 3, 3), level) for level in (10, 200)]
    np.testing.assert_array_equal(decoder.decode(file.getvalue()), expected)
    with pytest.raises(BadImage, match=r"holds an image of \[2, 7, 9, 3\]"):
        decoder.decode_into(file.getvalue(), np.empty((3, 2, 3, 3), np.uint8))


def test_threads_share_an_unpickled_decoder():
    decoder = ImageDecoder(channels=3, size=(64, 64))
    files, batch = [jpeg() for _ in range(100)], np.empty((100, 64, 64, 3), np.uint8)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(pickle.loads(pickle.dumps(decoder)).decode_into, files, batch))
    np.testing.assert_array_equal(batch, [decoder.decode(file) for file in files])


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_written_png_opens_in_pillow(channels):
    pixels = noise(5, 14, channels)[::-1, ::2]
    file = encode_image(pixels, "png")
    Image.open(io.BytesIO(file)).verify()
    np.testing.assert_array_equal(np.atleast_3d(Image.open(io.BytesIO(file))), pixels)


@pytest.mark.parametrize("channels", [1, 3])
def test_written_jpeg_is_as_true_as_one_that_pillow_writes(channels):
    needs.module("simplejpeg")
    pixels = noise(16, 64, channels)[::-1, ::2]
    files = encode_image(pixels, "jpeg", 80), encoded(pixels.squeeze(), "JPEG", quality=80)
    ours, theirs = (np.atleast_3d(Image.open(io.BytesIO(file))).astype(int) for file in files)
    assert abs(ours - pixels).mean() == pytest.approx(abs(theirs - pixels).mean(), rel=0.05)


@pytest.mark.parametrize(
    ("format", "shape", "dtype"),
    [("jpeg", (2, 2, 4), "uint8"), ("jpeg", (2, 2, 3), "uint16"), ("png", (0, 2, 3), "uint8")],
)
def test_pixels_that_a_format_cannot_hold_are_refused(format, shape, dtype):
    with pytest.raises(BadImage, match=f"holds {dtype} .* but a {format.upper()} holds uint8"):
        encode_image(np.zeros(shape, dtype), format)
