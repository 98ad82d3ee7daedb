"""Decodes an image, a sound, a video or a tensor, only to learn whether it is whole."""

from __future__ import annotations

import io
import re
import wave
from contextlib import suppress

from tfrkit._content.images import DECODED_FORMATS, BadImage, ImageDecoder
from tfrkit._errors import DataError, MissingExtraError, import_extra
from tfrkit._framing.file_formats import Blob

# Named, so that FFmpeg never takes a value for a playlist and opens what that lists.
_DEMUXERS = {
    "WAV": "wav",
    "AIFF": "aiff",
    "FLAC": "flac",
    "MP3": "mp3",
    "AVI": "avi",
    **dict.fromkeys(("Ogg", "Ogg Theora"), "ogg"),
    **dict.fromkeys(("M4A", "MP4", "QuickTime"), "mov"),
    **dict.fromkeys(("WebM", "Matroska"), "matroska"),
}
# How much shorter than its header says a whole sound may be, in seconds. Encoders pad.
_SLACK = {"WAV": 0.0, "AIFF": 0.0, "FLAC": 0.0, "MP3": 0.25, "M4A": 0.25}
# What a program that writes to a pipe puts for the size of a WAV file's samples, at least.
_UNKNOWN_SIZE = 0x7FFF0000
# A larger JPEG goes to the decoder that training uses, which has a limit.
_USUAL_PIXELS = 1 << 26
# A dtype, a shape of one dimension or more, and the start of the content.
_TENSOR = re.compile(rb'(?s)\x08[\x01-\x17]\x12.(?:\x12.\x08[\x80-\xff]*[\0-\x7f])+"')


class Broken(Exception):
    """The text follows the feature's name."""


def extra_for(blob: Blob) -> str | None:
    """The extra that decodes the format. None if nothing here does."""
    if blob.format.upper() in DECODED_FORMATS:
        return "images"
    return "video" if blob.format in _DEMUXERS else None


def decode(data: bytes, blob: Blob) -> int | None:
    """Gives a sound's sample rate. Raises `Broken`, or `MissingExtraError`."""
    if blob.kind != "image":
        return (blob.format == "WAV" and _pcm_rate(data)) or _by_ffmpeg(data, blob)
    is_usual = blob.format == "JPEG" and (blob.width or 0) * (blob.height or 0) < _USUAL_PIXELS
    if not (is_usual and _is_whole_jpeg(data)):
        try:
            ImageDecoder(channels=None, animated=blob.format == "GIF").decode(data)
        except BadImage as error:
            raise Broken(str(error)) from None
    return None


def _is_whole_jpeg(data: bytes) -> bool:
    """A shortcut: grey at an eighth of the size reads every bit, and makes few pixels of them."""
    with suppress(MissingExtraError, ValueError, KeyError):
        simplejpeg = import_extra("simplejpeg", "images")
        simplejpeg.decode_jpeg(data, "GRAY", min_height=1, min_width=1, min_factor=8)
        return True
    return False


def _pcm_rate(data: bytes) -> int | None:
    """None for the encodings that Python does not read."""
    with suppress(wave.Error, EOFError, RuntimeError), wave.open(io.BytesIO(data)) as sound:
        stated, width = sound.getnframes(), sound.getnchannels() * sound.getsampwidth()
        found = len(sound.readframes(min(stated, len(data)))) // width
        if found < stated and stated * width < _UNKNOWN_SIZE:
            raise Broken(f"holds WAV that is cut short: {found:,} of {stated:,} samples")
        return int(sound.getframerate())
    return None


def _by_ffmpeg(data: bytes, blob: Blob) -> int | None:
    av, seconds, rate = import_extra("av", "video"), 0.0, None
    cut = Broken(f"holds {blob.format} that is cut short")
    try:
        with av.open(io.BytesIO(data), format=_DEMUXERS[blob.format]) as file:
            streams = [*file.streams.audio, *(file.streams.video if blob.kind == "video" else ())]
            if not streams or not all(stream.codec_context for stream in streams):
                raise Broken(f"holds {blob.format} with no stream that can be decoded")
            for stream in streams:
                stream.codec_context.options = {"err_detect": "crccheck+explode"}
            for frame in file.decode(streams):
                if isinstance(frame, av.AudioFrame):
                    rate = frame.sample_rate
                    seconds += frame.samples / rate
            stated = float((streams[0].duration or 0) * streams[0].time_base)
    except (av.FFmpegError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise Broken(f"holds {blob.format} that does not decode ({cause})") from None
    # Without one of these headers, an MP3's length is a guess.
    is_stated = blob.format != "MP3" or re.search(b"Xing|Info|VBRI", data)
    if is_stated and seconds + _SLACK.get(blob.format, stated) + 1e-6 < stated:
        raise cut
    if _DEMUXERS[blob.format] == "ogg" and not _ends_ogg_stream(data[data.rfind(b"OggS\0") :]):
        raise cut
    return rate


def _ends_ogg_stream(page: bytes) -> bool:
    """Ogg states no length, but it marks its last page."""
    if len(page) < 27 or not page[5] & 4:
        return False
    return len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])


def refuse_broken_tensor(data: bytes) -> None:
    """For a value that is not a sound tensor, and may start as one."""
    if _TENSOR.match(data):
        from tfrkit._records.tensor_codec import parse_tensor

        try:
            parse_tensor(data)
        except DataError as error:
            raise Broken(f"holds a tensor that does not decode ({error.cause})") from None
