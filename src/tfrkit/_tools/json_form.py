"""A record's values as the `json` module takes them."""

from __future__ import annotations

import base64
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tfrkit._records.json_text import json_double


def for_json(value: Any) -> Any:
    """Plain values, with the `$base64` and `$float` tags of the exact JSON form."""
    if isinstance(value, Mapping):
        return {str(key): for_json(member) for key, member in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _array_for_json(np.asarray(value))
    if isinstance(value, list):
        return list(map(for_json, value))
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": json_double(value).strip('"')}
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return {"$base64": base64.b64encode(value).decode()}
    return value


def _array_for_json(array: np.ndarray[Any, Any]) -> Any:
    if array.dtype.kind in "biu":
        return array.tolist()
    if array.dtype.kind == "c":
        array = np.stack([array.real, array.imag], axis=-1)
    if array.dtype not in (object, np.float64):
        # By way of text, so that 0.1 is not written as 0.10000000149011612.
        array = array.astype(np.float32).astype(str).astype(np.float64)
    return for_json(array.tolist())
