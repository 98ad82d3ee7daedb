"""The file format that a bytes value holds, told from its first bytes."""

from __future__ import annotations

import struct
from collections.abc import Callable
from dataclasses import replace

from tfrkit._content import image_sizes
from tfrkit._framing.file_formats import MP3, Blob, by_signature

_SIZES: dict[str, Callable[[bytes], tuple[int, int]]] = {
    "PNG": image_sizes.png,
    "JPEG": image_sizes.jpeg,
    "GIF": image_sizes.gif,
    "BMP": image_sizes.bmp,
    "WebP": image_sizes.webp,
    "TIFF": image_sizes.tiff,
}


def identify(data: bytes) -> Blob | None:
    """The file format that `data` starts with. An image whose header is cut has no size."""
    if not (blob := by_signature(data)):
        return MP3 if _is_bare_mp3(data) else None
    try:
        width, height = _SIZES[blob.format](data)
    except (LookupError, struct.error):
        return blob
    return replace(blob, width=width, height=height)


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
