"""Encoded episodes, kept in files until those before them are known and they can be numbered.

A run of episodes has `rows`, a Parquet file with a row group for each; `statistics`, with a line
of JSON for each; and an MP4 for each episode and camera.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tfrkit._errors import counted
from tfrkit._lerobot.encoding import encode_episodes
from tfrkit._lerobot.plan import Conversion
from tfrkit._lerobot.statistics import Statistics, as_lists
from tfrkit._progress import Task
from tfrkit._storage.base import File, Sink
from tfrkit._tables.losses import Losses
from tfrkit._tables.source import Seekable
from tfrkit.tfds._episode import Episode, Unshaped

_UNDECLARED = "it is left out, as features.json does not say what it is, of"


@dataclass(frozen=True)
class StagedEpisode:
    table: pa.Table
    statistics: dict[str, Statistics]
    videos: dict[str, File]


def stage(
    plan: Conversion, episodes: Iterable[Episode], create: Callable[[str], Sink]
) -> dict[str, Any]:
    """Gives a report for `tell_losses`, which JSON can hold."""
    remarks: Counter[tuple[str, str]] = Counter()
    empty = 0

    def with_steps() -> Iterator[Episode]:
        nonlocal empty
        for source in episodes:
            empty += not source.step_count
            if source.step_count:
                remarks.update((key, _UNDECLARED) for key in _undeclared_keys(source))
                yield source

    with ExitStack() as opened:
        encoded = encode_episodes(with_steps(), plan.columns, plan.task, plan.rate)
        for number, episode in enumerate(encoded):
            table = episode.table()
            if not number:
                lines = opened.enter_context(create("statistics"))
                sink = opened.enter_context(create("rows"))
                rows = opened.enter_context(pq.ParquetWriter(sink, table.schema))
            rows.write_table(table, row_group_size=episode.length)
            lines.write(json_line(as_lists(episode.statistics)))
            for camera, video in episode.videos.items():
                with create(f"{number}/{camera}") as file:
                    file.write(video)
            remarks.update(episode.remarks)
    return {"empty": empty, "remarks": [*remarks.items()]}


def _undeclared_keys(episode: Episode) -> Iterator[str]:
    for path, feature in episode.features.items():
        if isinstance(feature, Unshaped) and not isinstance(feature.value, dict):
            yield "/".join(path)


def staged(plan: Conversion, files: Mapping[str, File], task: Task) -> Iterator[StagedEpisode]:
    if not files:
        return
    rows = pq.ParquetFile(Seekable(files["rows"], task))
    for number, line in enumerate(files["statistics"].read().splitlines()):
        statistics = {
            name: {measure: np.array(value) for measure, value in measures.items()}
            for name, measures in json.loads(line).items()
        }
        videos = {camera: files[f"{number}/{camera}"] for camera in plan.cameras}
        task.done += len(line) + sum(video.size or 0 for video in videos.values())
        yield StagedEpisode(rows.read_row_group(number, use_threads=False), statistics, videos)


def tell_losses(reports: Iterable[Mapping[str, Any]]) -> None:
    remarks: Counter[tuple[str, str]] = Counter()
    empty, losses = 0, Losses()
    for report in reports:
        empty += report["empty"]
        remarks.update({tuple(remark): count for remark, count in report["remarks"]})
    if empty:
        losses.note(
            f"left out {counted(empty, 'episode')} with no steps, which LeRobot cannot hold"
        )
    for (key, remark), count in sorted(remarks.items()):
        losses.tell(key, remark, f"{remark} {counted(count, 'episode')}")


def json_line(document: Any) -> bytes:
    return json.dumps(document).encode() + b"\n"
