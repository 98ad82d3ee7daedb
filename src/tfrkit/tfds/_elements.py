"""A feature's elements as the values that are stored for them, or a `MisfitError`."""

from __future__ import annotations

import io
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from tfrkit._content import png
from tfrkit._content.blobs import identify
from tfrkit._content.images import encode_image
from tfrkit._errors import import_extra
from tfrkit._tfds_info.leaf import Leaf, Shape
from tfrkit._threads import ordered_map
from tfrkit.tfds._values import MisfitError, fits, numpy_dtype, objects, shape_text
from tfrkit.tfds._walking import STRINGS, is_block, is_list, kind_of, one_array

# Is told what some value is narrowed to, such as a dtype.
OnLoss = Callable[[str], None]
_READ_BY_TFDS = ("JPEG", "PNG", "GIF", "BMP", "WebP")


def is_number(dtype: np.dtype[Any]) -> bool:
    if dtype.kind in "fc":
        return dtype.name in ("float16", "float32", "float64", "complex64", "complex128")
    return dtype.kind in "biu" or dtype.name == "bfloat16"


def image_size(data: bytes) -> tuple[int, int] | None:
    """The height and width that its header states, if it is an image that TFDS decodes."""
    blob = identify(data)
    if blob and blob.format in _READ_BY_TFDS and blob.height and blob.width:
        return blob.height, blob.width
    return None


def strings(elements: Any, shape: Shape) -> NDArray[np.object_]:
    values = [value for block in _blocks(elements, shape, object) for value in block.flat]
    for value in values:
        if not isinstance(value, STRINGS):
            raise MisfitError(f"holds {type(value).__name__} values, but is declared as strings")
    return objects(values, (len(values),))


def numbers(leaf: Leaf, elements: Any, on_loss: OnLoss) -> NDArray[Any]:
    """For the encoding `none`: integers, or floats that fit float32."""
    blocks = [_cast(block, leaf.dtype, on_loss).ravel() for block in _typed(leaf, elements)]
    flat = np.concatenate(blocks) if blocks else np.empty(0, numpy_dtype(leaf.dtype))
    if "float" in leaf.dtype:
        return _cast(flat, "float32", on_loss)
    return flat.view(np.int64) if leaf.dtype == "uint64" else flat


def raw_tensors(leaf: Leaf, elements: Any, on_loss: OnLoss) -> list[NDArray[Any]]:
    """For `bytes` and `zlib`: the shapes, if those are stored, and the bytes of each element."""
    blocks = [_cast(block, leaf.dtype, on_loss) for block in _typed(leaf, elements)]
    arrays = [array for block in blocks for array in block]
    if leaf.encoding == "zlib":
        data = _on_threads(lambda array: isal_zlib.compress(array.tobytes()), arrays)
    else:
        data = objects((array.tobytes() for array in arrays), (len(arrays),))
    if leaf.stores_shape:
        return [np.array([array.shape for array in arrays], np.int64), data]
    return [data]


def labels(leaf: Leaf, elements: Any, by_name: Mapping[Any, int], on_loss: OnLoss) -> NDArray[Any]:
    given = [value for block in _blocks(elements, (), object) for value in block]
    for value in given:
        if isinstance(value, str | bytes) and value not in by_name:
            raise MisfitError(f"has no class named {value!r}")
    found = [by_name[value] if isinstance(value, str | bytes) else value for value in given]
    values = numbers(leaf, found, on_loss)
    # TFDS takes -1 for no label.
    outside = values[(values < -1) | (values >= (leaf.class_count or np.inf))]
    if outside.size:
        raise MisfitError(f"has no class {outside[0]}")
    return values


def image_files(leaf: Leaf, elements: Any, quality: int, on_loss: OnLoss) -> NDArray[np.object_]:
    def file_of(element: Any) -> bytes:
        if isinstance(element, bytes):
            return _checked_file(leaf, element, on_loss)
        pixels = _pixels(leaf, element, on_loss)
        return encode_image(pixels, "jpeg" if leaf.is_jpeg else "png", quality)

    if len(elements) and isinstance(elements[0], bytes):
        return objects(map(file_of, elements), (len(elements),))
    return _on_threads(file_of, elements)


def _checked_file(leaf: Leaf, data: bytes, on_loss: OnLoss) -> bytes:
    size = image_size(data)
    if size is None:
        raise MisfitError(f"is not an image in any of {', '.join(_READ_BY_TFDS)}")
    if not fits(size, leaf.shape[-3:-1]):
        raise _wrong_shape(size, leaf.shape)
    if leaf.dtype == "uint8" and png.is_deep(data):
        on_loss("the declared uint8 when read, though 16 bits are stored")
    elif leaf.shape[-1] == 1 and leaf.dtype != "float32" and _has_colour(data):
        on_loss("the one declared channel when read, though colour is stored")
    return data


