"""Makes a declaration from the features that were given, and from a first item for the rest."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tfrkit._content import png
from tfrkit._content.images import BadImage, ImageDecoder
from tfrkit._errors import DataError, UsageError
from tfrkit._parse.ragged import Ragged
from tfrkit._parse.spec import as_dtype
from tfrkit._records.type_names import type_name
from tfrkit._tfds_info.declaration import Declaration
from tfrkit._tfds_info.features import MAX_DEPTH, Node
from tfrkit._tfds_info.labels import format_labels
from tfrkit._tfds_info.leaf import LABELS_SUFFIX, Path, Shape, file_stem
from tfrkit._tfds_info.nodes import (
    in_sequences,
    make_node,
    members_of,
    sequence_classes,
    with_members,
)
from tfrkit.tfds._elements import image_size, is_number
from tfrkit.tfds._example_spec import TensorInfo
from tfrkit.tfds._features import ClassLabel, Image, OtherFeature, checked_shape, provenance_of
from tfrkit.tfds._values import MisfitError
from tfrkit.tfds._walking import (
    STRINGS,
    flattened,
    is_block,
    is_list,
    one_array,
    peel,
    pick,
)

_STEPS = ("steps",)
# A list of floats would not hold these, or not in every version of TFDS.
_STORED_AS_BYTES = ("float64", "bfloat16", "complex64", "complex128")
# The fields of dataset_info.json that name features.
_NAMING_FEATURES = ("schema", "supervisedKeys", "supervised_keys")


def declare(features: Any, item: Any = None) -> Declaration:
    """A bad tree is a `UsageError`. An item that will not do is a `DataError` with no place."""
    source, inference = provenance_of(features), _Inference(item)
    if not source and not isinstance(features, Mapping):
        raise UsageError(f"features must be a dict, not {features!r}.")
    root = inference.node(features, (), 0)
    about = source.about if source else {}
    if source and set(members_of(source.node) or ()) - set(members_of(root) or ()):
        about = {key: value for key, value in about.items() if key not in _NAMING_FEATURES}
    return Declaration(root, inference.files, about, inference.qualities)


@dataclass(frozen=True)
class _Seen:
    """A feature's elements in the first item. `first` is the first value, if they are strings."""

    shape: Shape
    dtype: str
    first: Any = None


