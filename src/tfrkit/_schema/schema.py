"""What a dataset's features hold."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from tfrkit._content.waymo import shapes_by_length
from tfrkit._errors import DataError, place
from tfrkit._records.base import Kind


@dataclass(frozen=True)
class Sighting:
    """The first record in which a feature has a kind."""

    kind: Kind
    path: str | None
    record: int
    offset: int | None

    def __str__(self) -> str:
        return f"{self.kind} in {place(self.path, self.record)}"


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
    # Of a feature list.
    min_steps: int | None = None
    max_steps: int | None = None
    # Of a mixed feature: a record of each kind, in the order met.
    conflict: tuple[Sighting, ...] = ()


@dataclass(frozen=True)
class Schema:
    """The fields are the keys of `tfr schema --json`. Features are in name order."""

    records: int
    features: dict[str, FeatureSchema]
    feature_lists: dict[str, FeatureSchema] = field(default_factory=dict)
    record_type: str = "example"
    sampled: bool = False
    # For messages that have a definition in place of features: each column's Arrow type.
    columns: dict[str, str] = field(default_factory=dict)

    def to_spec(self) -> dict[str, Any]:
        """A spec with which `parse` reads every record that this schema describes."""
        from tfrkit._schema.suggestion import suggest_spec

        refuse_mixed(self)
        return suggest_spec(self)


def true_shapes(schema: Schema) -> dict[str, tuple[int, ...]]:
    """Of the features of Waymo Open Motion that have several dimensions, and are stored flat."""
    features = schema.features.items()
    lengths = {
        name: each.max_length
        for name, each in features
        if each.max_length and each.min_length == each.max_length
    }
    return {name: shape for name, shape in shapes_by_length(lengths).items() if len(shape) > 1}


def span_text(least: int | None, most: int | None) -> str | None:
    return None if least is None else f"{least:,}" if least == most else f"{least:,} to {most:,}"


def refuse_mixed(schema: Schema) -> None:
    """Stops typed output if a feature has several kinds, and names a record of each."""
    advice = "A column has one type. Leave the feature out with --select, or read the files apart."
    for name, feature in (*schema.features.items(), *schema.feature_lists.items()):
        if feature.kind != "mixed":
            continue
        if len(feature.conflict) < 2:
            raise DataError(f"feature {name!r} holds several kinds.", advice=advice)
        first, second, *rest = feature.conflict
        others = " and ".join(map(str, (first, *rest)))
        cause = f"feature {name!r} holds {second.kind}, but {others}"
        raise DataError(cause, second.path, second.record, second.offset, advice)
