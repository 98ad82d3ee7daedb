"""What a dataset's features hold."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["bytes", "float", "int64"]


@dataclass(frozen=True)
class FeatureSchema:
    """One feature over all records. In a feature list, kinds and lengths are those of steps."""

    # None if it never has a kind, and "mixed" if it has several.
    kind: Kind | Literal["mixed"] | None
    # Records that have the key, whatever it holds.
    present: int
    no_kind: int
    empty: int
    min_length: int | None
    max_length: int | None
    # Of bytes: every value is UTF-8 "text", or an "image"; else "other".
    content: Literal["text", "image", "other"] | None = None


@dataclass(frozen=True)
class Schema:
    """The fields are the keys of `tfr schema --json`. Features are in name order."""

    records: int
    features: dict[str, FeatureSchema]
    feature_lists: dict[str, FeatureSchema] = field(default_factory=dict)
    record_type: str = "example"
    sampled: bool = False
