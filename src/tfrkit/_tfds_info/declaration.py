"""All that a TFDS folder says of itself, but for its name and splits."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tfrkit._errors import LossWarning
from tfrkit._tfds_info.features import FEATURES_NAME, Node, leaves_of
from tfrkit._tfds_info.info import json_text
from tfrkit._tfds_info.labels import parse_labels
from tfrkit._tfds_info.leaf import Leaf


@dataclass(frozen=True)
class Declaration:
    """It can be pickled, so that every process encodes by the same one.

    Attributes:
        root: The content of features.json.
        side_files: Label files and the like, by name.
        about: Fields of dataset_info.json, such as `description` and `citation`.
        qualities: The JPEG quality of some features, by key. No file records it.
    """

    root: Node
    side_files: Mapping[str, bytes] = field(default_factory=dict)
    about: Mapping[str, Any] = field(default_factory=dict)
    qualities: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def leaves(self) -> tuple[Leaf, ...]:
        return leaves_of(self.root, FEATURES_NAME)

    def files(self) -> dict[str, bytes]:
        return {FEATURES_NAME: json_text(self.root), **self.side_files}

    def class_names(self, leaf: Leaf) -> list[str] | None:
        data = self.side_files.get(leaf.labels_name)
        return None if data is None else parse_labels(data, leaf.class_count, leaf.labels_name)

    def differences(self, other: Declaration) -> list[str]:
        """The keys of the features whose records would not mean the same under the other."""
        ours, theirs = self._meanings(), other._meanings()
        return sorted(key for key in ours | theirs if ours.get(key) != theirs.get(key))

    def tell_of_files_left_out(self, kept: Declaration, ours: str, theirs: str) -> None:
        """A folder has one of each side file. `ours` and `theirs` say whose they are."""
        for name, data in self.side_files.items():
            if kept.side_files.get(name) != data:
                message = f"{ours}: its {name} is not that of {theirs}, and is left out."
                warnings.warn(message, LossWarning, stacklevel=2)

    def _meanings(self) -> dict[str, tuple[object, ...]]:
        return {
            leaf.key: (
                *(leaf.lengths, leaf.shape, leaf.dtype, leaf.encoding, leaf.optional),
                *(leaf.class_count, self.class_names(leaf), leaf.sample_rate, leaf.box_format),
                leaf.role == "unknown" and leaf.class_name,
            )
            for leaf in self.leaves
        }
