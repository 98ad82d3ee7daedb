"""The options that every way of reading shares."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypedDict

from tfrkit._errors import UsageError
from tfrkit._framing.containers import CONTAINER_CHOICES
from tfrkit._framing.parts import Framing
from tfrkit._native import Selection
from tfrkit._storage.anchoring import anchored

if TYPE_CHECKING:
    from tfrkit._records.recognition import Named, Proto

_SPELLINGS = {"check_crc": "check_crc=False", "record": "-r"}


class ReadingKeywords(TypedDict, total=False):
    """The keywords of `tfrkit.open`, for the functions that pass them on."""

    record: Named
    select: str | Iterable[str] | None
    split: str | None
    proto: Proto
    container: str
    on_damage: str
    max_damaged: str | float | None
    check_crc: bool
    index_dir: str | os.PathLike[str] | None
    storage_options: Mapping[str, Any] | None
    on_bad_image: str
    exclude: str | Iterable[str] | None
    with_source: bool


@dataclass(frozen=True, kw_only=True)
class Options:
    """The same, checked and with their defaults."""

    record: Named = "auto"
    select: str | Iterable[str] | None = None
    split: str | None = None
    proto: Proto = None
    container: str = "auto"
    on_damage: str = "raise"
    max_damaged: str | float | None = None
    check_crc: bool = True
    index_dir: str | os.PathLike[str] | None = None
    storage_options: Mapping[str, Any] | None = None
    on_bad_image: str = "raise"
    exclude: str | Iterable[str] | None = None
    with_source: bool = False
    # The rest are no keywords. A reader finds the columns of `with_source` in its files' paths.
    source_kinds: tuple[tuple[str, bool], ...] = ()
    # The old and new names of a conversion's features.
    renames: tuple[tuple[str, str], ...] = ()
    # Whether `auto` goes on to the types that it leaves as `fields` for programs.
    prefers_names: bool = False

    def __post_init__(self) -> None:
        check_choice("container", self.container, CONTAINER_CHOICES)
        check_choice("on_damage", self.on_damage, ("raise", "skip"))
        check_choice("on_bad_image", self.on_bad_image, ("raise", "skip"))
        if self.max_damaged is not None:
            parse_share("max_damaged", self.max_damaged)
        for name in ("index_dir", "proto"):
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, anchored(path))
        for name in ("select", "exclude"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, _patterns(name, given))

    def selection(self) -> Selection | None:
        """A new one, which has matched nothing yet. `select` does not drop the source's columns."""
        excluded = Selection([*self.exclude]) if self.exclude else None
        if self.select is None:
            return excluded and Selection(["*"], excluded)
        sources = [name for name, _ in self.source_kinds if self.with_source]
        return Selection([*self.select, *sources], excluded)

    @property
    def unselected(self) -> Options:
        return replace(self, select=None, exclude=None, renames=())

    @property
    def as_stored(self) -> Options:
        """With no feature taken out or added."""
        return replace(self.unselected, with_source=False)

    @property
    def changes_features(self) -> bool:
        return self.select is not None or bool(self.exclude or self.with_source or self.renames)

    def refuse(self, names: tuple[str, ...], reason: str) -> None:
        """For the keywords that a job cannot honour, and must not ignore."""
        for name in (*names, "exclude", "with_source") if "select" in names else names:
            if getattr(self, name) != getattr(Options, name):
                flag = _SPELLINGS.get(name, f"--{name.replace('_', '-')}")
                raise UsageError(f"{reason}, so it does not take {flag}.")

    @property
    def framing(self) -> Framing:
        skips = self.on_damage == "skip" or self.max_damaged is not None
        return Framing(
            self.container, bool(self.check_crc), skips, self.index_dir, self.storage_options
        )


def _patterns(name: str, given: str | Iterable[str]) -> tuple[str, ...]:
    patterns = (given,) if isinstance(given, str) else tuple(given)
    for pattern in patterns:
        if not isinstance(pattern, str) or re.search("[\ud800-\udfff]", pattern):
            raise UsageError(f"{name} takes names and globs as text, not {pattern!r}")
    return patterns


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def parse_share(name: str, value: str | float) -> float:
    """`"1%"` or `0.01`, as a number from 0 to 1."""
    text = str(value).strip()
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise UsageError(f"{name} must be a share such as 1% or 0.01, not {value!r}")
    return share
