"""The handle that `filter` and `map` get in place of images."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit.tfds._encoded import Encoded
from tfrkit.tfds._values import Values, objects, shape_text


class Frames:
    """Undecoded images. They can be indexed and sliced in time; `np.asarray` decodes them."""

    __slots__ = ("_encoded",)

    def __init__(self, encoded: Encoded) -> None:
        self._encoded = encoded

    def __repr__(self) -> str:
        return f"<undecoded {self._encoded.form.leaf.key} {shape_text(self.shape)}>"

    @property
    def shape(self) -> tuple[int | None, ...]:
        values, form = self._encoded.values, self._encoded.form
        outer = (len(values), *[None] * len(values.splits)) if values.splits else ()
        return (*outer, *values.flat.shape[bool(outer) :], *(form.shape or form.leaf.shape))

    def __len__(self) -> int:
        return len(self._encoded)

    def __iter__(self) -> Iterator[Frames]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: Any) -> Frames:
        encoded = self._encoded
        if not encoded.values.flat.ndim or isinstance(index, tuple):
            raise IndexError("undecoded images are indexed in time only: np.asarray decodes them")
        rows = np.arange(len(self))[index]
        return Frames(encoded.take(rows) if rows.ndim else encoded.row(int(rows)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self._encoded.decoded({}).plain(), dtype)

    def __tfrkit_encoded__(self) -> Any:
        return self._encoded.stored().plain()


def unwrapped(given: Frames | Sequence[Frames]) -> Encoded | Values:
    """A list of single frames stays undecoded if they are of one feature."""
    if isinstance(given, Frames):
        return given._encoded
    singles = [each._encoded for each in given]
    form, home = singles[0].form, singles[0].home
    if any(
        each.form is not form or each.home is not home or each.values.flat.ndim for each in singles
    ):
        return Values(np.stack(list(map(np.asarray, given))))
    elements = (each.values.flat[()] for each in singles)
    return Encoded(form, Values(objects(elements, (len(singles),))), home)
