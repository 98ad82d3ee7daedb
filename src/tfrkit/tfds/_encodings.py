"""Elements that are stored as one bytes value: raw and zlib tensors, and the shapes of images."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from isal import isal_zlib
from isal.igzip_lib import IsalError
from numpy.typing import NDArray

from tfrkit._content.blobs import identify
from tfrkit._errors import counted
from tfrkit._native import MAX_RECORD_BYTES
from tfrkit._tfds_info.leaf import Leaf, Shape
from tfrkit.tfds._values import (
    MisfitError,
    Values,
    fits,
    mismatch,
    numpy_dtype,
    reshaped,
    shape_text,
)


def decoded_shape(leaf: Leaf, values: Values) -> Shape:
    """The shape that decoding would give, with `None` where it varies. It decodes no image."""
    outer: Shape = values.flat.shape
    if values.splits:
        outer = (len(values), *(_common(np.diff(splits)) for splits in values.splits), *outer[1:])
    if leaf.encoding in ("none", "file"):
        return outer
    if None not in leaf.shape or not values.flat.size:
        return outer + leaf.shape
    shapes = [_element_shape(leaf, element) for element in values.flat.flat]
    return outer + tuple(map(_common, zip(*shapes, strict=True)))


def _common(sizes: Iterable[Any]) -> int | None:
    first, *others = set(sizes) or {0}
    return None if others or first is None else int(first)


def _element_shape(leaf: Leaf, element: Any) -> Shape:
    if leaf.encoding != "image":
        return decoded_tensor(leaf, element).shape
    blob = identify(element)
    if blob is None or blob.width is None:
        return leaf.shape
    return (*leaf.shape[:-3], blob.height, blob.width, leaf.shape[-1])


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
