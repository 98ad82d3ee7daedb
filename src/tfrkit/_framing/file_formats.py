"""The signatures of images, sounds and other files, for whole files and for bytes values."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal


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


# The first match wins. Each pattern is one that neither text nor a record starts with by chance.
MP3 = Blob("audio", "MP3", ".mp3", "audio/mpeg")
_BOX = rb"\0\0..ftyp"
_SIGNATURES = (
    (rb"\x89PNG\r\n\x1a\n", Blob("image", "PNG", ".png", "image/png")),
    (rb"\xff\xd8\xff[\xc0-\xfe]", Blob("image", "JPEG", ".jpg", "image/jpeg")),
    (rb"GIF8[79]a.{0,1024}?\0", Blob("image", "GIF", ".gif", "image/gif")),
    (rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", Blob("image", "BMP", ".bmp", "image/bmp")),
    (rb"RIFF....WEBPVP8", Blob("image", "WebP", ".webp", "image/webp")),
    (rb"II\*\0(?!\0{4})|MM\0\*", Blob("image", "TIFF", ".tiff", "image/tiff")),
    (rb"\0\0\0\x0cjP  \r\n\x87\n", Blob("image", "JPEG 2000", ".jp2", "image/jp2")),
    (_BOX + rb"avi[fs]", Blob("image", "AVIF", ".avif", "image/avif")),
    (_BOX + rb"(?:hei[cx]|mif1)", Blob("image", "HEIF", ".heic", "image/heif")),
    (rb"RIFF....WAVE", Blob("audio", "WAV", ".wav", "audio/wav")),
    (rb"FORM\0...AIF[FC]", Blob("audio", "AIFF", ".aiff", "audio/aiff")),
    (rb"fLaC[\0\x80]", Blob("audio", "FLAC", ".flac", "audio/flac")),
    (rb"ID3[\x02-\x04]\0", MP3),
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
_ANY_SIGNATURE = b"(?s)" + b"|".join(b"(%s)" % pattern for pattern, _ in _SIGNATURES)


def by_signature(data: bytes) -> Blob | None:
    found = re.match(_ANY_SIGNATURE, data)
    return _SIGNATURES[found.lastindex - 1][1] if found and found.lastindex else None