def _has_colour(data: bytes) -> bool:
    """By the header alone."""
    pillow = import_extra("PIL.Image", "images")
    with suppress(OSError, ValueError, pillow.DecompressionBombError):
        return len(pillow.open(io.BytesIO(png.without_notes(data))).getbands()) > 2
    return False


def _pixels(leaf: Leaf, element: Any, on_loss: OnLoss) -> NDArray[Any]:
    if not is_block(element) and not is_list(element):
        raise MisfitError(f"should be pixels in an array, or bytes, not {type(element).__name__}")
    if len(leaf.shape) == 4:
        raise MisfitError("is an animation, which is written only from its encoded file")
    pixels = one_array(element)
    pixels = pixels[..., None] if pixels.ndim == 2 and leaf.shape[-1] in (1, None) else pixels
    if not fits(pixels.shape, leaf.shape):
        raise _wrong_shape(pixels.shape, leaf.shape)
    # Floats from 0 to 1 that happen to be whole would pass for a black image.
    if pixels.dtype.kind == "f" and leaf.dtype != "float32":
        raise MisfitError(f"holds {pixels.dtype} pixels, but is declared as {leaf.dtype}")
    pixels = _cast(pixels, leaf.dtype, on_loss)
    return np.ascontiguousarray(pixels).view(np.uint8) if leaf.dtype == "float32" else pixels


def _on_threads(encode: Callable[[Any], bytes], elements: Sequence[Any]) -> NDArray[np.object_]:
    files = list(ordered_map(encode, elements) if len(elements) > 1 else map(encode, elements))
    return objects(files, (len(files),))


def _typed(leaf: Leaf, elements: Any) -> list[NDArray[Any]]:
    blocks = _blocks(elements, leaf.shape)
    # Among other numbers in a list, NumPy may round a large integer to a float.
    doubles = (block for block in blocks if block.dtype == np.float64)
    if not is_block(elements) and any((abs(block) >= 2.0**53).any() for block in doubles):
        return _blocks(elements, leaf.shape, object)
    return blocks


def _blocks(elements: Any, shape: Shape, dtype: Any = None) -> list[NDArray[Any]]:
    """Arrays with an element of that shape in each row: one array, where the elements agree."""
    if not len(elements):
        return []
    with suppress(ValueError):
        block = np.asarray(elements, dtype)
        if fits(block.shape[1:], shape):
            return [block]
    arrays = [one_array(element, dtype) for element in elements]
    for index, array in enumerate(arrays):
        if array.shape == (0,) and shape[:1] == (None,):  # An empty list has no more dimensions.
            arrays[index] = array.reshape([size or 0 for size in shape])
        elif not fits(array.shape, shape):
            raise _wrong_shape(array.shape, shape)
    return [array[None] for array in arrays]


def _cast(values: NDArray[Any], name: str, on_loss: OnLoss) -> NDArray[Any]:
    """Only rounding to a narrower float may change a value."""
    dtype = numpy_dtype(name)
    if values.dtype == dtype:
        return values
    if values.dtype == object:
        for value in values.flat:
            if not isinstance(value, int | float | np.number | np.bool_):
                held = "text" if isinstance(value, STRINGS) else kind_of(value)
                raise MisfitError(f"holds {held}, but is declared as {name}")
    elif not is_number(values.dtype) or (values.dtype.kind == "c" and dtype.kind != "c"):
        held = "text" if values.dtype.kind in "SUT" else f"{values.dtype} values"
        raise MisfitError(f"holds {held}, but is declared as {name}")
    with np.errstate(all="ignore"):
        try:
            cast = values.astype(dtype)
        except (OverflowError, ValueError) as error:
            raise MisfitError(f"holds a value that {name} cannot hold ({error})") from None
        if dtype.kind in "biu":
            changed = refused = cast != values
        else:
            back = (cast if values.dtype.kind == "c" else cast.real).astype(values.dtype)
            changed = (back != values) & ~np.isnan(cast)
            refused = changed & np.isinf(cast)
    if refused.any():
        raise MisfitError(f"holds {values[refused][0]}, which {name} cannot hold")
    if changed.any():
        on_loss(name)
    return cast


def _wrong_shape(found: Sequence[int], declared: Shape) -> MisfitError:
    return MisfitError(
        f"has the shape {shape_text(found)}, but is declared as {shape_text(declared)}"
    )
