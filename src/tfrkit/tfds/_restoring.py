"""From stored rows to episodes: the selected features, in their declared shapes."""

from __future__ import annotations

import glob
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from tfrkit._native import Chunk, Decoder, Selection
from tfrkit._tfds_info.leaf import Leaf, Path
from tfrkit.tfds._declared import Declared
from tfrkit.tfds._encoded import Encoded, Form, Home
from tfrkit.tfds._episode import Episode, Feature, Unshaped
from tfrkit.tfds._example_spec import stored_tensors
from tfrkit.tfds._features import folder_features
from tfrkit.tfds._values import MisfitError, Unpacker


class Restorer:
    """Any number of threads may use one at once."""

    def __init__(
        self,
        declared: Declared,
        select: Sequence[str] | None,
        *,
        decode: bool,
        exclude: Sequence[str] = (),
    ) -> None:
        self.declared, self.select, self.decode, self.exclude = declared, select, decode, exclude
        self._told: set[str] = set()
        named = (*declared.leaves, *declared.empty_dicts)
        left_out = [leaf for leaf in named if _is_selected(leaf, exclude)]
        self.chosen = chosen = [
            leaf
            for leaf in named
            if (select is None or _is_selected(leaf, select)) and leaf not in left_out
        ]
        self._empty = [leaf.path for leaf in chosen if leaf.is_empty_dict]
        self.leaves = [leaf for leaf in chosen if leaf.role != "unknown" and not leaf.is_empty_dict]
        self._plan = [
            (leaf, Unpacker(leaf), _form(leaf, decode=decode), declared.is_step(leaf))
            for leaf in self.leaves
        ]
        self.decodes = any(form and not form.stays_bytes for _, _, form, _ in self._plan)
        self._excluded = _with_inner([*exclude, *(glob.escape(leaf.key) for leaf in left_out)])
        self._patterns = ["*"] if exclude else None
        if select is not None:
            keys = [glob.escape(key) for leaf in self.leaves for key in stored_tensors(leaf)]
            self._patterns = [*keys, *_with_inner(select)]
        self._unmatched = self.undeclared(select or ())
        self._declared_keys = {*declared.stored, *(leaf.key for leaf in self.leaves)}
        self._groups = {
            "/".join(group): group
            for leaf in declared.leaves
            for group in ([*leaf.groups, leaf.path] if leaf.role == "unknown" else leaf.groups)
        }
        self._dicts = {"/".join(group) for leaf in declared.leaves for group in leaf.groups}
        self._texts = [leaf for leaf in self.leaves if leaf.role == "text" and not leaf.levels]
        self._unknown = [
            leaf for leaf in chosen if leaf.role == "unknown" and not leaf.is_empty_dict
        ]

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if name not in ("_selection", "_decoder")
        }

    def undeclared(self, patterns: Iterable[str]) -> list[str]:
        """Those that take in no declared feature."""
        named = (*self.declared.leaves, *self.declared.empty_dicts)
        return [each for each in patterns if not any(_is_selected(leaf, [each]) for leaf in named)]

    def stored_patterns(self) -> tuple[list[str] | None, list[str]]:
        """For the stored keys that are read, declared or not, and for those left out of them."""
        return self._patterns, self._excluded

    def features(self) -> Any:
        """The chosen ones, as a new tree that `tfds.Writer` takes."""
        paths = {path for leaf in self.chosen for path in (*leaf.groups, leaf.path)}
        return folder_features(self.declared.folder, paths)

    def narrowed(self, keys: Sequence[str]) -> Restorer:
        """One that reads only those of its features."""
        if self.select is not None:
            keys = [glob.escape(leaf.key) for leaf in self.chosen if _is_selected(leaf, keys)]
        narrower = Restorer(self.declared, keys, decode=self.decode, exclude=self.exclude)
        narrower._told, narrower._unmatched = self._told, []
        return narrower

    def reads(self, key: str) -> bool:
        return self._selection is None or self._selection.matches(key)

    def rows(self, chunk: Chunk) -> Iterator[dict[str, Any]]:
        return self._decoder.rows(chunk)

    def episodes(self, chunk: Chunk, rows: Iterable[dict[str, Any]]) -> Iterator[Episode]:
        nbytes = chunk.nbytes // max(len(chunk), 1)
        for index, row in enumerate(rows):
            origin, number, offset = chunk.place(index)
            yield self.episode(row, Home(origin.path, number, offset), nbytes)

    def episode(self, row: dict[str, Any], home: Home, nbytes: int) -> Episode:
        self._warn_of_unmatched(row)
        self._fill_texts(row)
        features: dict[Path, Feature] = {}
        steps = []
        for leaf, unpack, form, is_step in self._plan:
            try:
                values = unpack(row)
            except MisfitError as misfit:
                raise home.error(leaf.key, misfit) from None
            features[leaf.path] = Encoded(form, values, home) if form else values
            if is_step:
                steps.append((len(values), leaf.key))
        for path in self._empty:
            features[path] = Unshaped({})
        for key in sorted(row.keys() - self._declared_keys):
            features[self._place_of(key, row)] = Unshaped(row[key])
        return Episode(home, features, common_length(home, steps), nbytes)

    @cached_property
    def _selection(self) -> Selection | None:
        if self._patterns is None:
            return None
        return Selection(self._patterns, Selection(self._excluded) if self.exclude else None)

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(sequence=False, strict=True, selection=self._selection)

    def warn_once(self, message: str, category: type[Warning] = UserWarning) -> None:
        if message not in self._told:
            self._told.add(message)
            warnings.warn(message, category, stacklevel=2)

    def _place_of(self, key: str, row: Mapping[str, Any]) -> Path:
        """In the innermost declared dict that its name starts with, under the rest of its name."""
        if key in self._dicts:
            return (*self._groups[key], "")
        group = key
        while group := group.rpartition("/")[0]:
            if group in self._dicts or (group in self._groups and group not in row):
                return (*self._groups[group], key[len(group) + 1 :])
        return (key,)

    def _fill_texts(self, row: dict[str, Any]) -> None:
        for leaf in self._texts:
            if row.get(leaf.key) is None:
                row[leaf.key] = [b""]
                self.warn_once(
                    f"feature {leaf.key!r} is missing from some records, and is read as empty"
                    " there: features.json does not say whether a Text is optional."
                )

    def _warn_of_unmatched(self, row: Mapping[str, Any]) -> None:
        patterns, self._unmatched = self._unmatched, []
        for pattern in patterns:
            if not any(map(Selection(_with_inner([pattern])).matches, row)):
                self.warn_once(
                    f"select {pattern!r} matches nothing in features.json or the first record read."
                )

    def warn_of_unknown(self) -> None:
        if self.declared.leaves:
            for pattern in self.undeclared(self.exclude):
                self.warn_once(f"exclude {pattern!r} matches nothing in features.json.")
        if leaves := self._unknown:
            listed = ", ".join(f"{leaf.key!r} ({leaf.class_name})" for leaf in leaves)
            self.warn_once(
                f"{self.declared.features_path}: features of unknown classes are given as they"
                f" are stored: {listed}."
            )


def _with_inner(patterns: Sequence[str]) -> list[str]:
    return [*patterns, *(f"{pattern}/*" for pattern in patterns)]


def matches(pattern: str, key: str) -> bool:
    """Whether a name, a dict's name or a glob takes in that key."""
    return Selection(_with_inner([pattern])).matches(key)


def _is_selected(leaf: Leaf, patterns: Sequence[str]) -> bool:
    return any(map(Selection(_with_inner(patterns)).matches, [leaf.key, *stored_tensors(leaf)]))


def _form(leaf: Leaf, *, decode: bool) -> Form | None:
    *_, key = stored_tensors(leaf)
    return None if leaf.encoding in ("none", "file") else Form.of(leaf, key, decode=decode)


def common_length(home: Home, lengths: list[tuple[int, str]]) -> int:
    """Of the features of the steps, each given with its key. The odd one out is an error."""
    counts = [count for count, _ in lengths]
    if len(set(counts)) > 1:
        (count, key), *others = sorted(lengths, key=lambda each: counts.count(each[0]))
        usual, other = next(each for each in others[::-1] if each[0] != count)
        raise home.error(key, f"has {count:,} steps, but {other!r} has {usual:,}")
    return counts[0] if counts else 0
