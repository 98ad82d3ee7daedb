"""The dataset as a whole, as far as it has been counted."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any

import numpy as np

from tfrkit._content.description import size_text
from tfrkit._errors import Fault, counted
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
    damage = totals.damage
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
        "gaps": [_gap(*pair) for pair in islice(totals.gaps().items(), _MOST_LISTED)],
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


def _gap(before: int, faults: list[Fault]) -> dict[str, Any]:
    more = f", and {counted(len(faults) - 1, 'more fault')}" if faults[1:] else ""
    return {"before": before, "text": f"{faults[0]}{more}"}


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
                "counts": "record" if _is_single(surveyed.get(name)) else "value",
                "facts": [fact for fact in _facts(found, surveyed.get(name)) if fact[1]],
                **_chart(found, surveyed.get(name), classes, has_features),
            }


def _is_single(schema: FeatureSchema | None) -> bool:
    return schema is not None and schema.max_length == 1 and schema.max_steps is None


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
    found: FeatureStats, schema: FeatureSchema | None, classes: dict[int, str], is_float32: bool
) -> dict[str, Any]:
    """The commonest values where they tell the most, and else a histogram.

    Each value and bar has the `test` and `value` of the filter that finds its records.
    """
    common = found.most_common
    is_text = all(isinstance(each.value, str) for each in common)
    if found.sizes and not (is_text and (schema is None or schema.content == "text")):
        return _histogram(found.sizes, "size in bytes", "size within", is_float32)
    if found.histogram and found.distinct > len(common) and not classes:
        return _histogram(found, "", "within", is_float32)
    return {
        "common": [_common(each, found.count, classes, is_float32) for each in common],
        "estimated": "most_common" in found.approximate,
    }


def _common(
    common: CommonValue, total: int, classes: dict[int, str], is_float32: bool
) -> dict[str, Any]:
    value: Any = common.value
    if not isinstance(value, str | dict):
        text = classes.get(value, rough_text(value))
        value = classes.get(value) or _bound_text(value, is_float32)
    else:
        text = f"{value}…" if common.cut else str(value)
    return {
        "text": text,
        "count": common.count,
        "share": common.count / total,
        "test": "contains" if common.cut else "is",
        "value": value if isinstance(value, str) else None,
    }


def _histogram(stats: ValueStats, unit: str, test: str, is_float32: bool) -> dict[str, Any]:
    if stats.histogram is None:
        return {}
    bounds = [_bound_text(edge, is_float32) for edge in stats.histogram.edges]
    filters = [{"test": test, "value": f"{low} to {high}"} for low, high in pairwise(bounds)]
    if isinstance(stats.histogram.edges[-1], float):  # The last bar then includes its end.
        filters[-1] = {"test": "at least", "value": bounds[-2]}
    histogram = {
        "counts": stats.histogram.counts,
        "edges": list(map(rough_text, stats.histogram.edges)),
        "filters": filters,
        "low": rough_text(stats.min),
        "high": rough_text(stats.max),
        "unit": unit,
    }
    return {"histogram": histogram, "estimated": "histogram" in stats.approximate}


def _bound_text(number: float, is_float32: bool) -> str:
    """A filter rounds to the feature's type, so this is the least of that type not below it."""
    if isinstance(number, int) or not is_float32:
        return str(number)
    near = np.float32(number)
    return str(near if float(near) >= number else np.nextafter(near, np.float32("inf")))
