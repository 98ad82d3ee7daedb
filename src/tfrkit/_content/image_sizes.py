"""An image's width and height, from its header. A bad one raises LookupError or struct.error."""

from __future__ import annotations

from struct import unpack_from

_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_TIFF_WIDTH, _TIFF_HEIGHT = 256, 257
_TIFF_INTEGERS = {3: "H", 4: "I"}


def png(data: bytes) -> tuple[int, int]:
    return unpack_from(">II", data, 16)


def gif(data: bytes) -> tuple[int, int]:
    return unpack_from("<HH", data, 6)


def bmp(data: bytes) -> tuple[int, int]:
    width, height = unpack_from("<HH" if data[14] == 12 else "<ii", data, 18)
    return width, abs(height)  # A negative height means that the top row comes first.


def jpeg(data: bytes) -> tuple[int, int]:
    offset = 2
    while data[offset] == 0xFF:
        marker, length = unpack_from(">BH", data, offset + 1)
        if marker in _JPEG_FRAMES:
            height, width = unpack_from(">HH", data, offset + 5)
            return width, height
        offset += 1 if marker == 0xFF else 2 + length
    raise LookupError("no frame header")


def webp(data: bytes) -> tuple[int, int]:
    if data[12:16] == b"VP8L":
        (bits,) = unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    if data[12:16] == b"VP8X":
        width, height = (int.from_bytes(side, "little") for side in unpack_from("3s3s", data, 24))
        return width + 1, height + 1
    width, height = unpack_from("<HH", data, 26)
    return width & 0x3FFF, height & 0x3FFF


def tiff(data: bytes) -> tuple[int, int]:
    order = "<" if data.startswith(b"II") else ">"
    (directory,) = unpack_from(f"{order}I", data, 4)
    (entries,) = unpack_from(f"{order}H", data, directory)
    sides = {}
    for offset in range(directory + 2, directory + 2 + 12 * entries, 12):
        tag, form = unpack_from(f"{order}HH", data, offset)
        if tag in (_TIFF_WIDTH, _TIFF_HEIGHT):
            (sides[tag],) = unpack_from(order + _TIFF_INTEGERS[form], data, offset + 8)
    return sides[_TIFF_WIDTH], sides[_TIFF_HEIGHT]
