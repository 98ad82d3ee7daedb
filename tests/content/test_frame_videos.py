import io
from fractions import Fraction

import numpy as np
import pytest

from tfrkit._content.frame_videos import playable_video
from tfrkit._content.images import BadImage, encode_image

from support import needs
from support.robot_episodes import distance, frames

av = needs.module("av")


def files_of(pixels):
    return [encode_image(each, "png") for each in pixels]


@pytest.mark.parametrize(("height", "width", "channels"), [(64, 64, 3), (33, 71, 1), (1, 1, 1)])
def test_every_frame_is_there_in_order(height, width, channels):
    source = frames(0, 5, height, width)[..., :channels]
    with av.open(io.BytesIO(playable_video(files_of(source), Fraction(4)))) as video:
        found = {each.time: each.to_ndarray(format="rgb24") for each in video.decode()}
    assert list(found) == [0, 0.25, 0.5, 0.75, 1]
    assert distance([each[:height, :width] for each in found.values()], source).max() < 5


@pytest.mark.parametrize(
    "second", [np.zeros((8, 8, 4), "u1"), np.zeros((8, 8, 1), "u2"), np.zeros((8, 6, 3), "u1")]
)
def test_what_video_cannot_hold_is_refused(second):
    with pytest.raises(BadImage, match="video cannot hold"):
        playable_video(files_of([np.zeros((8, 8, 3), "u1"), second]), Fraction(4))