@dataclass
class _Inference:
    item: Any
    files: dict[str, bytes] = field(default_factory=dict)
    qualities: dict[str, int] = field(default_factory=dict)

    def node(self, feature: Any, path: Path, depth: int) -> Node:
        """For a feature inside `depth` sequences, or for None in place of one."""
        key, source = "/".join(path), provenance_of(feature)
        if len(path) > MAX_DEPTH:
            raise DataError(f"features nest more than {MAX_DEPTH} deep")
        if source:
            self._add_files(path, source.files)
        try:
            if isinstance(feature, Mapping) or (feature is None and self._dicts(path)[0]):
                return self._dict(feature if feature is not None else {}, path, depth)
            return source.node if source else self._leaf(feature, path, depth)
        except (MisfitError, BadImage) as misfit:
            raise DataError(f"feature {key!r} {misfit}") from None

    def _add_files(self, path: Path, by_suffix: Mapping[str, bytes]) -> None:
        for suffix, data in by_suffix.items():
            name = file_stem(path) + suffix
            if "\0" in name or self.files.setdefault(name, data) != data:
                key = "/".join(path)
                raise UsageError(f"feature {key!r} cannot have the file {name!r}: rename it.")

    def _dict(self, features: Mapping[str, Any], path: Path, depth: int) -> Node:
        dicts, nesting = self._dicts(path)
        if source := provenance_of(features):
            node = source.node
        elif path == _STEPS:
            node = in_sequences(make_node("FeaturesDict"), (None,), "Dataset")
        else:
            node = in_sequences(make_node("FeaturesDict"), (None,) * (nesting - depth))
        # The stored features of an unknown class may come beside it, under longer names.
        theirs = tuple(f"{key}/" for key, each in features.items() if type(each) is OtherFeature)
        seen = {name: None for each in dicts for name in each if not str(name).startswith(theirs)}
        members, depth = {}, depth + len(sequence_classes(node))
        for name, feature in {**seen, **features}.items():
            if not isinstance(name, str) or not name:
                raise DataError(f"{name!r} cannot name a feature")
            member = self.node(feature, (*path, name), depth)
            # TFDS cannot read an empty dict in a step.
            if feature is not None or not depth or members_of(member) != {}:
                members[str(name)] = member
        return with_members(node, members)

    def _dicts(self, path: Path) -> tuple[list[Mapping[Any, Any]], int]:
        """The dicts that the item has at `path`, and how many lists they are inside."""
        values, nesting = [], 0
        with suppress(MisfitError):
            values = [pick(self.item, path)]
        while values and all(map(is_list, values)) and nesting < MAX_DEPTH:
            values, nesting = [each for value in values for each in value], nesting + 1
        dicts = [value for value in values if isinstance(value, Mapping)]
        return dicts, nesting if dicts or not values else 0

    def _leaf(self, feature: Any, path: Path, depth: int) -> Node:
        key = "/".join(path)
        if feature is None:
            return _inferred(_look(pick(self.item, path), depth), depth)
        if isinstance(feature, TensorInfo):
            try:
                return _declared_tensor(feature, depth)
            except UsageError as error:
                raise UsageError(f"feature {key!r}: {error}") from None
        seen = None
        with suppress(MisfitError):  # Encoding the item will tell of it.
            seen = _look(pick(self.item, path), depth)
        if isinstance(feature, ClassLabel):
            self._add_files(path, {LABELS_SUFFIX: format_labels(feature.names)})
            node = make_node("ClassLabel", numClasses=str(len(feature.names)))
            return in_sequences(node, (None,) * len(seen.shape if seen else ()))
        if isinstance(feature, Image):
            self.qualities[key] = int(feature.quality)
            return _declared_image(feature, seen, any_size=path[:1] != _STEPS)
        raise UsageError(
            f"feature {key!r} must be a TensorInfo, an Image, a ClassLabel or a dict of them,"
            f" not {feature!r}."
        )


def _look(value: Any, depth: int) -> _Seen:
    elements, _ = peel(value, depth)
    shape: list[int | None] = []
    while not is_block(elements) and any(map(is_list, elements)) and len(shape) < MAX_DEPTH:
        elements, lengths = flattened(elements)
        shape.append(_same(lengths))
    if not is_block(elements) and not elements:
        raise MisfitError("is empty, so its type is not known: declare it in `features`")
    if not is_block(elements) and isinstance(elements[0], STRINGS):
        return _Seen(_with_ragged(shape, value, depth), "string", elements[0])
    arrays = [elements] if is_block(elements) else [one_array(each)[None] for each in elements]
    if len({array.ndim for array in arrays}) > 1:
        raise MisfitError("holds arrays with different numbers of dimensions")
    shape += map(_same, zip(*(array.shape[1:] for array in arrays), strict=True))
    if arrays[0].dtype.kind in "SUT":
        return _Seen(_with_ragged(shape, value, depth), "string", next(iter(arrays[0].flat), ""))
    for array in arrays:
        if not is_number(array.dtype):
            held = type(array.flat[0]).__name__ if array.size else array.dtype
            raise MisfitError(f"holds {held} values that fit no dtype of TFDS")
    dtypes = {array.dtype for array in arrays}
    dtype = np.result_type(*dtypes)
    if dtype.kind == "f" and all(each.kind in "biu" for each in dtypes):
        dtype = np.dtype(np.uint64)
    return _Seen(_with_ragged(shape, value, depth), dtype.name)


def _same(sizes: Any) -> int | None:
    return sizes[0] if len(set(sizes)) == 1 else None


