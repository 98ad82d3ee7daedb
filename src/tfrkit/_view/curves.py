"""The scalars of event files: for each tag, a curve of each run over its steps."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tfrkit._dataset.named_tables import open_table
from tfrkit._dataset.reader import Reader
from tfrkit._view.plots import shares
from tfrkit._view.stepping import SteppedPass
from tfrkit._view.texts import rough_text

_STRETCHES = 300
_MOST_TAGS = 300


@dataclass(frozen=True)
class _Curve:
    """Its finite points in the order of their steps, thinned out."""

    steps: NDArray[Any] = field(default_factory=lambda: np.zeros(0, np.int64))
    values: NDArray[Any] = field(default_factory=lambda: np.zeros(0))
    not_finite: int = 0
    last: float | None = None

    def longer(self, steps: NDArray[Any], values: NDArray[Any]) -> _Curve:
        finite = np.isfinite(values)
        all_steps = np.append(self.steps, steps[finite])
        all_values = np.append(self.values, values[finite])
        order = np.argsort(all_steps, kind="stable")
        kept = order[_extremes(all_steps[order], all_values[order])]
        not_finite = self.not_finite + int((~finite).sum())
        return _Curve(all_steps[kept], all_values[kept], not_finite, float(values[-1]))


def _extremes(steps: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    """The ends, and the least and the greatest of each stretch, so that no spike is lost."""
    if len(steps) <= 2 * _STRETCHES:
        return np.arange(len(steps))
    stretches = (shares(steps, steps[0], steps[-1]) * _STRETCHES).astype(int)
    by_value = np.lexsort((values, stretches))
    starts = np.flatnonzero(np.diff(stretches, prepend=-1))
    return np.unique([0, len(steps) - 1, *by_value[starts], *by_value[starts - 1]])


class Curves(SteppedPass):
    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self._reader = reader
        self._curves: dict[tuple[str, str], _Curve] = {}

    def steps(self) -> Generator[None, None, None]:
        self._curves = {}
        for batch in open_table(self._reader, "scalars").batches():
            grouped = pa.table(batch).group_by(["tag", "run"], use_threads=False)
            lists = grouped.aggregate([("step", "list"), ("value", "list")])
            for tag, run, *points in zip(
                *(lists[name] for name in ("tag", "run", "step_list", "value_list")), strict=True
            ):
                key = tag.as_py(), run.as_py()
                arrays = (each.values.fill_null(0).to_numpy() for each in points)
                self._curves[key] = self._curves.get(key, _Curve()).longer(*arrays)
            yield

    def charts(self) -> dict[str, Any]:
        """As far as they have been read."""
        is_finished = self.is_finished
        tags: dict[str, dict[str, _Curve]] = {}
        for (tag, run), curve in sorted(self._curves.copy().items()):
            tags.setdefault(tag, {})[run] = curve
        return {
            "finished": is_finished,
            "runs": sorted({run for curves in tags.values() for run in curves}),
            "tagCount": len(tags),
            "charts": [_chart(*pair) for pair in list(tags.items())[:_MOST_TAGS]],
        }


def _chart(tag: str, curves: dict[str, _Curve]) -> dict[str, Any]:
    each = curves.values()
    steps = np.concatenate([curve.steps for curve in each])
    values = np.concatenate([curve.values for curve in each])
    first, last, low, high = (
        pick(numbers).item() if len(numbers) else 0
        for numbers in (steps, values)
        for pick in (np.min, np.max)
    )
    return {
        "tag": tag,
        "runs": list(curves),
        "latest": [rough_text(curve.last) for curve in each],
        "steps": [f"{first:,}", f"{last:,}"],
        "places": [shares(curve.steps, first, last).round(4).tolist() for curve in each],
        "lines": [shares(curve.values, low, high).round(4).tolist() for curve in each],
        "low": rough_text(low),
        "high": rough_text(high),
        "notFinite": sum(curve.not_finite for curve in each),
    }
