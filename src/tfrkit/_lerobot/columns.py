"""Which LeRobot feature each TFDS feature becomes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

from tfrkit._content.video import PIXEL_FORMAT, VideoCodec
from tfrkit._lerobot.layout import BOOKKEEPING
from tfrkit._tfds_info.leaf import Leaf

# LeRobot's defaults.
_SETTINGS = {"g": 2, "crf": 30, "preset": 12}
# The level of parallelism changes no pixel. Left to itself it takes memory for every core.
CODEC = VideoCodec(
    "libsvtav1", {name: str(value) for name, value in _SETTINGS.items()} | {"svtav1-params": "lp=1"}
)
_VIDEO_SIDES = range(64, 8193, 2)

_RESERVED = (*BOOKKEEPING, "task", "language_persistent", "language_events")
_INSTRUCTIONS = ("language_instruction", "natural_language_instruction", "instruction", "task")
_WIDENED = {"float16": "float32", "bfloat16": "float32"}
_MOST_DIMENSIONS = 5


@dataclass(frozen=True)
class Column:
    """A LeRobot feature, and the TFDS feature whose values it holds.

    Attributes:
        dtype: LeRobot's: `video`, `image`, `string`, or that of a number.
        shape: That of one step's value, where LeRobot gives a scalar `(1,)`.
        is_step: False for an episode's own feature, which is repeated in every row.
        is_json: Whether the strings are the JSON of a value for which LeRobot has no type.
    """

    name: str
    leaf: Leaf
    dtype: str
    shape: tuple[int, ...]
    is_step: bool
    is_json: bool = False

    @property
    def is_picture(self) -> bool:
        return self.dtype in ("image", "video")

    @property
    def is_measured(self) -> bool:
        """LeRobot refuses any but an image's statistics under a name with `image` in it."""
        return self.is_picture or (self.dtype != "string" and "image" not in self.name)

    def names(self, before: Mapping[str, Any]) -> Any:
        """Those that its dimensions had in LeRobot, unless it has had another shape since."""
        return before.get("names") if before.get("shape") in (None, [*self.shape]) else None

    def feature(self, fps: float, before: Mapping[str, Any]) -> dict[str, Any]:
        """Its entry in info.json. `before` is what is left of one that it had there."""
        entry = {"dtype": self.dtype, "shape": list(self.shape), "names": self.names(before)}
        if not self.is_picture:
            return entry
        height, width, channels = self.shape
        info: dict[str, Any] = {"is_depth_map": channels == 1 and self.leaf.dtype != "uint8"}
        if "depth_unit" in before:
            info["depth_unit"] = before["depth_unit"]
        if self.dtype == "video":
            video = {"height": height, "width": width, "channels": channels, "fps": fps}
            video |= {"codec": "av1", "pix_fmt": PIXEL_FORMAT, **_SETTINGS}  # type: ignore[dict-item]
            info |= {f"video.{name}": value for name, value in video.items()} | {"has_audio": False}
        return entry | {"names": ["height", "width", "channels"], "info": info}


def is_convertible(leaf: Leaf) -> bool:
    return leaf.role != "unknown" and "complex" not in leaf.dtype


def instruction_of(leaves: Iterable[Leaf], is_step: Callable[[Leaf], bool]) -> Leaf | None:
    """By the best name; then a step's before an episode's, and the outermost."""
    texts = [
        leaf
        for leaf in leaves
        if leaf.path[-1] in _INSTRUCTIONS and _is_text(leaf, is_step(leaf))
    ]  # fmt: skip
    return min(
        texts,
        key=lambda leaf: (_INSTRUCTIONS.index(leaf.path[-1]), not is_step(leaf), len(leaf.path)),
        default=None,
    )


def column_of(
    leaf: Leaf, name: str, is_step: bool, image_shape: Callable[[Leaf], tuple[int, ...]]
) -> Column:
    """`image_shape` gives the sizes that an image does not declare."""
    shape: Any = leaf.full_shape[is_step:]
    if is_image(leaf, is_step):
        shape = image_shape(leaf) if None in shape else shape
        is_colour = leaf.dtype == "uint8" and shape[2] == 3 and "depth" not in leaf.key.lower()
        is_video = is_step and is_colour and all(side in _VIDEO_SIDES for side in shape[:2])
        return Column(name, leaf, "video" if is_video else "image", shape, is_step)
    is_numbers = leaf.dtype != "string" and leaf.encoding != "image"
    if is_numbers and all(shape) and len(shape) <= _MOST_DIMENSIONS:
        return Column(name, leaf, _WIDENED.get(leaf.dtype, leaf.dtype), shape or (1,), is_step)
    return Column(name, leaf, "string", (1,), is_step, is_json=not _is_text(leaf, is_step))


def is_image(leaf: Leaf, is_step: bool) -> bool:
    """Whether it is one still image, for each step or for the episode."""
    return leaf.encoding == "image" and len(leaf.full_shape[is_step:]) == 3


def usual_name(leaf: Leaf, is_step: bool) -> str:
    path = leaf.path[len(leaf.levels[0].path) :] if is_step else leaf.path
    if is_step and is_image(leaf, is_step) and path[0] == "observation" and len(path) > 1:
        inner = path[2:] if path[1] == "images" and len(path) > 2 else path[1:]
        path = ("observation", "images", *inner)
    return ".".join(path)


class ColumnNames:
    """A camera's name is also that of a folder, perhaps on a disk that ignores case."""

    def __init__(self) -> None:
        self._taken = set(_RESERVED)

    def claim(self, wanted: str) -> str:
        stem = re.sub(r'[\x00-\x1f\\:*?"<>|{}]|^\.|^$', "_", wanted.replace("/", "."))
        names = chain([stem], (f"{stem}_{number}" for number in count(2)))
        name = next(name for name in names if name.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name


def _is_text(leaf: Leaf, is_step: bool) -> bool:
    return leaf.dtype == "string" and leaf.encoding == "none" and not leaf.full_shape[is_step:]
