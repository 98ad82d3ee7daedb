"""The dataset as a whole, as far as it has been counted."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tfrkit._content.description import size_text
from tfrkit._parse.spec import DTYPES
from tfrkit._records.base import FeatureType
from tfrkit._records.type_names import type_name
from tfrkit._schema.schema import FeatureSchema, span_text
from tfrkit._stats.report import CommonValue, FeatureStats, ValueStats
from tfrkit._view.served import ServedDataset
from tfrkit._view.split import Split
from tfrkit._view.texts import rough_text

_MOST_LISTED = 1000


def overview(served: ServedDataset, split: Split, *, with_features: bool) -> dict[str, Any]:
    """Without the features and files, it is small enough to ask for often."""
    totals, splits = split.totals, served.splits.values()
    # First, so that what follows is at least as new.
    is_finished = all(each.totals.is_finished for each in splits)
    damage = served.reader.damage
    summary = {
        "finished": is_finished,
        "title": served.title,
        "recordType": served.reader.decoding.record_type.name,
        "split": split.name,
        "splits": [each.name for each in splits],
        "counted": totals.is_counted,
        "records": sum(totals.counts),
        "measured": totals.stats.records if totals.stats else 0,
        "error": totals.error,
        "faults": len(damage),
    }
    if not with_features:
        return summary
    files = [file for each in splits for file in _files(each)]
    return summary | {
        "size": size_text(sum(part.shard.file.size or 0 for part in split.reader.parts)),
        "damage": list(map(str, damage[:_MOST_LISTED])),
        "files": files[:_MOST_LISTED],
        "fileCount": len(files),
        "features": list(_features(split)),
    }


def _files(split: Split) -> Iterator[dict[str, Any]]:
    is_counted = split.totals.is_counted
    for part, count in zip(split.reader.parts, split.totals.counts, strict=True):
        file = part.shard.file
        yield {
            "path": file.path,
            "split": split.name,
            "size": "" if file.size is None else size_text(file.size),
            "records": count if count or is_counted else None,
        }


def _features(split: Split) -> Iterator[dict[str, Any]]:
    stats, schema = split.totals.stats, split.totals.schema
    if stats is None:
        return
    has_features = isinstance(split.reader.decoding.record_type, FeatureType)
    for measured, surveyed, is_list in (
        (stats.features, schema.features if schema else {}, False),
        (stats.feature_lists, schema.feature_lists if schema else {}, True),
    ):
        for name, found in measured.items():
            if not (found.count or has_features):  # A field that no message sets.
                continue
            classes = split.annotations.classes.get(name, {})
            kind = type_name(DTYPES[found.kind]) if found.kind in DTYPES else found.kind
            yield {
                "name": name,
                "type": (kind or "no kind") + (" feature list" if is_list else ""),
                # The statistics of a message name the parts of its maps in their own way.
                "canFilter": has_features,
                "facts": [fact for fact in _facts(found, surveyed.get(name)) if fact[1]],
                **_chart(found, surveyed.get(name), classes),
            }


def _facts(found: FeatureStats, schema: FeatureSchema | None) -> Iterator[tuple[str, str | None]]:
    if schema:
        yield "steps", span_text(schema.min_steps, schema.max_steps)
        yield "length", span_text(schema.min_length, schema.max_length)
    about = "≈ " if "distinct" in found.approximate else ""
    yield "distinct", f"{about}{found.distinct:,}"
    yield "mean", rough_text(found.mean)
    yield "std", rough_text(found.std)
    for name, count in (
        ("missing", found.missing),
        ("NaN", found.nan),
        ("infinite", found.infinities),
    ):
        yield name, f"{count:,}" if count else None


def _chart(
    found: FeatureStats, schema: FeatureSchema | None, classes: dict[int, str]
) -> dict[str, Any]:
    """The commonest values where they tell the most, and else a histogram."""
    common = found.most_common
    is_text = all(isinstance(each.value, str) for each in common)
    if found.sizes and not (is_text and (schema is None or schema.content == "text")):
        return _histogram(found.sizes, "size in bytes")
    if found.histogram and found.distinct > len(common) and not classes:
        return _histogram(found, "")
    return {
        "common": [_common(each, found.count, classes) for each in common],
        "estimated": "most_common" in found.approximate,
    }


def _common(common: CommonValue, total: int, classes: dict[int, str]) -> dict[str, Any]:
    is_number = isinstance(common.value, int | float)
    text = classes.get(common.value, rough_text(common.value)) if is_number else str(common.value)
    # The text of a float is rounded, so a filter on it would find nothing.
    is_exact = not common.cut and (not is_number or float(common.value).is_integer())
    return {
        "text": f"{text}…" if common.cut else text,
        "count": common.count,
        "share": common.count / total,
        "value": (str(common.value) if is_exact else None),
    }


def _histogram(stats: ValueStats, unit: str) -> dict[str, Any]:
    if stats.histogram is None:
        return {}
    histogram = {
        "counts": stats.histogram.counts,
        "edges": list(map(rough_text, stats.histogram.edges)),
        "low": rough_text(stats.min),
        "high": rough_text(stats.max),
        "unit": unit,
    }
    return {"histogram": histogram, "estimated": "histogram" in stats.approximate}
