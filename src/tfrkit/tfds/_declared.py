"""What a TFDS folder says of itself: its features and its splits."""

from __future__ import annotations

from collections.abc import Sequence

from tfrkit._storage.base import join
from tfrkit._storage.inputs import Inputs
from tfrkit._storage.tfds_folder import TfdsFolder
from tfrkit._tfds_info.features import FEATURES_NAME, parse_features
from tfrkit._tfds_info.labels import parse_labels
from tfrkit._tfds_info.leaf import Leaf, Level
from tfrkit.tfds._example_spec import stored_tensors


def declared(inputs: Inputs) -> Declared | None:
    return Declared(inputs.tfds, inputs) if inputs.tfds else None


class Declared:
    """A folder with no features.json declares its splits, and no `leaves`.

    Attributes:
        leaves: Every declared feature that holds values, in name order.
        empty_dicts: The declared dicts that hold nothing. TFDS gives `{}` for each.
        stored: The feature behind each stored key, which says what it is: its `role`,
            `encoding`, `sample_rate` and `box_format`. Those of unknown classes are left out.
        steps: The sequence that holds an episode's steps, if there is one.
        step_keys: The stored keys of the features inside it.
    """

    # For objects that were pickled without it.
    empty_dicts: Sequence[Leaf] = ()

    def __init__(self, folder: TfdsFolder, inputs: Inputs) -> None:
        self.folder = folder
        self.inputs = inputs
        self.features_path = join(folder.path, FEATURES_NAME)
        text = folder.read(FEATURES_NAME)
        parsed = () if text is None else parse_features(text, self.features_path)
        found = sorted(parsed, key=lambda leaf: leaf.path)
        self.leaves = [leaf for leaf in found if not leaf.is_empty_dict]
        self.empty_dicts = [leaf for leaf in found if leaf.is_empty_dict]
        known = [leaf for leaf in self.leaves if leaf.role != "unknown"]
        self.stored = {key: leaf for leaf in known for key in stored_tensors(leaf)}
        self.steps = _find_steps(self.leaves)
        self.step_keys = [key for key, leaf in self.stored.items() if self.is_step(leaf)]

    def is_step(self, leaf: Leaf) -> bool:
        return leaf.levels[:1] == (self.steps,)

    def class_names(self, leaf: Leaf) -> list[str] | None:
        """The names of a label's classes, if the folder has a file of them."""
        data = self.folder.read(leaf.labels_name) if leaf.has_classes else None
        if data is None:
            return None
        return parse_labels(data, leaf.class_count, join(self.folder.path, leaf.labels_name))


def _find_steps(leaves: list[Leaf]) -> Level | None:
    """The sequence that RLDS calls `steps`, or else the only Dataset."""
    dicts = {leaf.levels[0] for leaf in leaves if leaf.levels and leaf.levels[0].path != leaf.path}
    named = [level for level in dicts if level.path == ("steps",)]
    found = named or [level for level in dicts if level.class_name == "Dataset"]
    return found[0] if len(found) == 1 else None
