"""Which TFDS feature each LeRobot feature becomes."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tfrkit._lerobot.columns import Column, column_of
from tfrkit._lerobot.layout import ORIGIN_VERSION
from tfrkit._lerobot.metadata import ListedFeature, Metadata, field
from tfrkit._lerobot.notes import FEATURES, NOTES, notes_of, with_notes
from tfrkit._tfds_info.declaration import Declaration
from tfrkit._tfds_info.features import Node
from tfrkit._tfds_info.leaf import Leaf, Path
from tfrkit._tfds_info.nodes import in_sequences, make_node, members_of, modern, with_members

FLAGS = ("is_first", "is_last", "is_terminal")
_NUMBERS = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)")


@dataclass(frozen=True)
class Rlds:
    """A LeRobot folder as an RLDS dataset.

    Attributes:
        steps: The path of the steps.
        task: Where the task goes, unless the folder was made from a dataset with no instruction.
        flags: Those of `FLAGS` that no column holds.
    """

    declaration: Declaration
    steps: Path
    columns: tuple[Column, ...]
    task: Column | None
    flags: tuple[str, ...]


class Declaring:
    """Starts from the features that the folder was made from, as far as it still has them.

    Args:
        origin: What `Conversion.origin` gave, if the folder is ours.
        image_dtype: Looks at an image feature's first value.
    """

    def __init__(
        self,
        metadata: Metadata,
        origin: Mapping[str, Any] | None,
        image_dtype: Callable[[str], str],
    ) -> None:
        self._metadata, self._image_dtype = metadata, image_dtype
        steps = in_sequences(make_node("FeaturesDict"), (None,), "Dataset")
        self._start = Declaration(make_node("FeaturesDict", features={"steps": steps}))
        self._steps: Path = ("steps",)
        self._paths: dict[str, Path] = {}
        self._task: Path | None = None
        self._wants_task = origin is None or any(metadata.tasks.values())
        self._root = self._start.root
        if origin is not None:
            self._restore(origin)

    def rlds(self) -> Rlds:
        features, restored = self._metadata.features, set(self._paths)
        # Shorter names first, so that `action` keeps its place beside `action.gripper`.
        for name in sorted(features.keys() - restored, key=lambda name: (name.count("."), name)):
            self._paths[name] = self._add(_paths_for(name, features[name]), self._node(name))
        if self._wants_task and self._task is None:
            wanted = [("language_instruction",), ("task",)]
            self._task = self._add(wanted, make_node("Text"))
        flags = tuple(name for name in FLAGS if self._is_free((*self._steps, name)))
        for name in flags:
            self._add([(name,)], make_node("Tensor", (), dtype="bool", encoding="none"))
        declaration = replace(self._start, root=self._root)
        leaves = {leaf.path: leaf for leaf in declaration.leaves}
        columns = {name: self._column(name, leaves[path]) for name, path in self._paths.items()}
        task = self._column("", leaves[self._task]) if self._task else None
        declaration = with_notes(declaration, self._notes(columns, restored))
        return Rlds(declaration, self._steps, tuple(columns.values()), task, flags)

    def _restore(self, origin: Mapping[str, Any]) -> None:
        if field(origin, "version", int) != ORIGIN_VERSION:
            raise ValueError(f"version {origin['version']} needs a newer tfrkit")
        self._root = modern(field(origin, "features", dict))
        leaves = {leaf.key: leaf for leaf in Declaration(self._root).leaves}
        self._steps = tuple(map(str, field(origin, "steps", list)))
        if not any(map(self._is_step, leaves.values())):
            raise ValueError("'steps' names no sequence of features")
        for name, then in field(origin, "columns", dict).items():
            now = self._metadata.features.get(name)
            if now and (now.dtype, list(now.shape)) == (then["dtype"], then["shape"]):
                self._paths[name] = leaves.pop(then["key"]).path
        if origin["task"] is not None:
            self._task = leaves.pop(origin["task"]).path
        for leaf in leaves.values():
            if not leaf.is_empty_dict:
                self._root = _with(self._root, leaf.path, None)
        # These are written to a TFDS folder, so no other name may pass.
        names = {"LICENSE", NOTES, *(e.labels_name for e in Declaration(self._root).leaves)}
        texts = {name: text for name, text in origin["files"].items() if name in names}
        files = {name: text.encode(errors="surrogateescape") for name, text in texts.items()}
        about = origin["about"].items()
        about = {key: str(text) for key, text in about if key in ("description", "citation")}
        self._start = Declaration(self._root, files, about)

    def _is_step(self, leaf: Leaf) -> bool:
        return bool(leaf.levels) and leaf.levels[0].path == self._steps

    def _is_free(self, path: Path) -> bool:
        """Whether no feature is there, or on the way there."""
        node = self._root
        for name in path:
            members = members_of(node)
            if members is None or name not in members:
                return members is not None
            node = members[name]
        return False

    def _add(self, choices: Sequence[Path], node: Node) -> Path:
        """Among the steps, at the first of the paths that is free."""
        paths = [(*self._steps, *choice) for choice in choices]
        path = next(filter(self._is_free, paths), paths[-1])
        while not self._is_free(path):
            path = (*path[:-1], f"{path[-1]}_")
        self._root = _with(self._root, path, node)
        return path

    def _node(self, name: str) -> Node:
        feature = self._metadata.features[name]
        dtype, shape = feature.dtype, feature.shape
        if dtype == "image":
            dtype = self._image_dtype(name) if shape[2] == 1 else "uint8"
            return make_node("Image", shape, dtype=dtype)
        if dtype == "video" and is_depth_video(feature):
            dtype = "float32" if feature.info.get("depth_unit") == "m" else "uint16"
            return make_node("Image", (*shape[:2], 1), dtype=dtype)
        if dtype == "video":
            return make_node("Image", (*shape[:2], 3), dtype="uint8", encodingFormat="jpeg")
        if _NUMBERS.fullmatch(dtype) and all(type(size) is int and size > 0 for size in shape):
            encoding = "bytes" if dtype == "float64" else "none"
            return make_node(
                "Tensor", () if shape == (1,) else shape, dtype=dtype, encoding=encoding
            )
        return make_node("Text")

    def _column(self, name: str, leaf: Leaf) -> Column:
        column = column_of(leaf, name, self._is_step(leaf), lambda _: (1, 1, 1))
        feature = self._metadata.features.get(name)
        if column.is_picture != bool(feature and feature.dtype in ("image", "video")):
            raise ValueError(f"feature {name!r} cannot be read as {leaf.key!r}")
        if feature and column.is_picture:
            return replace(column, dtype=feature.dtype, shape=feature.shape)
        return column

    def _notes(self, columns: Mapping[str, Column], restored: set[str]) -> dict[str, Any]:
        """What TFDS has no place for, so that it is there on the way back to LeRobot."""
        kept: dict[str, Any] = notes_of(self._start) | {"fps": self._metadata.fps}
        if self._metadata.robot_type:
            kept["robot_type"] = self._metadata.robot_type
        for name, column in sorted(columns.items()):
            feature = self._metadata.features[name]
            if name in restored and (column.is_picture or not feature.names):
                continue
            unit = {key: value for key, value in feature.info.items() if key == "depth_unit"}
            entry = {"name": name, "names": feature.names, "shape": feature.shape, **unit}
            kept.setdefault(FEATURES, {})[column.leaf.key] = entry
        return kept


def is_depth_video(feature: ListedFeature) -> bool:
    """Older folders mark as depth some videos that are ordinary ones."""
    return feature.is_depth and feature.info.get("video.pix_fmt", "gray12le") == "gray12le"


def _paths_for(name: str, feature: ListedFeature) -> list[Path]:
    """Best first. Where a feature is in the way, the rest of the name keeps its dots."""
    parts = [part or "_" for part in name.replace("/", ".").split(".")]
    paths = [(*parts[:cut], ".".join(parts[cut:])) for cut in reversed(range(min(len(parts), 8)))]
    is_camera = feature.dtype in ("image", "video") and parts[:2] == ["observation", "images"]
    return [("observation", *paths[0][2:]), *paths] if is_camera and len(parts) > 2 else paths


def _with(parent: Node, path: Path, node: Node | None) -> Node:
    """The same tree with a node put at `path`, or taken away."""
    members = members_of(parent) or {}
    if len(path) > 1:
        node = _with(members.get(path[0], make_node("FeaturesDict")), path[1:], node)
    members.pop(path[0], None)
    return with_members(parent, members | {path[0]: node} if node else members)
