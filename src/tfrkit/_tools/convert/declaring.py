"""The TFDS features of a conversion's input: those that it declares, or else inferred ones."""

from __future__ import annotations

import glob
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tfrkit._errors import DataError, LossWarning
from tfrkit._native import Selection
from tfrkit._tfds_info.features import FEATURES_NAME
from tfrkit._tools.convert.inferring import infer_declaration
from tfrkit._tools.convert.subset import check_some_selected
from tfrkit.tfds._example_spec import stored_tensors
from tfrkit.tfds._features import folder_features
from tfrkit.tfds._inference import declare

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._storage.tfds_folder import TfdsFolder
    from tfrkit._tfds_info.declaration import Declaration
    from tfrkit._tfds_info.leaf import Leaf


def declare_input(reader: Reader) -> tuple[Declaration, list[str] | None]:
    """Also the patterns for the stored keys that belong to it, if some must be taken out."""
    select, folders = reader.options.select, reader.inputs.folders
    declaring = [folder for folder in folders if folder.read(FEATURES_NAME) is not None]
    if not declaring:
        declaration = infer_declaration(reader)
        return declaration, None if select is None else list(select)
    others = [folder.path for folder in folders if folder not in declaring]
    others += [shard.file.path for shard in reader.inputs.shards if shard.split is None]
    if others:
        cause = f"it declares no features, so it cannot be merged with {declaring[0].path}"
        raise DataError(cause, others[0], advice="Convert it with --to tfds first.")
    patterns = None if select is None else list(select)
    first, *rest = (_selected(folder, patterns) for folder in declaring)
    for folder, other in zip(declaring[1:], rest, strict=True):
        _check_same(declaring[0], first, folder, other)
    if patterns is None:
        return first, None
    _check_matched(patterns, first.leaves)
    return first, [pattern for leaf in first.leaves for pattern in _stored_patterns(leaf)]


def _selected(folder: TfdsFolder, patterns: list[str] | None) -> Declaration:
    whole = declare(folder_features(folder))
    if patterns is None:
        return whole
    leaves = [leaf for leaf in whole.leaves if _is_selected(leaf, Selection(patterns))]
    paths = {path for leaf in leaves for path in (*leaf.groups, leaf.path)}
    return declare(folder_features(folder, paths))


def _is_selected(leaf: Leaf, selection: Selection) -> bool:
    """By its own name, that of a dict around it, or that of a key that it is stored under."""
    stored = () if leaf.role == "unknown" else stored_tensors(leaf)
    return any(map(selection.matches, [leaf.key, *map("/".join, leaf.groups), *stored]))


def _stored_patterns(leaf: Leaf) -> list[str]:
    if leaf.role == "unknown":
        return [glob.escape(leaf.key), f"{glob.escape(leaf.key)}/*"]
    return list(map(glob.escape, stored_tensors(leaf)))


def _check_matched(patterns: list[str], leaves: Sequence[Leaf]) -> None:
    unmatched = [
        pattern
        for pattern in patterns
        if not any(_is_selected(leaf, Selection([pattern])) for leaf in leaves)
    ]
    check_some_selected(patterns, unmatched)
    for pattern in unmatched:
        warnings.warn(f"select {pattern!r} matched none of the declared features.", stacklevel=2)


def _check_same(
    first: TfdsFolder, ours: Declaration, folder: TfdsFolder, theirs: Declaration
) -> None:
    if keys := ours.differences(theirs):
        raise DataError(
            f"it and {first.path} declare {', '.join(map(repr, keys))} differently, or only one"
            " of them does",
            folder.path,
            advice="Choose the features that they share with --select, or convert them apart.",
        )
    for name, data in theirs.side_files.items():
        if ours.side_files.get(name) != data:
            message = f"{folder.path}: its {name} is not that of {first.path}, and is left out."
            warnings.warn(message, LossWarning, stacklevel=2)
