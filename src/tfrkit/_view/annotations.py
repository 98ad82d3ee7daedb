"""What a TFDS folder declares about its features, as far as that can be read."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from tfrkit._errors import DataError
from tfrkit._records.base import RecordType, Row
from tfrkit._records.message import MessageType
from tfrkit._storage.inputs import Inputs
from tfrkit._tfds_info.leaf import Leaf
from tfrkit._tools.contents import Contents, contents_of
from tfrkit._view.packed_tensors import unpack_tensors
from tfrkit._view.series import scenario_contents
from tfrkit.tfds._declared import Declared, declared
from tfrkit.tfds._encoded import Encoded, Form, Home
from tfrkit.tfds._values import MisfitError, unpack


class Annotations:
    """Empty for any other dataset. `classes` has the names of each label feature's classes."""

    def __init__(self, inputs: Inputs) -> None:
        self._declared: Declared | None = None
        self.leaves: dict[str, Leaf] = {}
        self.classes: dict[str, dict[int, str]] = {}
        with _going_on():
            self._declared = declared(inputs)
        if self._declared:
            self.leaves = {leaf.key: leaf for leaf in self._declared.leaves}
            for key, leaf in self.leaves.items():
                with _going_on():
                    if names := self._declared.class_names(leaf):
                        self.classes[key] = dict(enumerate(names))

    def contents(self, row: Row, record_type: RecordType) -> Contents:
        """With the tensors that are stored as bytes turned back into numbers."""
        if record_type.name == "waymo_scenario":
            return scenario_contents(row, record_type)
        contents = contents_of(row, record_type, self._declared)
        if isinstance(getattr(record_type, "plain", record_type), MessageType):
            unpack_tensors(contents.features)
        tensors = {}
        for key, leaf in self.leaves.items():
            if leaf.encoding in ("bytes", "zlib") and row.get(key) is not None:
                with suppress(DataError, MisfitError):  # It is then shown as it is stored.
                    stored = Encoded(
                        Form.of(leaf, key, decode=True), unpack(leaf, row), Home("", 0, None)
                    )
                    tensors[key] = stored.decoded({}).plain()
        cameras = dict(self._camera_lists(row))
        features = {
            key: tensors.get(key, value)
            for key, value in contents.features.items()
            if key.rpartition("/")[0] not in cameras
        }
        steps = {key: tensors.get(key, value) for key, value in contents.steps.items()}
        return Contents(features, steps | cameras)

    def _camera_lists(self, row: Row) -> Iterator[tuple[str, Any]]:
        """The features that have a list of images in each step, which TFDS stores as ragged."""
        for key, leaf in self.leaves.items():
            is_step = self._declared is not None and self._declared.is_step(leaf)
            if is_step and leaf.role == "image" and len(leaf.levels) == 2 and key not in row:
                with suppress(MisfitError):
                    found = unpack(leaf, row)
                    ends = found.splits[0][1:-1] if found.splits else None
                    yield key, found.flat if ends is None else np.split(found.flat, ends)


@contextmanager
def _going_on() -> Iterator[None]:
    try:
        yield
    except DataError as error:
        warnings.warn(f"{error} The viewer goes on without it.", stacklevel=2)
