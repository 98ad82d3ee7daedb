"""What `tfr schema` and `tfr show` say of a folder's declared features."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from tfrkit._content.blobs import identify
from tfrkit._errors import counted
from tfrkit._tfds_info.leaf import Leaf, Shape
from tfrkit.tfds._declared import Declared
from tfrkit.tfds._encodings import decoded_tensor
from tfrkit.tfds._example_spec import stored_tensors
from tfrkit.tfds._values import MisfitError, Values, shape_text, unpack


def tree_lines(found: Declared) -> list[str]:
    """For `tfr schema`. Names are as stored, so they may hold control characters."""
    info, rows = found.folder.info, list(_tree_rows(found))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    tree = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    sizes = _split_sizes(found)
    width = max(map(len, sizes), default=0)
    splits = [
        f"  {name:{width}}  "
        + ", ".join(counted(size[f"{noun}s"] or 0, noun) for noun in _counted_in(size))
        for name, size in sizes.items()
    ]
    heading = "Declared features:" if found.leaves else "No features are declared."
    return [
        f"TFDS dataset {info.name} {info.version}".rstrip(),
        heading,
        *tree,
        "Splits:",
        *splits,
    ]


def to_json(found: Declared) -> dict[str, Any]:
    features = {
        leaf.key: {"class": leaf.class_name, "dtype": None, "shape": None}
        | ({} if leaf.role == "unknown" else {"dtype": leaf.dtype, "shape": [*leaf.full_shape]})
        for leaf in found.leaves
    }
    info, splits = found.folder.info, _split_sizes(found)
    return {"name": info.name, "version": info.version, "features": features, "splits": splits}


def true_shapes(found: Declared, row: Mapping[str, Any]) -> dict[str, tuple[Shape, str]]:
    """By stored key, the shape and dtype of the tensor whose values that key holds.

    `None` is a size that varies within the record. A feature that does not fit is left out.
    """
    shapes = {}
    for leaf in dict.fromkeys(found.stored[key] for key in row if key in found.stored):
        try:
            shape = _decoded_shape(leaf, unpack(leaf, row))
        except MisfitError:
            continue
        *_, values_key = stored_tensors(leaf)
        shapes[values_key] = shape, leaf.dtype
    return shapes


def _split_sizes(found: Declared) -> dict[str, dict[str, int | None]]:
    return {
        name: {
            "records": None if split.shard_lengths is None else sum(split.shard_lengths),
            "shards": len(split.shard_names),
        }
        for name, split in found.folder.info.splits.items()
    }


def _tree_rows(found: Declared) -> Iterator[tuple[str, str, str, str]]:
    shown = set()
    for leaf in found.leaves:
        for group in leaf.groups:
            if group not in shown:
                shown.add(group)
                classes = (level.class_name for level in leaf.levels if level.path == group)
                yield _indented(group), "", "", " of ".join(classes)
        if leaf.role == "unknown":
            yield _indented(leaf.path), "", "", f"{leaf.class_name} (read as stored)"
        else:
            yield _indented(leaf.path), leaf.dtype, shape_text(leaf.full_shape), _notes(leaf)


def _counted_in(size: Mapping[str, int | None]) -> tuple[str, ...]:
    return ("shard",) if size["records"] is None else ("record", "shard")


def _indented(path: tuple[str, ...]) -> str:
    return "  " * len(path) + "".join(path[-1:])


def _notes(leaf: Leaf) -> str:
    notes = [
        leaf.class_name,
        leaf.encoding in ("bytes", "zlib") and f"stored as {leaf.encoding}",
        leaf.class_count and f"{leaf.class_count:,} classes",
        leaf.sample_rate and f"{leaf.sample_rate:,} Hz",
        leaf.box_format,
        leaf.optional and "optional",
    ]
    return ", ".join(note for note in notes if isinstance(note, str))


def _decoded_shape(leaf: Leaf, values: Values) -> Shape:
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
