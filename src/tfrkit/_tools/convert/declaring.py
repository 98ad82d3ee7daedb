"""The TFDS features of a conversion's input: those that it declares, or else inferred ones."""

from __future__ import annotations

import glob
import warnings
from collections.abc import Callable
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
    options, folders = reader.options, reader.inputs.folders
    declaring = [folder for folder in folders if folder.read(FEATURES_NAME) is not None]
    if not declaring:
        declaration = infer_declaration(reader)
        keys = [glob.escape(leaf.key) for leaf in declaration.leaves]
        return declaration, keys if options.changes_features else None
    others = [folder.path for folder in folders if folder not in declaring]
    others += [shard.file.path for shard in reader.inputs.shards if shard.split is None]
    if others:
        cause = f"it declares no features, so it cannot be merged with {declaring[0].path}"
        raise DataError(cause, others[0], advice="Convert it with --to tfds first.")
    select = ["*"] if options.select is None else list(options.select)
    selection, excluded = Selection(select), Selection(list(options.exclude or ()))

    def is_kept(leaf: Leaf) -> bool:
        return _is_selected(leaf, selection) > _is_selected(leaf, excluded)

    keeps = is_kept if options.changes_features else None
    first, *rest = (_selected(folder, keeps) for folder in declaring)
    for folder, other in zip(declaring[1:], rest, strict=True):
        _check_same(declaring[0], first, folder, other)
    if keeps is None:
        return first, None
    check_some_selected(options.select, selection.unmatched())
    for name, each in (("select", selection), ("exclude", excluded)):
        for pattern in each.unmatched():
            warnings.warn(
                f"{name} {pattern!r} matched none of the declared features.", stacklevel=2
            )
    return first, [pattern for leaf in first.leaves for pattern in _stored_patterns(leaf)]


def _selected(folder: TfdsFolder, keeps: Callable[[Leaf], bool] | None) -> Declaration:
    whole = declare(folder_features(folder))
    if keeps is None:
        return whole
    leaves = filter(keeps, whole.leaves)
    paths = {path for leaf in leaves for path in (*leaf.groups, leaf.path)}
    return declare(folder_features(folder, paths))


def _is_selected(leaf: Leaf, selection: Selection) -> bool:
    """By its own name, that of a dict around it, or that of a key that it is stored under."""
    stored = () if leaf.role == "unknown" else stored_tensors(leaf)
    # Every name is tried, so that each pattern knows that it matched.
    return sum(map(selection.matches, [leaf.key, *map("/".join, leaf.groups), *stored])) > 0


def _stored_patterns(leaf: Leaf) -> list[str]:
    if leaf.role == "unknown":
        return [glob.escape(leaf.key), f"{glob.escape(leaf.key)}/*"]
    return list(map(glob.escape, stored_tensors(leaf)))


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
