"""LeRobot's depth videos, in which each pixel is one of 4,096 levels between two distances."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

_TOP_LEVEL = 4095
# In metres. Levels are evenly spaced in the logarithm of the distance plus the shift.
_DEFAULTS = {"video.depth_min": 0.01, "video.depth_max": 10.0, "video.shift": 3.5}


def depth_of(levels: NDArray[Any], info: Mapping[str, Any], dtype: str) -> NDArray[Any]:
    """The pixels of its PNG: millimetres as uint16, or the four bytes of metres as float32."""
    near, far, shift = (
        float(usual if info.get(name) is None else info[name]) for name, usual in _DEFAULTS.items()
    )
    share = np.atleast_3d(levels) / _TOP_LEVEL
    if not 0 < near + shift < far + shift < np.inf:
        raise ValueError(f"cannot hold depths from {near} to {far}, shifted by {shift}")
    if info.get("video.use_log") is False:
        metres = near + share * (far - near)
    else:
        metres = (near + shift) * ((far + shift) / (near + shift)) ** share - shift
    if dtype == "float32":
        return np.asarray(metres, "<f4").view(np.uint8)
    millimetres: NDArray[Any] = np.rint(metres * 1000).clip(0, 0xFFFF).astype(np.uint16)
    return millimetres
