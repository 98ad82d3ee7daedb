"""What Pillow does not do for a PNG: pass over its text, keep 16 bits, and write it quickly."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
# Width, height, bits to a sample, colour type, and whether it is interlaced.
_HEADER = struct.Struct(">IIBBxx?")
_BITS = slice(24, 25)
_COLOUR_TYPES = (0, 4, 2, 6)  # For 1 to 4 channels.
_NOTES = (b"tEXt", b"zTXt", b"iTXt", b"iCCP")
# For 1 to 4 channels of 16 bits: a mode of Pillow's, and the raw modes that give every byte.
_DEEP_MODES = (
    ("LA", ["LA"]),
    ("RGBA", ["RGBA"]),
    ("RGB", ["RGB;16B", "RGB;16L"]),
    ("RGBA", ["RGBA;16B", "RGBA;16L"]),
)
_FILTER_UP = 2


def without_notes(data: bytes) -> bytes:
    """Pillow refuses a PNG with much text or a large colour profile. Neither changes a pixel."""
    if not data.startswith(_SIGNATURE):
        return data
    return b"".join([_SIGNATURE, *(chunk for name, chunk in _chunks(data) if name not in _NOTES)])


def is_deep(data: bytes) -> bool:
    return data.startswith(_SIGNATURE) and data[_BITS] == b"\x10"


def deep_pixels(pillow: ModuleType, data: bytes) -> NDArray[np.uint16]:
    """Pillow has no mode for 16 bits of colour, so the high and low bytes are read apart."""
    width, height, _, colour_type, interlaced = _HEADER.unpack_from(data, 16)
    mode, raw_modes = _DEEP_MODES[_COLOUR_TYPES.index(colour_type)]
    rows = b"".join(chunk[8:-4] for name, chunk in _chunks(data) if name == b"IDAT")
    parts = [
        np.asarray(pillow.frombytes(mode, (width, height), rows, "zip", raw_mode, interlaced))
        for raw_mode in raw_modes
    ]
    return np.stack(parts, axis=-1).reshape(height, width, -1).view(">u2").astype(np.uint16)


def encode_png(pixels: NDArray[Any]) -> bytes:
    height, width, channels = pixels.shape
    header = _HEADER.pack(width, height, 8 * pixels.itemsize, _COLOUR_TYPES[channels - 1], False)
    big_endian = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">"))
    rows = big_endian.reshape(height, -1).view(np.uint8)
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _FILTER_UP, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    parts = [_SIGNATURE]
    for name, body in (b"IHDR", header), (b"IDAT", isal_zlib.compress(filtered)), (b"IEND", b""):
        checksum = isal_zlib.crc32(body, isal_zlib.crc32(name))
        parts += [struct.pack(">I", len(body)), name, body, struct.pack(">I", checksum)]
    return b"".join(parts)


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk's name, and all its bytes: its length, name, body and checksum."""
    view, offset, name = memoryview(data), len(_SIGNATURE), b""
    while offset + 8 <= len(data) and name != b"IEND":
        length, name = struct.unpack_from(">I4s", data, offset)
        yield name, view[offset : offset + 12 + length]
        offset += 12 + length
