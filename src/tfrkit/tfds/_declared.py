"""What a TFDS folder says of itself: its features and its splits."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader
from tfrkit._errors import counted
from tfrkit._native import Chunk
from tfrkit._parse.spec import DTYPES, FixedLenFeature
from tfrkit._schema.schema import FeatureSchema, Schema
from tfrkit._schema.suggestion import suggest_spec
from tfrkit._storage.base import join
from tfrkit._storage.inputs import Inputs
from tfrkit._storage.tfds_folder import TfdsFolder
from tfrkit._tfds_info.features import FEATURES_NAME, parse_features
from tfrkit._tfds_info.labels import parse_labels
from tfrkit._tfds_info.leaf import Leaf, Level, Shape
from tfrkit.tfds._encodings import decoded_shape
from tfrkit.tfds._example_spec import stored_tensors, to_example_spec
from tfrkit.tfds._values import MisfitError, shape_text, unpack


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
        self._inputs = inputs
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

    def tree_lines(self) -> list[str]:
        """For `tfr schema`. Names are as stored, so they may hold control characters."""
        info, rows = self.folder.info, list(self._tree_rows())
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        tree = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        sizes = self._split_sizes()
        width = max(map(len, sizes), default=0)
        splits = [
            f"  {name:{width}}  "
            + ", ".join(counted(size[f"{noun}s"] or 0, noun) for noun in _counted_in(size))
            for name, size in sizes.items()
        ]
        heading = "Declared features:" if self.leaves else "No features are declared."
        return [
            f"TFDS dataset {info.name} {info.version}".rstrip(),
            heading,
            *tree,
            "Splits:",
            *splits,
        ]

    def to_json(self) -> dict[str, Any]:
        features = {
            leaf.key: {"class": leaf.class_name, "dtype": None, "shape": None}
            | ({} if leaf.role == "unknown" else {"dtype": leaf.dtype, "shape": [*leaf.full_shape]})
            for leaf in self.leaves
        }
        info, splits = self.folder.info, self._split_sizes()
        return {"name": info.name, "version": info.version, "features": features, "splits": splits}

    def true_shapes(self, row: Mapping[str, Any]) -> dict[str, tuple[Shape, str]]:
        """By stored key, the shape and dtype of the tensor whose values that key holds.

        `None` is a size that varies within the record. A feature that does not fit is left out.
        """
        shapes = {}
        for leaf in dict.fromkeys(self.stored[key] for key in row if key in self.stored):
            try:
                shape = decoded_shape(leaf, unpack(leaf, row))
            except MisfitError:
                continue
            *_, values_key = stored_tensors(leaf)
            shapes[values_key] = shape, leaf.dtype
        return shapes

    def parse_spec(self, schema: Schema) -> dict[str, Any]:
        """The suggested spec, with the declared shapes wherever the records bear them out."""
        spec, likely = suggest_spec(schema), {}
        for key, leaf in self.stored.items():
            if key in spec and key in schema.features:
                wanted = to_example_spec(stored_tensors(leaf)[key])
                if _may_read(wanted, schema.features[key], schema.records):
                    likely[key] = wanted
        sizes = {key: math.prod(wanted.shape) for key, wanted in likely.items()}
        misfits = self._indivisible(sizes, schema)
        return spec | {key: wanted for key, wanted in likely.items() if key not in misfits}

    def _indivisible(self, sizes: Mapping[str, int], schema: Schema) -> set[str]:
        """The keys whose length in some record is not a multiple of their size.

        A schema has only the least and greatest lengths, so any between them take a pass.
        """
        wanted: list[Any] = [
            (key, False, feature.kind)
            for key, feature in schema.features.items()
            if sizes.get(key, 0) > 1 and feature.min_length != feature.max_length
        ]
        if not wanted:
            return set()

        def misfits(record_type: Any, chunk: Chunk) -> list[str]:
            columns = record_type.decoder.columns(chunk, wanted, closed=False)
            keys = enumerate(key for key, _, _ in wanted)
            return [key for column, key in keys if np.any(columns.row_splits(column) % sizes[key])]

        reader = Reader(self._inputs, Options(record="example", on_damage="skip"))
        # The pass that made the schema has told of any damage, and of unknown fields.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return set().union(*reader.window(0, schema.records).decode(misfits))

    def _split_sizes(self) -> dict[str, dict[str, int | None]]:
        return {
            name: {
                "records": None if split.shard_lengths is None else sum(split.shard_lengths),
                "shards": len(split.shard_names),
            }
            for name, split in self.folder.info.splits.items()
        }

    def _tree_rows(self) -> Iterator[tuple[str, str, str, str]]:
        shown = set()
        for leaf in self.leaves:
            for group in leaf.groups:
                if group not in shown:
                    shown.add(group)
                    classes = (level.class_name for level in leaf.levels if level.path == group)
                    yield _indented(group), "", "", " of ".join(classes)
            if leaf.role == "unknown":
                yield _indented(leaf.path), "", "", f"{leaf.class_name} (read as stored)"
            else:
                yield _indented(leaf.path), leaf.dtype, shape_text(leaf.full_shape), _notes(leaf)


def _find_steps(leaves: list[Leaf]) -> Level | None:
    """The sequence that RLDS calls `steps`, or else the only Dataset."""
    dicts = {leaf.levels[0] for leaf in leaves if leaf.levels and leaf.levels[0].path != leaf.path}
    named = [level for level in dicts if level.path == ("steps",)]
    found = named or [level for level in dicts if level.class_name == "Dataset"]
    return found[0] if len(found) == 1 else None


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


def _may_read(spec: Any, feature: FeatureSchema, records: int) -> bool:
    """Whether a spec reads the feature in every record, as far as its schema tells."""
    if feature.kind not in DTYPES or DTYPES[feature.kind] != spec.dtype:
        return False
    size, lengths = math.prod(spec.shape), {feature.min_length, feature.max_length}
    if isinstance(spec, FixedLenFeature):
        return feature.present - feature.no_kind == records and lengths == {size}
    return size > 0 and not any((length or 0) % size for length in lengths)
