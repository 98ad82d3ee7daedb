"""`image_size`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

from tfrkit._errors import UsageError
from tfrkit._storage.names import is_pattern
from tfrkit._tfds_info.leaf import Path
from tfrkit.tfds._encoded import Encoded, Form
from tfrkit.tfds._features import Image
from tfrkit.tfds._restoring import matches

if TYPE_CHECKING:
    from tfrkit.tfds._episode import Episode


def narrowest_first(keys: Iterable[Any]) -> list[Any]:
    """Names before globs, and the longer before the shorter."""
    return sorted(keys, key=lambda key: (is_pattern(str(key)), -len(str(key))))


class ImageSizes:
    """A key names images as they are declared or, before that, as `map` has left them."""

    def __init__(self, given: Any, declared_images: list[str]) -> None:
        sizes = given if isinstance(given, Mapping) else {"*": given}
        self._sizes = {key: _size(sizes[key]) for key in narrowest_first(sizes)}
        self._unseen = [
            key
            for key in sizes
            if isinstance(given, Mapping)
            and not any(matches(key, name) for name in declared_images)
        ]
        self._forms: dict[tuple[Path, str], Form | None] = {}

    def of(self, *keys: str) -> tuple[int, int] | None:
        found = (
            size for key in keys for pattern, size in self._sizes.items() if matches(pattern, key)
        )
        return next(found, None)

    def declared(self, tree: Any, above: str = "") -> Any:
        """A tree of features, whose images now have their new sizes."""
        for name, feature in tree.items():
            if isinstance(feature, dict):
                self.declared(feature, f"{above}{name}/")
            elif isinstance(feature, Image) and feature.shape and (size := self.of(above + name)):
                tree[name] = replace(feature, shape=(*feature.shape[:-3], *size, feature.shape[-1]))
        return tree

    def applied(self, episode: Episode, *, is_final: bool) -> Episode:
        features = episode.features
        for path, feature in features.items():
            if isinstance(feature, Encoded) and feature.form.decoder:
                old, key = feature.form, "/".join(path)
                if (path, old.key) not in self._forms:
                    self._unseen = [each for each in self._unseen if not matches(each, key)]
                    size = self.of(key, old.leaf.key)
                    self._forms[path, old.key] = size and Form.of(
                        old.leaf, old.key, decode=True, size=size
                    )
                if form := self._forms[path, old.key]:
                    features[path] = Encoded(form, feature.values, feature.home)
        if is_final and self._unseen:
            raise UsageError(f"image_size names {self._unseen[0]!r}, which matches no image.")
        return episode


def _size(given: Any) -> tuple[int, int]:
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    if not is_pair or not all(
        isinstance(side, Integral) and 0 < int(side) < 1 << 16 for side in given
    ):
        raise UsageError(f"image_size is (height, width), or a dict of them by key, not {given!r}")
    return int(given[0]), int(given[1])
