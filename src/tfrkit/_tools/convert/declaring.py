"""The TFDS features of a conversion's input: those that it declares, or else inferred ones."""

from __future__ import annotations

import glob
import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from tfrkit._errors import DataError, UsageError
from tfrkit._lerobot.notes import after_renaming
from tfrkit._tfds_info.features import FEATURES_NAME
from tfrkit._tools.convert.inferring import infer_declaration
from tfrkit._tools.convert.subset import check_some_selected
from tfrkit.tfds._declared import Declared
from tfrkit.tfds._example_spec import stored_tensors
from tfrkit.tfds._inference import declare
from tfrkit.tfds._restoring import Restorer

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._storage.tfds_folder import TfdsFolder
    from tfrkit._tfds_info.declaration import Declaration


@dataclass(frozen=True)
class Fitting:
    """How records come to fit a declaration: patterns for keys to keep and drop, and new names."""

    keys: list[str] | None = None
    dropped: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)


def declare_input(reader: Reader) -> tuple[Declaration, Fitting]:
    options, folders = reader.options, reader.inputs.folders
    names, exclude = dict(options.renames), list(options.exclude or ())
    select = None if options.select is None else list(options.select)
    declaring = [folder for folder in folders if folder.read(FEATURES_NAME) is not None]
    if not declaring:
        declaration = infer_declaration(reader)
        if not options.changes_features:
            return declaration, Fitting()
        stored, asked = [*(leaf.key for leaf in declaration.leaves), *names], options.selection()
        keys = [glob.escape(key) for key in stored if asked is None or asked.matches(key)]
        return declaration, Fitting(keys, names=names)
    others = [folder.path for folder in folders if folder not in declaring]
    others += [shard.file.path for shard in reader.inputs.shards if shard.split is None]
    if others:
        cause = f"it declares no features, so it cannot be merged with {declaring[0].path}"
        raise DataError(cause, others[0], advice="Convert it with --to tfds first.")
    restorers = [
        Restorer(Declared(folder, reader.inputs), select, decode=False, exclude=exclude)
        for folder in declaring
    ]
    trees = [restorer.features() for restorer in restorers]
    first, *rest = map(declare, trees)
    for folder, other in zip(declaring[1:], rest, strict=True):
        _check_same(declaring[0], first, folder, other)
    if not options.changes_features:
        return first, Fitting()
    check_some_selected(select, restorers[0].undeclared(select or ()))
    if not first.leaves:
        raise UsageError("--exclude leaves no feature, so every record would be empty.")
    for name, patterns in (("select", select or ()), ("exclude", exclude)):
        for pattern in restorers[0].undeclared(patterns):
            warnings.warn(
                f"{name} {pattern!r} matched none of the declared features.", stacklevel=2
            )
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
    fitting = Fitting(*restorers[0].stored_patterns(), stored_names)
    return after_renaming(declare(tree), moved), fitting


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
            raise UsageError(
                f"--rename cannot move {old + name!r} out of its dict {old[:-1]!r}: give the whole"
                f" new key, such as {old + key.rpartition('/')[2]!r}, or use tfrkit.tfds.Writer."
            )
        if (changed := key[len(old) :]) in tree:
            raise UsageError(f"--rename gives two features the name {new + changed!r}.")
        moved[old + name] = new + changed
        tree[changed] = _renamed(member, names, moved, f"{old}{name}/", f"{new}{changed}/")
    return tree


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
    theirs.tell_of_files_left_out(ours, folder.path, first.path)
