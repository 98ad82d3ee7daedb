"""An episode's rows, out of a Parquet file that may hold those of thousands."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tfrkit._lerobot.cells import tensor_values
from tfrkit._lerobot.metadata import ListedEpisode
from tfrkit._progress import Task
from tfrkit._storage.base import File
from tfrkit._tables.source import Seekable


class DataFile:
    """Holds the row groups that it read last, since one may be the whole file."""

    def __init__(self, file: File) -> None:
        self._file = pq.ParquetFile(Seekable(file, Task("", None)))
        for name in {"episode_index", "frame_index"} - set(self._file.schema_arrow.names):
            raise ValueError(f"the column {name!r} is missing")
        self._spans = list(map(self._episodes_in, range(self._file.num_row_groups)))
        self._held: tuple[list[int], pa.Table] | None = None

    def rows(self, episode: ListedEpisode) -> pa.Table:
        """In the order of their frames. Raises `ValueError` unless all of them are there."""
        groups = [n for n, (low, high) in enumerate(self._spans) if low <= episode.number <= high]
        if self._held is None or self._held[0] != groups:
            self._held = groups, self._file.read_row_groups(groups, use_threads=False)
        table = self._held[1]
        owners, frames = (
            tensor_values(table[name].combine_chunks(), ())
            for name in ("episode_index", "frame_index")
        )
        found = np.flatnonzero(owners == episode.number)
        if len(found) != episode.length:
            raise ValueError(f"it has {len(found):,} rows, but is listed with {episode.length:,}")
        return table.take(found[np.argsort(frames[found], kind="stable")])

    def _episodes_in(self, group: int) -> tuple[float, float]:
        """The least and the greatest that it may hold."""
        chunks = self._file.metadata.row_group(group)
        for chunk in map(chunks.column, reversed(range(chunks.num_columns))):
            found = chunk.statistics if chunk.path_in_schema == "episode_index" else None
            if found is not None and found.has_min_max:
                return found.min, found.max
        return 0, np.inf
