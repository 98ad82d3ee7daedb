"""`tfr stats`."""

from __future__ import annotations

import base64
import math
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import click

from tfrkit._cli.layout import encoded, heading, one_line, sample_note, write_json
from tfrkit._cli.options import (
    inputs_argument,
    json_option,
    number_option,
    reading_options,
    table_option,
)
from tfrkit._cli.terminal import say, write
from tfrkit._dataset.named_tables import RECORDS, open_table
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import open_reader
from tfrkit._errors import counted

if TYPE_CHECKING:
    from tfrkit._stats.report import CommonValue, FeatureStats, Histogram, Stats, ValueStats

_BARS = " ▁▂▃▄▅▆▇█"
_COMMON_SHOWN = 5
_VALUE_WIDTH = 24


@click.command("stats")
@json_option
@table_option
@number_option
@reading_options
@inputs_argument
def command(
    paths: list[str], reading: dict[str, Any], as_json: bool, table: str, number: int | None
) -> None:
    """Print value statistics for every feature.

    Example: tfr stats --select 'fare*' train.tfrecord
    """
    from tfrkit._dataset.statistics import gather_stats, table_stats

    reader = open_reader(paths, Options(**reading))
    if table == RECORDS:
        stats = gather_stats(reader.window(0, number))
    else:
        reader.make_replayable()
        stats = table_stats(reader, table, open_table(reader, table).head(number), sampled=False)
        stats = replace(stats, sampled=stats.records == number)
    if stats.sampled:
        say(sample_note(stats.records))
    if as_json:
        write_json(asdict(stats))
    else:
        write(encoded(_lines(stats)))


def _lines(stats: Stats) -> Iterator[str]:
    yield heading(stats.records, stats.record_type, stats.sampled)
    features = [*stats.features.values(), *stats.feature_lists.values()]
    parts = [stats.record_sizes, *features, *(feature.sizes for feature in features)]
    if any(part and part.approximate for part in parts):
        yield "~ marks what is approximate."
    if stats.record_sizes.count:
        yield from _block("Record sizes in bytes", _spread_rows(stats.record_sizes))
    unset = 0
    for note, group in (("", stats.features), (" feature list", stats.feature_lists)):
        for name, feature in group.items():
            if feature.missing == stats.records and feature.kind:
                unset += 1  # Only a message's definition gives a kind to what no record has.
                continue
            title = f"{one_line(name)} ({feature.kind or 'no kind'}{note})"
            yield from _block(title, _feature_rows(feature))
    if unset:
        yield from ("", f"Set in no record: {counted(unset, 'field')}, which --json lists.")


def _block(title: str, rows: Iterator[tuple[str, str]]) -> list[str]:
    return ["", title, *(f"  {label:13}{text}" for label, text in rows)]


def _feature_rows(feature: FeatureStats) -> Iterator[tuple[str, str]]:
    counts = [counted(feature.count, "value"), f"missing in {counted(feature.missing, 'record')}"]
    if feature.count and feature.kind != "bytes":
        counts.append(counted(feature.zeros, "zero"))
    if feature.count and feature.kind in ("float", "mixed"):
        counts += [f"{feature.nan:,} NaN", f"{feature.infinities:,} infinite"]
    yield "count", ", ".join(counts)
    yield from _spread_rows(feature)
    if feature.distinct:
        mark = _mark(feature, "distinct")
        yield "distinct", f"{mark}{feature.distinct:,}"
        common = feature.most_common[:_COMMON_SHOWN]
        yield "most common", ", ".join(f"{_value(item)} ({mark}{item.count:,})" for item in common)
    if feature.sizes:
        rows = dict(_spread_rows(feature.sizes))
        yield "bytes each", rows["values"]
        yield "histogram", rows["histogram"]


def _spread_rows(stats: ValueStats) -> Iterator[tuple[str, str]]:
    if stats.histogram is None:
        return
    figures = {"min": stats.min, "max": stats.max, "mean": stats.mean, "deviation": stats.std}
    yield "values", "  ".join(f"{word} {_number(value)}" for word, value in figures.items())
    mark = _mark(stats, "quantiles")
    shares = ((float(share), _number(value)) for share, value in stats.quantiles.items())
    yield "quantiles", "  ".join(f"{share:.0%}: {mark}{value}" for share, value in shares)
    bars = f"{_mark(stats, 'histogram')}|{_bars(stats.histogram)}|"
    yield "histogram", f"{_number(stats.min)} {bars} {_number(stats.max)}"


def _mark(stats: ValueStats, field: str) -> str:
    return "~" if field in stats.approximate else ""


def _bars(histogram: Histogram) -> str:
    """A bin is blank only if it is empty."""
    step = max(histogram.counts) / (len(_BARS) - 1)
    return "".join(_BARS[math.ceil(count / step)] for count in histogram.counts)


def _number(value: float | None) -> str:
    if value is None:
        return "overflows"
    is_whole = isinstance(value, int) or 1e5 <= abs(value) < 1e15
    return str(round(value)) if is_whole else f"{value:.6g}"


def _value(common: CommonValue) -> str:
    value = common.value
    if isinstance(value, dict):
        value = base64.b64decode(value["$base64"])
    if not isinstance(value, str | bytes):
        return _number(value)
    width = _VALUE_WIDTH if isinstance(value, str) else _VALUE_WIDTH // 4
    return repr(value[:width]) + ("..." if len(value) > width else "")
