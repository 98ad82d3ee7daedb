"""A Waymo Scenario with each run of states or points as an array for each field.

As messages they are some 100,000 values, too many to walk through or to read.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tfrkit._records.base import RecordType, Row
from tfrkit._tools.contents import Contents, contents_of

# Each kind of map feature, and the field that has its points.
MAP_POINTS = {
    **dict.fromkeys(("driveway", "crosswalk", "speed_bump"), "polygon"),
    **dict.fromkeys(("lane", "road_line", "road_edge"), "polyline"),
}


def scenario_contents(row: Row, record_type: RecordType) -> Contents:
    """A field that only some messages of a run have is 0 in the others, as protobuf reads it."""
    for holder, name in _runs(row):
        run = holder[name]
        unset = {key: False if key == "valid" else 0.0 for key in sorted(set().union(*run))}
        holder[name] = {key: [each.get(key, zero) for each in run] for key, zero in unset.items()}
    contents = contents_of(row, record_type, None)
    for holder, name in _runs(contents.features):
        holder[name] = {key: np.asarray(values) for key, values in holder[name].items()}
    return contents


def _runs(scenario: Row) -> Iterator[tuple[Row, str]]:
    yield from ((track, "states") for track in scenario.get("tracks", ()) if "states" in track)
    for feature in scenario.get("map_features", ()):
        for kind, points in MAP_POINTS.items():
            if points in feature.get(kind, ()):
                yield feature[kind], points
