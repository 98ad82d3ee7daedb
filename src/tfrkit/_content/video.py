"""Frames to MP4 and back, through PyAV."""

from __future__ import annotations

import io
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._errors import UsageError, import_extra

PIXEL_FORMAT = "yuv420p"
# SVT-AV1's limits.
_SLOWEST, _FASTEST = 1, 240


class BadVideo(Exception):
    """A video does not give the frames that were asked for. The text follows its name."""


@dataclass(frozen=True)
class VideoCodec:
    encoder: str
    options: Mapping[str, str]


def pyav() -> ModuleType:
    # SVT-AV1 prints twenty lines for each video, and has no other way to be told not to.
    os.environ.setdefault("SVT_LOG", "1")
    return import_extra("av", "video")


def frame_rate(fps: float) -> Fraction:
    if not _SLOWEST <= fps <= _FASTEST:
        raise UsageError(f"--fps must be from {_SLOWEST} to {_FASTEST}, not {fps}.")
    return Fraction(fps).limit_denominator(10_000)


def encode_video(frames: Iterable[NDArray[np.uint8]], rate: Fraction, codec: VideoCodec) -> bytes:
    """One or more RGB frames, all of one even height and width, as an MP4."""
    av, file, frames = pyav(), io.BytesIO(), iter(frames)
    first = next(frames)
    with av.open(file, "w", format="mp4") as output:
        stream = output.add_stream(codec.encoder, rate, options=dict(codec.options))
        stream.height, stream.width, stream.pix_fmt = *first.shape[:2], PIXEL_FORMAT
        try:
            for pixels in chain([first], frames):
                output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        finally:
            output.mux(stream.encode())  # SVT-AV1 complains unless it is drained.
    return file.getvalue()


def join_videos(videos: Iterable[bytes], rate: Fraction, out: io.BufferedIOBase) -> None:
    """Writes videos of one size and codec end to end, as they were encoded."""
    av, frames = pyav(), 0
    # FFmpeg opens the file again by name, to move its index to the front.
    with TemporaryDirectory(prefix="tfrkit-") as folder:
        path = os.path.join(folder, "joined.mp4")
        with av.open(path, "w", options={"movflags": "faststart"}) as output:
            for video in videos:
                with _opened(io.BytesIO(video)) as source:
                    stream = source.streams.video[0]
                    if not output.streams:
                        output.add_stream_from_template(stream, True).time_base = stream.time_base
                    offset = round(frames / rate / stream.time_base)
                    for packet in filter(lambda packet: packet.size, source.demux(stream)):
                        packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                        packet.stream = output.streams[0]
                        output.mux(packet)
                        frames += 1
        with open(path, "rb") as joined:
            shutil.copyfileobj(joined, out)


def frames_at(
    file: IO[bytes], times: Sequence[float], pixel_format: str = "rgb24"
) -> Iterator[NDArray[Any]]:
    """For each of the rising times, the frame of an MP4 that is less than half a frame from it."""
    with _opened(file) as source:
        stream = source.streams.video[0]
        tolerance = 0.499 / float(stream.guessed_rate or _FASTEST)
        source.seek(int(max(0, times[0] - tolerance) / stream.time_base), stream=stream)
        frames, frame = source.decode(stream), None
        for time in times:
            if frame is None or frame.time < time - tolerance:
                frame = next((each for each in frames if each.time >= time - tolerance), None)
            if frame is None or frame.time > time + tolerance:
                raise BadVideo(f"has no frame at {time:.3f} s")
            yield frame.to_ndarray(format=pixel_format)


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[Any]:
    av = pyav()
    try:
        # Left to guess, FFmpeg would follow a playlist to other files and hosts.
        with av.open(file, format="mp4", metadata_errors="ignore") as source:
            if not source.streams.video:
                raise BadVideo("holds no video")
            yield source
    except av.FFmpegError as error:
        raise BadVideo(f"does not decode as an MP4 ({error.strerror})") from error
    except OverflowError:
        raise BadVideo("has no frame at so late a time") from None
