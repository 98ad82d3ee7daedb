"""A feature that a TFDS folder declares."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

LABELS_SUFFIX = ".labels.txt"

# The names of the dicts around a feature, and then its own.
Path: TypeAlias = tuple[str, ...]
Shape: TypeAlias = tuple[int | None, ...]
Role: TypeAlias = Literal["tensor", "text", "image", "video", "audio", "box", "label", "unknown"]


@dataclass(frozen=True)
class Level:
    """A Sequence, Dataset or Video, which puts one dimension before those of all inside it."""

    path: Path
    length: int | None
    class_name: str


@dataclass(frozen=True)
class Leaf:
    """A declared feature that holds values. `shape` is that of one element, within `levels`."""

    path: Path
    levels: tuple[Level, ...] = ()
    class_name: str = ""
    role: Role = "unknown"
    dtype: str = "string"
    shape: Shape = ()
    # Except with "none", an element is one bytes value. A "file" is audio, and stays as bytes.
    encoding: Literal["none", "bytes", "zlib", "image", "file"] = "none"
    optional: bool = False
    has_classes: bool = False
    class_count: int | None = None
    sample_rate: int | None = None
    # TFDS's name for the order of the four numbers: REL_YXYX, REL_XYXY, YXYX, XYXY or XYWH.
    box_format: str | None = None
    # How pixels are to be encoded. The files that are stored may be of any format.
    is_jpeg: bool = False

    @cached_property
    def key(self) -> str:
        return "/".join(self.path)

    @property
    def is_empty_dict(self) -> bool:
        return self.class_name == "FeaturesDict"

    @property
    def groups(self) -> list[Path]:
        """The paths of the dicts that it is inside, below the outermost."""
        return [self.path[:depth] for depth in range(1, len(self.path))]

    @cached_property
    def lengths(self) -> Shape:
        return tuple(level.length for level in self.levels)

    @property
    def full_shape(self) -> Shape:
        return self.lengths + self.shape

    @cached_property
    def stores_shape(self) -> bool:
        """Whether each element is stored as `KEY/shape` and `KEY/value`."""
        return self.encoding in ("bytes", "zlib") and self.shape.count(None) > 1

    @property
    def labels_name(self) -> str:
        return file_stem(self.path) + LABELS_SUFFIX


def file_stem(path: Path) -> str:
    """How the names of a feature's own files start."""
    return "-".join(name.replace("/", ".") for name in path)
