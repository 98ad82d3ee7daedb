"""Holds records to the features.json of their TFDS folder."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tfrkit._content.blobs import identify
from tfrkit._content.boxes import declared_edges
from tfrkit._errors import DataError
from tfrkit._records.base import Row
from tfrkit._tfds_info.leaf import Leaf
from tfrkit._tools.verify.stated import box_misfits
from tfrkit.tfds._declared import Declared
from tfrkit.tfds._encoded import Home
from tfrkit.tfds._restoring import Restorer
from tfrkit.tfds._values import fits, mismatch, shape_text


class DeclaredCheck:
    """Images are judged by their headers. Only a `deep` one inflates tensors and checks boxes."""

    def __init__(self, declared: Declared, *, deep: bool) -> None:
        self.declared, self._deep = declared, deep
        self._restorer = Restorer(declared, None, decode=False)

    def misfits(self, row: Row) -> Iterator[str]:
        """After a feature that cannot be shaped, the rest of the record is not looked at."""
        try:
            features: dict[Any, Any] = self._restorer.episode(row, Home("", 0, None), 0).features
            sizes: set[tuple[int, int]] = set()
            for leaf in sorted(self._restorer.leaves, key=lambda leaf: leaf.role == "box"):
                for cause in self._of_leaf(leaf, features[leaf.path], sizes):
                    yield f"feature {leaf.key!r} {cause}"
                    break
        except DataError as error:
            yield error.cause

    def _of_leaf(self, leaf: Leaf, values: Any, sizes: set[tuple[int, int]]) -> Iterator[str]:
        """Adds the width and height of each image to `sizes`."""
        if leaf.encoding == "image":
            for blob in map(identify, values.decoded({}).flat.flat):
                if blob is None or blob.kind != "image":
                    yield "is declared as an image, but holds a value that is not one"
                elif blob.width is not None and blob.height is not None:
                    sizes.add((blob.width, blob.height))
                    if not fits(found := (blob.height, blob.width), leaf.shape[-3:-1]):
                        yield str(mismatch(f"holds an image of {shape_text(found)}", leaf.shape))
        elif leaf.encoding == "bytes" or (leaf.encoding == "zlib" and self._deep):
            values.decoded({})
        elif leaf.class_count and leaf.encoding == "none":
            # TFDS writes -1 where there is no label.
            for label in values.flat[(values.flat < -1) | (values.flat >= leaf.class_count)]:
                yield f"holds the label {label}, but there are {leaf.class_count:,} classes"
        elif leaf.role == "box" and leaf.encoding == "none" and self._deep:
            order = leaf.box_format or "REL_YXYX"
            size = next(iter(sizes)) if len(sizes) == 1 else None
            edges = declared_edges(values.flat, order)
            yield from box_misfits(edges, (1, 1) if order.startswith("REL_") else size)
