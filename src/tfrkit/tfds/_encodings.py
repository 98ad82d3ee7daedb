"""Tensors that are stored as one bytes value, raw or through zlib."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from isal import isal_zlib
from isal.igzip_lib import IsalError
from numpy.typing import NDArray

from tfrkit._errors import counted
from tfrkit._native import MAX_RECORD_BYTES
from tfrkit._tfds_info.leaf import Leaf, Shape
from tfrkit.tfds._values import (
    MisfitError,
    fits,
    mismatch,
    numpy_dtype,
    reshaped,
    shape_text,
)


def decoded_tensor(leaf: Leaf, element: Any) -> NDArray[Any]:
    shape, data = leaf.shape, element
    if leaf.stores_shape:
        stored, data = element
        if min(stored) < 0 or not fits(stored, shape):
            raise mismatch(f"has the shape {shape_text(stored)}", shape)
        shape = tuple(stored)
    dtype = numpy_dtype(leaf.dtype)
    if leaf.encoding == "zlib":
        data = _inflated(data, shape, dtype.itemsize)
    if len(data) % dtype.itemsize:
        raise MisfitError(f"holds {counted(len(data), 'byte')}, which are not whole {leaf.dtype}s")
    return reshaped(np.frombuffer(data, dtype), shape)


def _inflated(data: bytes, shape: Shape, itemsize: int) -> bytes:
    """The buffer grows as the stream fills it, and no further than the shape allows."""
    size = math.prod(MAX_RECORD_BYTES if size is None else size for size in shape) * itemsize
    most, inflater = min(size, MAX_RECORD_BYTES), isal_zlib.decompressobj()
    try:
        inflated = inflater.decompress(data, most + 1)
    except IsalError as error:  # type: ignore[misc]  # Its stub calls it an instance.
        raise MisfitError(f"is not valid zlib data ({error})") from error
    if len(inflated) > most:
        limit = "the limit of 2 GiB" if size > most else f"the shape {shape_text(shape)} holds"
        raise MisfitError(f"inflates to more than {limit}")
    if not inflater.eof:
        raise MisfitError("holds zlib data that is cut short")
    return inflated
