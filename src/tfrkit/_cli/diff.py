"""`tfr diff`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import click

from tfrkit._cli.layout import one_line, table
from tfrkit._cli.options import json_option, reading_options
from tfrkit._cli.reports import print_report
from tfrkit._cli.status import BAD_DATA
from tfrkit._cli.terminal import say
from tfrkit._errors import counted
from tfrkit._stats.drift import Drift
from tfrkit._tools.diff import THRESHOLD, DiffReport, diff
from tfrkit._tools.diff.distributions import DriftReport

# The score of a feature whose two sides have next to no value in common.
_APART = 0.9


@click.command("diff")
@click.option("--unordered", is_flag=True, help="Ignore the order of the records.")
@click.option("--stats", is_flag=True, help="Rank features by how far their distributions moved.")
@click.option(
    "--threshold",
    type=float,
    metavar="SCORE",
    help=f"With --stats, the highest score that passes.  [default: {THRESHOLD}]",
)
@json_option
@reading_options
@click.argument("a", type=click.Path(readable=False))
@click.argument("b", type=click.Path(readable=False))
def command(a: str, b: str, reading: dict[str, Any], as_json: bool, **flags: Any) -> None:
    """Show where two datasets' records or distributions differ.

    Example: tfr diff --unordered train.tfrecord shuffled@8
    """
    report = diff(a, b, **flags, **reading)
    if isinstance(report, DriftReport):
        print_report(report, _ranking(report), as_json=as_json)
        if any(found.score > max(report.threshold, _APART) for found in report.features):
            say("--exclude NAME leaves out what is meant to move, such as ids and dates.")
    else:
        print_report(report, _lines(report), as_json=as_json)
        if (
            not flags["unordered"]
            and report.differing > abs(report.records_a - report.records_b) > 0
        ):
            say(
                "one missing record shifts all that follow it."
                " --unordered finds just the missing ones."
            )
    if not report.equal:
        raise click.exceptions.Exit(BAD_DATA)


def _lines(report: DiffReport) -> Iterator[str]:
    if report.equal:
        yield f"Both hold the same {counted(report.records_a, 'record')}."
        return
    for found in report.differences:
        feature = "" if found.feature is None else f", feature {found.feature!r}"
        yield f"record {found.record:,}{feature}"
        yield f"  A: {found.a}"
        yield f"  B: {found.b}"
    yield (
        f"Differences in {counted(report.differing, 'record')}."
        f" A holds {report.records_a:,} and B holds {report.records_b:,}."
    )


def _ranking(report: DriftReport) -> Iterator[str]:
    rows = [
        (
            one_line(found.name) + (" (list)" if found.is_list else ""),
            f"{found.score:.3f}",
            "*" if found.score > report.threshold else "",
            _change(found),
        )
        for found in report.features
    ]
    yield from table([("feature", "score", "", "largest change"), *rows], "<><<")
    moved = sum(found.score > report.threshold for found in report.features)
    yield (
        f"{moved:,} of {counted(len(rows), 'feature')} moved by more than {report.threshold:g}."
        f" A holds {counted(report.records_a, 'record')} and B holds {report.records_b:,}."
    )


def _change(found: Drift) -> str:
    if found.cause is None:
        return "none beyond sampling noise"
    change = getattr(found, found.cause)
    if found.cause == "kind":
        return "kind: {} to {}".format(*change)
    if found.cause == "presence":
        return "presence: {:.1%} to {:.1%} of records".format(*change)
    if found.cause == "share":
        return f"share of {_shown(change.value)}: {change.a:.1%} to {change.b:.1%}"
    if found.cause in ("new", "vanished"):
        values = f"{counted(change.distinct, 'value')} with a share of {change.share:.1%}"
        return f"{found.cause}: {values}, such as {_shown(change.most_common[0].value)}"
    return f"{found.cause}: divergence {change.divergence:.3f}"


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 40 else f"{text[:37]}..."
