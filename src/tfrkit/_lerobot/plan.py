"""What a conversion to LeRobot settles before it encodes anything."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, NoReturn

from tfrkit._content.images import ImageDecoder
from tfrkit._content.video import frame_rate, pyav
from tfrkit._errors import DataError, UsageError
from tfrkit._lerobot.columns import (
    Column,
    ColumnNames,
    column_of,
    instruction_of,
    is_convertible,
    usual_name,
)
from tfrkit._lerobot.encoding import blaming
from tfrkit._lerobot.layout import BOOKKEEPING, ORIGIN_VERSION
from tfrkit._lerobot.notes import FEATURES, notes_of
from tfrkit._tables.losses import Losses
from tfrkit._tfds_info.declaration import Declaration
from tfrkit._tfds_info.leaf import Leaf
from tfrkit.tfds._declared import Declared
from tfrkit.tfds._episode import Episode
from tfrkit.tfds._walking import pick, resolved


class Conversion:
    """It can be pickled. `episodes` are read only for the size of images that declare none."""

    def __init__(
        self,
        declaration: Declaration,
        declared: Declared,
        fps: float | None,
        episodes: Iterable[Episode],
    ) -> None:
        if declared.steps is None:
            raise UsageError("LeRobot holds episodes, and this dataset declares no `steps`.")
        self._steps = declared.steps.path
        self._declaration, self._notes = declaration, notes_of(declaration)
        if fps is None and not isinstance(fps := self._notes.get("fps"), int | float):
            raise UsageError(
                "this dataset does not say how many steps it has in a second:"
                " give --fps (fps= in Python)."
            )
        self.rate = frame_rate(fps)
        self.fps = int(self.rate) if self.rate.denominator == 1 else float(self.rate)
        self.robot_type = self._notes.get("robot_type")

        @cache
        def first() -> Episode:
            return next(filter(lambda source: source.step_count, episodes), None) or no_steps()

        def column(leaf: Leaf, name: str) -> Column:
            is_step = declared.is_step(leaf)
            return column_of(leaf, name, is_step, lambda _: _image_shape(first(), leaf, is_step))

        leaves = list(filter(is_convertible, declared.leaves))
        instruction = instruction_of(leaves, declared.is_step)
        self.task = column(instruction, "task") if instruction else None
        self.columns: list[Column] = []
        names, losses = ColumnNames(), Losses()
        for leaf in sorted(leaves, key=lambda leaf: not declared.is_step(leaf)):
            if leaf is not instruction:
                wanted = self._before(leaf).get("name") or usual_name(leaf, declared.is_step(leaf))
                self.columns.append(column(leaf, name := names.claim(str(wanted))))
                if name != wanted:
                    losses.tell(leaf.key, "name", f"it is called {name!r}, as {wanted!r} cannot be")
        self._tell(losses, [leaf for leaf in declared.leaves if "complex" in leaf.dtype])

    @property
    def cameras(self) -> list[str]:
        return [column.name for column in self.columns if column.dtype == "video"]

    def features(self) -> dict[str, Any]:
        """As info.json lists them."""
        own = {each.name: each.feature(self.fps, self._before(each.leaf)) for each in self.columns}
        return own | {
            name: {"dtype": dtype, "shape": [1], "names": None}
            for name, dtype in BOOKKEEPING.items()
        }

    def origin(self) -> dict[str, Any]:
        """What the way back needs, and LeRobot has no place for."""
        files = self._declaration.side_files
        return {
            "version": ORIGIN_VERSION,
            "features": self._declaration.root,
            "files": {name: data.decode(errors="surrogateescape") for name, data in files.items()},
            "about": self._declaration.about,
            "steps": self._steps,
            "task": self.task and self.task.leaf.key,
            "columns": {
                each.name: {"key": each.leaf.key, "dtype": each.dtype, "shape": each.shape}
                for each in self.columns
            },
        }

    def _before(self, leaf: Leaf) -> Mapping[str, Any]:
        """What LeRobot said of a feature that came from there."""
        with suppress(KeyError, TypeError, ValueError):
            return dict(self._notes[FEATURES][leaf.key])
        return {}

    def _tell(self, losses: Losses, left_out: Iterable[Leaf]) -> None:
        if self.cameras:
            pyav()
            keys = ", ".join(repr(each.leaf.key) for each in self.columns if each.dtype == "video")
            losses.note(f"video changes the pixels of {keys}")
        if self.task is None:
            losses.note("no feature is called language_instruction, so every task is empty")
        for leaf in left_out:
            losses.tell(leaf.key, "left out", "it is left out, as LeRobot has no complex numbers")
        for column in self.columns:
            before = self._before(column.leaf)
            if before.get("names") and not column.is_picture and not column.names(before):
                change = "the names of its dimensions are left out, as its shape has changed"
                losses.tell(column.leaf.key, "names", change)
            if column.is_json:
                change = "it is written as JSON text, as LeRobot has no type for its shape"
                losses.tell(column.leaf.key, "json", change)


def no_steps() -> NoReturn:
    raise DataError("no episode has any steps, and LeRobot cannot hold an empty one.")


def _image_shape(source: Episode, leaf: Leaf, is_step: bool) -> tuple[int, ...]:
    value = resolved(pick(source.as_given(), leaf.path))
    decoder = ImageDecoder(channels=leaf.shape[-1], dtype=leaf.dtype)
    with blaming(source, leaf):
        return decoder.decode(value[0] if is_step else value).shape
