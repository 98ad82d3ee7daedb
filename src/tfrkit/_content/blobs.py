"""The file format that a bytes value holds, and an image's size, told from its header."""

from __future__ import annotations

import struct
from dataclasses import replace
from struct import unpack_from

from tfrkit._framing.file_formats import MP3, Blob, by_signature


def identify(data: bytes) -> Blob | None:
    """The file format that `data` starts with. An image whose header is cut has no size."""
    if not (blob := by_signature(data)):
        return MP3 if _is_bare_mp3(data) else None
    try:
        width, height = _SIZES[blob.format](data)
    except (LookupError, struct.error):
        return blob
    return replace(blob, width=width, height=height)


_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_TIFF_WIDTH, _TIFF_HEIGHT = 256, 257
_TIFF_INTEGERS = {3: "H", 4: "I"}


def _png_size(data: bytes) -> tuple[int, int]:
    return unpack_from(">II", data, 16)


def _gif_size(data: bytes) -> tuple[int, int]:
    return unpack_from("<HH", data, 6)


def _bmp_size(data: bytes) -> tuple[int, int]:
    width, height = unpack_from("<HH" if data[14] == 12 else "<ii", data, 18)
    return width, abs(height)  # A negative height means that the top row comes first.


def _jpeg_size(data: bytes) -> tuple[int, int]:
    offset = 2
    while data[offset] == 0xFF:
        marker, length = unpack_from(">BH", data, offset + 1)
        if marker in _JPEG_FRAMES:
            height, width = unpack_from(">HH", data, offset + 5)
            return width, height
        offset += 1 if marker == 0xFF else 2 + length
    raise LookupError("no frame header")


def _webp_size(data: bytes) -> tuple[int, int]:
    if data[12:16] == b"VP8L":
        (bits,) = unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    if data[12:16] == b"VP8X":
        width, height = (int.from_bytes(side, "little") for side in unpack_from("3s3s", data, 24))
        return width + 1, height + 1
    width, height = unpack_from("<HH", data, 26)
    return width & 0x3FFF, height & 0x3FFF


def _tiff_size(data: bytes) -> tuple[int, int]:
    order = "<" if data.startswith(b"II") else ">"
    (directory,) = unpack_from(f"{order}I", data, 4)
    (entries,) = unpack_from(f"{order}H", data, directory)
    sides = {}
    for offset in range(directory + 2, directory + 2 + 12 * entries, 12):
        tag, form = unpack_from(f"{order}HH", data, offset)
        if tag in (_TIFF_WIDTH, _TIFF_HEIGHT):
            (sides[tag],) = unpack_from(order + _TIFF_INTEGERS[form], data, offset + 8)
    return sides[_TIFF_WIDTH], sides[_TIFF_HEIGHT]


# Each gives width and height, or raises LookupError or struct.error.
_SIZES = {
    "PNG": _png_size,
    "JPEG": _jpeg_size,
    "GIF": _gif_size,
    "BMP": _bmp_size,
    "WebP": _webp_size,
    "TIFF": _tiff_size,
}
_MPEG1_KBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
# By a frame's second byte, less its checksum bit: bit rates, sample rates, samples in a frame.
_LAYER_3 = {
    0xFA: (_MPEG1_KBITS, (44100, 48000, 32000), 1152),
    0xF2: (_MPEG2_KBITS, (22050, 24000, 16000), 576),
    0xE2: (_MPEG2_KBITS, (11025, 12000, 8000), 576),
}


def _is_bare_mp3(data: bytes) -> bool:
    """Pixels can start like one frame, so this asks for three, each where the last one ends."""
    offset = 0
    for _ in range(3):
        sync, version, rates = data[offset : offset + 3].ljust(3, b"\0")
        if sync != 0xFF or version & 0xFE not in _LAYER_3 or rates & 12 == 12:
            return False
        kbits, hertz, samples = _LAYER_3[version & 0xFE]
        if not kbits[rates >> 4]:
            return False
        offset += samples * 125 * kbits[rates >> 4] // hertz[rates >> 2 & 3] + (rates >> 1 & 1)
    return True
