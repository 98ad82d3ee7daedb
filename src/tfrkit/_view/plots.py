"""Numbers thinned out for plotting."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._view.texts import number_text

_MOST_POINTS = 1200
_MOST_LINES = 16


def plot(array: NDArray[Any]) -> dict[str, Any] | None:
    """A line for each column, or one line if there are too many. Null is a gap in a line."""
    if array.dtype.kind in "Oc" or array.size < 2:
        return None
    has_columns = array.ndim > 1 and len(array) > 1 and array[0].size <= _MOST_LINES
    columns = array.reshape(len(array) if has_columns else array.size, -1)
    with np.errstate(invalid="ignore"):
        values = columns.astype(np.float64)
    finite = np.isfinite(values)
    if not finite.any():
        return None
    values[~finite] = np.nan
    low, high = np.nanmin(values), np.nanmax(values)
    lines = _thinned(shares(values, low, high)).T.round(4).tolist()
    return {
        "lines": [[None if share != share else share for share in line] for line in lines],
        "length": len(columns),
        "low": number_text(columns[finite].min()),
        "high": number_text(columns[finite].max()),
        "notFinite": int((~finite).sum()),
    }


def shares(values: NDArray[Any], low: float, high: float) -> NDArray[np.float64]:
    """Where each lies from `low` to `high`, from 0 to 1."""
    # Halved, since the whole range of doubles does not fit in one.
    span = high / 2 - low / 2
    return np.asarray((values / 2 - low / 2) / span if span > 0 else values * 0 + 0.5)


def _thinned(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Keeps the least and the greatest of each stretch, so that no spike is lost."""
    if len(values) <= _MOST_POINTS:
        return values
    starts = np.linspace(0, len(values), _MOST_POINTS // 2, endpoint=False).astype(int)
    extremes = [np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]
    return np.stack(extremes, axis=1).reshape(_MOST_POINTS, -1)
