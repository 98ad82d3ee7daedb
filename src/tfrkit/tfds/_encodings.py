"""Elements that are stored as one bytes value: raw tensors, zlib tensors and images."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import numpy as np
from isal import isal_zlib
from isal.igzip_lib import IsalError
from numpy.typing import NDArray

from tfrkit._content.blobs import identify
from tfrkit._content.images import BadImage, ImageDecoder, WrongImageShape
from tfrkit._errors import counted
from tfrkit._native import MAX_RECORD_BYTES
from tfrkit._tfds_info.leaf import Leaf, Shape
from tfrkit.tfds._values import (
    MisfitError,
    Values,
    fits,
    mismatch,
    numpy_dtype,
    objects,
    reshaped,
    shape_text,
)


def decoded(leaf: Leaf, values: Values) -> Values:
    """An array of objects that holds an array in place of each element."""
    elements = values.flat.flat
    if leaf.encoding == "image":
        arrays = _images(leaf, elements)
    else:
        arrays = (_tensor(leaf, element) for element in elements)
    return Values(objects(arrays, values.flat.shape), values.splits)


def stacked(leaf: Leaf, values: Values) -> Values:
    """Copies what `decoded` gave into one array, unless its elements differ in shape."""
    arrays, outer = list(values.flat.flat), values.flat.shape
    if not arrays:
        shape = (*outer, *(size or 0 for size in leaf.shape))
        return Values(reshaped(np.empty(0, numpy_dtype(leaf.dtype)), shape), values.splits)
    if len({array.shape for array in arrays}) > 1:
        return Values(objects((array.copy() for array in arrays), outer), values.splits)
    return Values(np.array(arrays).reshape(outer + arrays[0].shape), values.splits)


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
        return _tensor(leaf, element).shape
    blob = identify(element)
    if blob is None or blob.width is None:
        return leaf.shape
    return (*leaf.shape[:-3], blob.height, blob.width, leaf.shape[-1])


def _images(leaf: Leaf, files: Iterable[bytes]) -> Iterator[NDArray[Any]]:
    """Equal frames in a row, such as those of an absent camera, share one array."""
    shape: Any = leaf.shape
    decoder = ImageDecoder(channels=shape[-1], dtype=leaf.dtype, animated=len(shape) == 4)
    try:
        for data, repeats in groupby(files):
            if None not in shape:
                decoder.decode_into(data, pixels := np.empty(shape, leaf.dtype))
            elif not fits((pixels := decoder.decode(data)).shape, shape):
                raise WrongImageShape(pixels.shape, shape)
            yield from (pixels for _ in repeats)
    except WrongImageShape as error:
        raise mismatch(f"holds an image of {shape_text(error.found)}", shape) from None
    except BadImage as error:
        raise MisfitError(str(error)) from error


def _tensor(leaf: Leaf, element: Any) -> NDArray[Any]:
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
