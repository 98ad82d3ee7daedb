"""The tree of features that a dataset gives and `Writer` takes.

A feature that was read from a folder remembers its `Provenance`, and is written back from that,
with its documentation and whatever else its attributes do not show. This goes with it through
copies and pickles and to other keys. `dataclasses.replace` makes a new feature, which has none.
"""

from __future__ import annotations

import copy
import operator
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from tfrkit._dataset.options import check_choice
from tfrkit._errors import DataError, UsageError
from tfrkit._storage.base import join
from tfrkit._storage.tfds_folder import TfdsFolder
from tfrkit._tfds_info.features import FEATURES_NAME, Node, leaves_of
from tfrkit._tfds_info.info import parse_json
from tfrkit._tfds_info.labels import is_class_name, parse_labels
from tfrkit._tfds_info.leaf import LABELS_SUFFIX, Leaf, Shape, file_stem
from tfrkit._tfds_info.nodes import make_node, members_of, modern, sequence_classes
from tfrkit.tfds._example_spec import TensorInfo
from tfrkit.tfds._values import shape_text

DEFAULT_QUALITY = 95
_FOLDER_FILES = ("LICENSE", "metadata.json")
_VOCABULARY_SUFFIXES = (".text.bytes", ".text.subwords", ".text.tokens")


@dataclass(frozen=True)
class Image:
    """An image, stored as one encoded file.

    Attributes:
        shape: `(height, width, channels)`, with `None` for a size that varies. With frames first
            it is a video. If it is left out, the first item gives the channels, and under `steps`
            the size too.
        format: `png` or `jpeg`, for pixels. What is encoded already is copied.
        quality: That of a JPEG, from 1 to 100.
    """

    shape: Sequence[int | None] | None = None
    _: KW_ONLY
    format: str = "png"
    quality: int = DEFAULT_QUALITY

    def __post_init__(self) -> None:
        check_choice("format", self.format, ("png", "jpeg"))
        if self.quality not in range(1, 101):
            raise UsageError(f"quality must be from 1 to 100, not {self.quality!r}.")
        if self.shape is not None:
            shape = checked_shape(self.shape)
            channels = (None, 1, 3) if self.format == "jpeg" else (None, 1, 2, 3, 4)
            if len(shape) not in (3, 4) or shape[-1] not in channels:
                raise UsageError(
                    f"the shape of a {self.format} is (height, width, channels), with"
                    f" {' or '.join(map(str, channels[1:]))} channels, not {shape}."
                )
            object.__setattr__(self, "shape", shape)


@dataclass(frozen=True)
class ClassLabel:
    """One of the classes in `names`, written as its name or number, and stored as its number."""

    names: Sequence[str]

    def __post_init__(self) -> None:
        if isinstance(self.names, str | bytes | int | set | frozenset):
            raise UsageError(f"names must be a list of class names, not {self.names!r}.")
        names = list(self.names)
        for name in names:
            if not is_class_name(name):
                raise UsageError(
                    f"{name!r} cannot name a class: give one line of text, with no space around it."
                )
        if len(set(names)) < len(names) or not names:
            raise UsageError("a ClassLabel needs one name or more, and no name twice.")
        object.__setattr__(self, "names", list(map(str, names)))


@dataclass(frozen=True)
class OtherFeature:
    """A feature that can be read from a folder and written again, but not made."""

    summary: str

    def __repr__(self) -> str:
        return f"<{self.summary}>"


class FeatureDict(dict[str, Any]):
    """A dict of features with a provenance, which `copy()` and `|` keep."""

    def __repr__(self) -> str:
        source, text = provenance_of(self), super().__repr__()
        for class_name in reversed(sequence_classes(source.node) if source else []):
            text = f"{class_name}({text})"
        return text

    def copy(self) -> FeatureDict:
        return copy.copy(self)

    def __or__(self, other: Any) -> Any:
        merged = self.copy()
        merged.update(other)
        return merged


@dataclass(frozen=True)
class Provenance:
    """`files` are named by what follows the feature's stem. Only the root has an `about`."""

    node: Node
    files: Mapping[str, bytes]
    about: Mapping[str, Any] = field(default_factory=dict)


def provenance_of(feature: object) -> Provenance | None:
    return getattr(feature, "_provenance", None)


def checked_shape(shape: Any) -> Shape:
    with suppress(TypeError):
        sizes = tuple(None if size is None else operator.index(size) for size in shape)
        if all(size is None or size >= 0 for size in sizes):
            return sizes
    raise UsageError(f"{shape!r} is not a shape: give sizes, and None for one that varies.")


def folder_features(folder: TfdsFolder, only: Container[tuple[str, ...]] | None = None) -> Any:
    """All of them, or those at some paths. With no features.json the dict is empty."""
    text, path = folder.read(FEATURES_NAME), join(folder.path, FEATURES_NAME)
    root = make_node("FeaturesDict") if text is None else modern(parse_json(text, path))
    leaves = {leaf.path: leaf for leaf in leaves_of(root, path)}

    def feature_of(node: Node, path: tuple[str, ...], depth: int) -> Any:
        leaf = leaves.get(path)
        members = members_of(node) if leaf is None or leaf.is_empty_dict else None
        suffixes = _file_suffixes(leaf) if path else _FOLDER_FILES
        found = {suffix: folder.read(file_stem(path) + suffix) for suffix in suffixes}
        files = {suffix: data for suffix, data in found.items() if data is not None}
        if members is None:
            feature = _shown(leaf or Leaf(path, class_name="unreadable"), depth, files)
        else:
            depth += len(sequence_classes(node))
            feature = FeatureDict(
                (name, feature_of(members[name], (*path, name), depth))
                for name in sorted(members)
                if only is None or (*path, name) in only
            )
        about = {} if path else folder.info.about()
        object.__setattr__(feature, "_provenance", Provenance(node, files, about))
        return feature

    return feature_of(root, (), 0)


def _file_suffixes(leaf: Leaf | None) -> Sequence[str]:
    if leaf and (leaf.has_classes or leaf.role == "unknown"):
        return (LABELS_SUFFIX,)
    has_tokens = leaf and leaf.class_name == "Text" and leaf.role != "text"
    return _VOCABULARY_SUFFIXES if has_tokens else ()


def _shown(leaf: Leaf, depth: int, files: Mapping[str, bytes]) -> Any:
    """What stands for a feature whose first `depth` levels belong to the dicts around it."""
    lengths = leaf.lengths[depth:]
    if leaf.role in ("tensor", "text"):
        return TensorInfo(lengths + leaf.shape, leaf.dtype, sequence_rank=len(lengths))
    # One that could not be made, as for want of names, is still written back.
    with suppress(DataError, UsageError):
        if leaf.role == "image" and not lengths and not leaf.has_classes:
            return Image(leaf.shape, format="jpeg" if leaf.is_jpeg else "png")
        if leaf.role == "label" and not lengths:
            return ClassLabel(parse_labels(files.get(LABELS_SUFFIX, b""), leaf.class_count, ""))
    if leaf.role == "unknown":
        return OtherFeature(leaf.class_name)
    return OtherFeature(f"{leaf.class_name} {leaf.dtype} {shape_text(lengths + leaf.shape)}")
