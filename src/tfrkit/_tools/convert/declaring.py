"""The TFDS features of a conversion's input: those that it declares, or else inferred ones."""

from __future__ import annotations

import glob
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from tfrkit._errors import DataError, LossWarning, UsageError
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


@dataclass(frozen=True)
class Fitting:
    """How records come to fit a declaration: patterns for the keys to keep, and new names."""

    keys: list[str] | None = None
    names: dict[str, str] = field(default_factory=dict)


def declare_input(reader: Reader) -> tuple[Declaration, Fitting]:
    options, folders = reader.options, reader.inputs.folders
    names = dict(options.renames)
    declaring = [folder for folder in folders if folder.read(FEATURES_NAME) is not None]
    if not declaring:
        declaration = infer_declaration(reader)
        if not options.changes_features:
            return declaration, Fitting()
        stored, asked = [*(leaf.key for leaf in declaration.leaves), *names], options.selection()
        keys = [glob.escape(key) for key in stored if asked is None or asked.matches(key)]
        return declaration, Fitting(keys, names)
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
    trees = [_selected(folder, keeps) for folder in declaring]
    first, *rest = map(declare, trees)
    for folder, other in zip(declaring[1:], rest, strict=True):
        _check_same(declaring[0], first, folder, other)
    if keeps is None:
        return first, Fitting()
    check_some_selected(options.select, selection.unmatched())
    if not first.leaves:
        raise UsageError("--exclude leaves no feature, so every record would be empty.")
    for name, each in (("select", selection), ("exclude", excluded)):
        for pattern in each.unmatched():
            warnings.warn(
                f"{name} {pattern!r} matched none of the declared features.", stacklevel=2
            )
    keys = [pattern for leaf in first.leaves for pattern in _stored_patterns(leaf)]
    moved: dict[str, str] = {}
    tree = _renamed(trees[0], names, moved)
    for old in sorted(names.keys() - moved.keys()):
        warnings.warn(f"rename {old!r} matched none of the declared features.", stacklevel=2)
    stored_names: dict[str, str] = {}
    for leaf in (each for each in first.leaves if moved.get(each.key, each.key) != each.key):
        if leaf.role == "unknown":
            raise UsageError(f"--rename cannot tell under which keys {leaf.key!r} is stored.")
        stored_names |= {
            key: moved[leaf.key] + key[len(leaf.key) :] for key in stored_tensors(leaf)
        }
    return declare(tree) if names else first, Fitting(keys, stored_names)


def _renamed(
    tree: Any, names: dict[str, str], moved: dict[str, str], old: str = "", new: str = ""
) -> Any:
    """Changes the dicts in place, and adds each feature's and dict's new key to `moved`."""
    members = list(tree.items()) if isinstance(tree, dict) else []
    if members:
        tree.clear()
    for name, member in members:
        key = names.get(old + name, old + name)
        if not key.startswith(old):
            raise UsageError(f"--rename cannot move {old + name!r} out of its dict {old[:-1]!r}.")
        if (changed := key[len(old) :]) in tree:
            raise UsageError(f"--rename gives two features the name {new + changed!r}.")
        moved[old + name] = new + changed
        tree[changed] = _renamed(member, names, moved, f"{old}{name}/", f"{new}{changed}/")
    return tree


def _selected(folder: TfdsFolder, keeps: Callable[[Leaf], bool] | None) -> Any:
    whole = folder_features(folder)
    if keeps is None:
        return whole
    leaves = filter(keeps, declare(whole).leaves)
    paths = {path for leaf in leaves for path in (*leaf.groups, leaf.path)}
    return folder_features(folder, paths)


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