def _with_ragged(shape: list[int | None], value: Any, depth: int) -> Shape:
    """The rows of a `Ragged` may differ in later items, even if they are even in this one."""
    rank = 0
    while isinstance(value, Ragged):
        value, rank = value.values, rank + 1
    varying = rank + 1 - depth if rank else 0
    return tuple(None if axis < varying else size for axis, size in enumerate(shape))


def _inferred(seen: _Seen, depth: int) -> Node:
    shape = seen.shape
    if isinstance(seen.first, bytes) and image_size(seen.first):
        pixels = _decoded(seen)
        image = make_node("Image", pixels.shape[-3:], dtype=pixels.dtype)
        return in_sequences(image, (None,) * len(shape))
    is_pixels = seen.dtype == "uint8" and shape[-1:] in ((1,), (3,), (4,)) and 0 not in shape
    if is_pixels and len(shape) == 3:
        return make_node("Image", shape, dtype="uint8", encodingFormat="png")
    if is_pixels and len(shape) == 4 and not depth:
        return make_node("Video", (None, *shape[1:]), dtype="uint8", encodingFormat="png")
    if seen.dtype == "string" and len(shape) == 1 and not depth:
        shape = (None,)
    return _sequences_of_tensors(shape, seen.dtype)


def _sequences_of_tensors(shape: Shape, dtype: str) -> Node:
    """Each dimension down to the last that varies is a sequence."""
    rank = max((axis + 1 for axis, size in enumerate(shape) if size is None), default=0)
    return in_sequences(_tensor(shape[rank:], dtype), (None,) * rank)


def _tensor(shape: Shape, dtype: str, *, as_bytes: bool = False) -> Node:
    if dtype == "string" and not shape:
        return make_node("Text")
    encoding = "bytes" if as_bytes or dtype in _STORED_AS_BYTES else "none"
    return make_node("Tensor", shape, dtype=dtype, encoding=encoding)


def _declared_tensor(info: TensorInfo, depth: int) -> Node:
    shape, dtype, rank = checked_shape(info.shape), as_dtype(info.dtype), info.sequence_rank or 0
    name = type_name(dtype)
    if name != "string" and not is_number(dtype):
        raise UsageError(f"TFDS does not store the dtype {dtype}.")
    # A flat list does not say where one unknown dimension ends and the next begins.
    is_ambiguous = shape[rank:].count(None) + bool(depth + rank) > 1
    if is_ambiguous and name == "string":
        return _sequences_of_tensors(shape, "string")
    element = _tensor(shape[rank:], name, as_bytes=is_ambiguous)
    return in_sequences(element, shape[:rank])


def _declared_image(image: Image, seen: _Seen | None, *, any_size: bool) -> Node:
    if seen and isinstance(seen.first, bytes):
        pixels = _decoded(seen, image.shape)
    else:
        pixels = seen if seen and len(seen.shape) > 1 else _Seen((None, None, 3), "uint8")
    found = pixels.shape if len(pixels.shape) > 2 else (*pixels.shape, 1)
    if found[-1] not in (None, 1, 2, 3, 4) and not image.shape:
        raise MisfitError(f"has {found[-1]} channels: an image is [height, width, channels]")
    shape = tuple(image.shape or ((None, None, found[-1]) if any_size else found[-3:]))
    is_deep = pixels.dtype == "uint16" or (pixels.dtype, shape[-1]) == ("float32", 1)
    dtype = pixels.dtype if is_deep and image.format == "png" else "uint8"
    class_name = "Image" if len(shape) == 3 else "Video"
    node = make_node(class_name, shape, dtype=dtype, encodingFormat=image.format)
    return in_sequences(node, (None,) * (len(found) - len(shape)))


def _decoded(seen: _Seen, declared: Any = None) -> _Seen:
    """What encoded images would be as pixels. The first is decoded unless its shape is declared."""
    shape = declared[-3:] if declared else ImageDecoder(channels=None).decode(seen.first).shape
    return _Seen((*seen.shape, *shape), "uint16" if png.is_deep(seen.first) else "uint8")
