"""Images and tensors that are still as they were stored, and may not have been read yet."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._content.images import BadImage, ImageDecoder, WrongImageShape
from tfrkit._dataset.damage import SKIPPING_IMAGES, BadImageError
from tfrkit._errors import DataError
from tfrkit.tfds._encodings import decoded_tensor
from tfrkit.tfds._values import (
    MisfitError,
    Values,
    fits,
    mismatch,
    numpy_dtype,
    objects,
    shape_text,
)

if TYPE_CHECKING:
    from tfrkit._tfds_info.leaf import Leaf

# What one job has decoded, so that a frame which several items hold is decoded once.
Decoded = dict[tuple[int, int, int], NDArray[Any]]


@dataclass(frozen=True, slots=True)
class Home:
    """The record that values are from. `read` gives a stored key's values by their numbers."""

    path: str
    record: int
    offset: int | None
    read: Callable[[str, Iterable[int]], dict[int, bytes]] | None = None

    def error(self, key: str, cause: object) -> DataError:
        is_image = isinstance(cause, BadImage)
        kind, advice = (BadImageError, SKIPPING_IMAGES) if is_image else (DataError, "")
        return kind(f"feature {key!r} {cause}", self.path, self.record, self.offset, advice)


@dataclass(frozen=True)
class Form:
    """What the elements of one feature become. Images with no `decoder` stay bytes."""

    leaf: Leaf
    key: str
    decoder: ImageDecoder | None
    # Of one element, if it is known before decoding.
    shape: tuple[int, ...] | None

    @classmethod
    def of(cls, leaf: Leaf, key: str, *, decode: bool, size: tuple[int, int] | None = None) -> Form:
        shape: Any = leaf.shape
        if leaf.encoding != "image" or not decode:
            return cls(leaf, key, None, None)
        decoder = ImageDecoder(
            channels=shape[-1], dtype=leaf.dtype, size=size, animated=len(shape) == 4
        )
        shape = (*shape[:-3], *size, shape[-1]) if size else shape
        return cls(leaf, key, decoder, None if None in shape else shape)

    @property
    def stays_bytes(self) -> bool:
        return self.decoder is None and self.leaf.encoding == "image"


@dataclass(slots=True, eq=False)
class Encoded:
    """It can be cut in time as `Values` can."""

    form: Form
    # Each element is its bytes, or their number for `Home.read`.
    values: Values
    home: Home

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: NDArray[np.int64]) -> Encoded:
        return Encoded(self.form, self.values.take(rows), self.home)

    def row(self, index: int) -> Encoded:
        return Encoded(self.form, self.values.row(index), self.home)

    def decoded(self, known: Decoded) -> Values:
        """One array, unless the elements differ in shape."""
        form, flat = self.form, self.values.flat
        if form.stays_bytes:
            return self.stored()
        if (out := self.room()) is not None:
            self.decode_into(out, known)
            return Values(out, self.values.splits)
        read = self._read()
        arrays = [self._element(element, read, known) for element in flat.flat]
        if len({array.shape for array in arrays}) > 1:
            return Values(
                objects((array.copy() for array in arrays), flat.shape), self.values.splits
            )
        inner = arrays[0].shape if arrays else tuple(size or 0 for size in form.leaf.shape)
        stacked = np.array(arrays, numpy_dtype(form.leaf.dtype)).reshape(flat.shape + inner)
        return Values(stacked, self.values.splits)

    def room(self, *outer: int) -> NDArray[Any] | None:
        """An array for `decode_into`, if the shape is known."""
        form = self.form
        if form.shape is None or (outer and self.values.splits):
            return None
        try:
            return np.empty((*outer, *self.values.flat.shape, *form.shape), form.leaf.dtype)
        except (MemoryError, ValueError):
            return None  # Decoding one image tells whether the declared shape is true.

    def fits(self, out: NDArray[Any]) -> bool:
        shape = (*self.values.flat.shape, *(self.form.shape or [-1]))
        return out.shape == shape and out.dtype == self.form.leaf.dtype and not self.values.splits

    def decode_into(self, out: NDArray[Any], known: Decoded) -> None:
        assert self.form.shape
        flat, read, last, filled = self.values.flat, self._read(), None, out
        for element, target in zip(
            flat.flat, out.reshape(flat.size, *self.form.shape), strict=True
        ):
            # An absent camera is one frame many times over.
            pixels = filled if element == last else self._element(element, read, known, target)
            if pixels is not target:
                target[...] = pixels
            last, filled = element, target

    def decode_ahead(self, known: Decoded) -> None:
        read = self._read()
        for element in () if self.form.stays_bytes else self.values.flat.flat:
            self._element(element, read, known)

    def stored(self) -> Values:
        flat, read = self.values.flat, self._read()
        if not read:
            return Values(flat.copy(), self.values.splits)
        elements = (_bytes(each, read) for each in flat.flat)
        return Values(objects(elements, flat.shape), self.values.splits)

    def _read(self) -> dict[int, bytes]:
        if self.home.read is None:
            return {}
        values = (each[1] if isinstance(each, tuple) else each for each in self.values.flat.flat)
        numbers = [each for each in values if isinstance(each, int)]
        return self.home.read(self.form.key, numbers) if numbers else {}

    def _element(
        self, element: Any, read: dict[int, bytes], known: Decoded, out: NDArray[Any] | None = None
    ) -> NDArray[Any]:
        form, name = self.form, (id(self.home), id(self.form), id(element))
        if name not in known:
            try:
                known[name] = self._decode(_bytes(element, read), out)
            except (BadImage, MisfitError) as error:
                raise self.home.error(form.leaf.key, error) from error
        return known[name]

    def _decode(self, data: Any, out: NDArray[Any] | None) -> NDArray[Any]:
        decoder, declared = self.form.decoder, self.form.leaf.shape
        if decoder is None:
            return decoded_tensor(self.form.leaf, data)
        try:
            if out is not None:
                decoder.decode_into(data, out)
                return out
            if not fits((pixels := decoder.decode(data)).shape, declared) and not decoder.size:
                raise WrongImageShape(pixels.shape, ())
        except WrongImageShape as error:
            raise mismatch(f"holds an image of {shape_text(error.found)}", declared) from None
        return pixels


def _bytes(element: Any, read: dict[int, bytes]) -> Any:
    if isinstance(element, tuple):  # A stored shape, and the value.
        return element[0], _bytes(element[1], read)
    return read[element] if isinstance(element, int) else element
