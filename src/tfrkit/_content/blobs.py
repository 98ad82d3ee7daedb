"""The file format that a bytes value holds, told from its first bytes."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from tfrkit._content import image_sizes


@dataclass(frozen=True)
class Blob:
    kind: Literal["image", "audio", "video", "other"]
    format: str
    suffix: str
    media_type: str
    width: int | None = None
    height: int | None = None

    def __str__(self) -> str:
        return self.format if self.width is None else f"{self.format} {self.width}x{self.height}"


# The first match wins. Each pattern is one that text does not start with by chance.
_BOX = rb"\0\0..ftyp"
_SIGNATURES = (
    (rb"\x89PNG\r\n\x1a\n", Blob("image", "PNG", ".png", "image/png")),
    (rb"\xff\xd8\xff[\xc0-\xfe]", Blob("image", "JPEG", ".jpg", "image/jpeg")),
    (rb"GIF8[79]a.{0,1024}?\0", Blob("image", "GIF", ".gif", "image/gif")),
    (rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", Blob("image", "BMP", ".bmp", "image/bmp")),
    (rb"RIFF....WEBPVP8", Blob("image", "WebP", ".webp", "image/webp")),
    (rb"II\*\0|MM\0\*", Blob("image", "TIFF", ".tiff", "image/tiff")),
    (rb"\0\0\0\x0cjP  \r\n\x87\n", Blob("image", "JPEG 2000", ".jp2", "image/jp2")),
    (_BOX + rb"avi[fs]", Blob("image", "AVIF", ".avif", "image/avif")),
    (_BOX + rb"(?:hei[cx]|mif1)", Blob("image", "HEIF", ".heic", "image/heif")),
    (rb"RIFF....WAVE", Blob("audio", "WAV", ".wav", "audio/wav")),
    (rb"FORM\0...AIF[FC]", Blob("audio", "AIFF", ".aiff", "audio/aiff")),
    (rb"fLaC[\0\x80]", Blob("audio", "FLAC", ".flac", "audio/flac")),
    (rb"ID3[\x02-\x04]\0", Blob("audio", "MP3", ".mp3", "audio/mpeg")),
    (rb"OggS\0.{23}\x80theora", Blob("video", "Ogg Theora", ".ogv", "video/ogg")),
    (rb"OggS\0", Blob("audio", "Ogg", ".ogg", "audio/ogg")),
    (rb"MThd\0\0\0\x06", Blob("audio", "MIDI", ".mid", "audio/midi")),
    (_BOX + rb"M4A ", Blob("audio", "M4A", ".m4a", "audio/mp4")),
    (_BOX + rb"qt  ", Blob("video", "QuickTime", ".mov", "video/quicktime")),
    (_BOX, Blob("video", "MP4", ".mp4", "video/mp4")),
    (rb"RIFF....AVI ", Blob("video", "AVI", ".avi", "video/x-msvideo")),
    (rb"\x1aE\xdf\xa3.{0,40}webm", Blob("video", "WebM", ".webm", "video/webm")),
    (rb"\x1aE\xdf\xa3", Blob("video", "Matroska", ".mkv", "video/x-matroska")),
    (rb"%PDF-\d\.\d", Blob("other", "PDF", ".pdf", "application/pdf")),
    (rb"\x93NUMPY", Blob("other", "NumPy array", ".npy", "application/octet-stream")),
    (rb"PK\x03\x04", Blob("other", "zip", ".zip", "application/zip")),
    (rb"\x1f\x8b\x08[\0-\x1f]", Blob("other", "gzip", ".gz", "application/gzip")),
)
_ANY_SIGNATURE = re.compile(b"|".join(b"(%s)" % pattern for pattern, _ in _SIGNATURES), re.DOTALL)
_MP3 = next(blob for _, blob in _SIGNATURES if blob.format == "MP3")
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
    found = _ANY_SIGNATURE.match(data)
    if not found or not found.lastindex:
        return _MP3 if _is_bare_mp3(data) else None
    blob = _SIGNATURES[found.lastindex - 1][1]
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
