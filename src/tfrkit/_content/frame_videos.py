"""A sequence of image files as an MP4 that any player shows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._content import png
from tfrkit._content.images import BadImage, ImageDecoder
from tfrkit._content.video import VideoCodec, encode_video

_H264 = VideoCodec("libx264", {"crf": "18", "preset": "veryfast"})
_LONGEST_SIDE = 8192


def playable_video(files: Sequence[bytes], rate: Fraction) -> bytes:
    """Of one file or more. An odd side gains a copy of its last row or column.

    Raises `BadImage` unless all are of one size, with 8 bits and no alpha.
    """
    return encode_video(_frames(files), rate, _H264)


def _frames(files: Sequence[bytes]) -> Iterator[NDArray[Any]]:
    decoder, size = ImageDecoder(channels=None), None
    for data in files:
        pixels = decoder.decode(data)
        height, width, channels = pixels.shape
        if png.is_deep(data) or channels not in (1, 3):
            raise BadImage("has 16 bits or alpha, which video cannot hold")
        if max(height, width) > _LONGEST_SIDE:
            raise BadImage("is too large for video")
        if (size := size or (height, width)) != (height, width):
            raise BadImage("has frames of several sizes, which video cannot hold")
        yield np.pad(pixels, [(0, height % 2), (0, width % 2), (0, 3 - channels)], "edge")
