"""Numbers staged episodes, and lays them out as a LeRobot folder of either version."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tfrkit._content.video import join_videos
from tfrkit._lerobot.cells import tensor_values
from tfrkit._lerobot.layout import (
    BOOKKEEPING,
    FILES_PER_CHUNK,
    INFO,
    ORIGIN,
    V2,
    V3,
    Version,
    filled,
)
from tfrkit._lerobot.plan import Conversion, no_steps
from tfrkit._lerobot.staging import StagedEpisode, json_line
from tfrkit._lerobot.statistics import Statistics, as_in_v2, as_lists, combined, of_tensors
from tfrkit._storage.base import File, Sink
from tfrkit._tfds_info.info import json_text

DATA_FILE_MB, VIDEO_FILE_MB = 100, 200
_EPISODES_PER_FILE = 1000
# LeRobot looks a task up in the index of a pandas frame.
_TASKS_METADATA = {
    "index_columns": ["task"],
    "columns": [
        {"name": name, "field_name": name, "pandas_type": kind, "numpy_type": dtype}
        | {"metadata": None}
        for name, kind, dtype in [("task_index", "int64", "int64"), ("task", "unicode", "object")]
    ],
}


class Assembler(ABC):
    """Takes episodes split by split. `create` starts a file by its name in the folder.

    Attributes:
        kept: The staged files that are part of the folder as they are, by their names in it.
    """

    layout: Version

    def __init__(self, plan: Conversion, create: Callable[[str], Sink]) -> None:
        self._plan, self._create = plan, create
        self.kept: dict[str, File] = {}
        self._episodes = self._frames = 0
        self._splits: Counter[str] = Counter()
        self._tasks: dict[str, int] = {}
        self._statistics: dict[str, Statistics] = {}

    def add(self, split: str, episode: StagedEpisode) -> None:
        table, tasks = episode.table.drop_columns("task"), episode.table["task"].to_pylist()
        steps, statistics = np.arange(len(tasks)), dict(episode.statistics)
        numbers = {
            "timestamp": steps / self._plan.fps,
            "frame_index": steps,
            "episode_index": np.full_like(steps, self._episodes),
            "index": self._frames + steps,
            "task_index": np.array([self._tasks.setdefault(t, len(self._tasks)) for t in tasks]),
        }
        for name, values in numbers.items():
            table = table.append_column(name, pa.array(values.astype(BOOKKEEPING[name])))
            statistics[name] = of_tensors(values)
        for name, own in statistics.items():
            so_far = self._statistics.get(name)
            self._statistics[name] = combined(so_far, own) if so_far else own
        entry = {"episode_index": self._episodes, "tasks": [*dict.fromkeys(tasks)]}
        self._place(
            entry | {"length": len(tasks)}, StagedEpisode(table, statistics, episode.videos)
        )
        self._episodes += 1
        self._frames += len(tasks)
        self._splits[split] += 1

    def close(self) -> None:
        if not self._episodes:
            no_steps()
        ends = zip(self._splits.items(), accumulate(self._splits.values()), strict=True)
        info = {
            "codebase_version": self.layout.version,
            "robot_type": self._plan.robot_type,
            "fps": self._plan.fps,
            "total_episodes": self._episodes,
            "total_frames": self._frames,
            "total_tasks": len(self._tasks),
            **self._finish(),
            "chunks_size": FILES_PER_CHUNK,
            "splits": {name: f"{end - count}:{end}" for (name, count), end in ends},
            "data_path": self.layout.data_path,
            "video_path": self.layout.video_path if self._plan.cameras else None,
            "features": self._plan.features(),
        }
        self._write(ORIGIN, json_text(self._plan.origin()))
        self._write(INFO, json_text(info))

    @abstractmethod
    def _place(self, entry: dict[str, Any], episode: StagedEpisode) -> None:
        """`entry` is the start of what the list of episodes says of it."""

    @abstractmethod
    def _finish(self) -> dict[str, int]:
        """Gives the fields of info.json that only this version has."""

    def _write(self, name: str, data: bytes) -> None:
        with self._create(name) as file:
            file.write(data)

    def _write_table(self, name: str, table: pa.Table) -> None:
        with self._create(name) as file:
            pq.write_table(table, file)


class V2Assembler(Assembler):
    layout = V2

    def __init__(self, plan: Conversion, create: Callable[[str], Sink]) -> None:
        super().__init__(plan, create)
        self._entries = create(V2.episodes_path)
        self._episode_statistics = create("meta/episodes_stats.jsonl")

    def _place(self, entry: dict[str, Any], episode: StagedEpisode) -> None:
        number = {"episode_index": self._episodes}
        fields = number | {"episode_chunk": self._episodes // FILES_PER_CHUNK}
        self._write_table(filled(V2.data_path, **fields), episode.table)
        for camera, video in episode.videos.items():
            self.kept[filled(V2.video_path, video_key=camera, **fields)] = video
        self._entries.write(json_line(entry))
        matrices = {
            each.name: tensor_values(episode.table[each.name].combine_chunks(), each.shape)
            for each in self._plan.columns
            if len(each.shape) > 1 and not each.is_picture
        }
        statistics = {
            name: as_in_v2(each, matrices.get(name)) for name, each in episode.statistics.items()
        }
        self._episode_statistics.write(json_line(number | {"stats": as_lists(statistics)}))

    def _finish(self) -> dict[str, int]:
        self._entries.close()
        self._episode_statistics.close()
        tasks = ({"task_index": number, "task": task} for task, number in self._tasks.items())
        self._write(V2.tasks_path, b"".join(map(json_line, tasks)))
        chunks = -(-self._episodes // FILES_PER_CHUNK)
        return {"total_videos": len(self.kept), "total_chunks": chunks}


class V3Assembler(Assembler):
    layout = V3

    def __init__(self, plan: Conversion, create: Callable[[str], Sink]) -> None:
        super().__init__(plan, create)
        self._entries: list[dict[str, Any]] = []
        self._data: tuple[Sink, pq.ParquetWriter] | None = None
        self._data_files = 0
        self._reels = {camera: _Reel(camera, plan, create) for camera in plan.cameras}

    def _place(self, entry: dict[str, Any], episode: StagedEpisode) -> None:
        table = episode.table
        if self._data and self._data[0].tell() + table.nbytes > DATA_FILE_MB << 20:
            self._close_data()
        if not self._data:
            sink = self._create(filled(V3.data_path, **_place_of(self._data_files)))
            self._data = sink, pq.ParquetWriter(sink, table.schema)
        self._data[1].write_table(table, row_group_size=len(table))
        entry |= _under("data", _place_of(self._data_files))
        entry |= {"dataset_from_index": self._frames, "dataset_to_index": self._frames + len(table)}
        for camera, video in episode.videos.items():
            entry |= _under(f"videos/{camera}", self._reels[camera].add(video, len(table)))
        for name, statistics in as_lists(episode.statistics).items():
            entry |= _under(f"stats/{name}", statistics)
        if len(self._entries) == _EPISODES_PER_FILE:
            self._write_entries()
        self._entries.append(entry)

    def _finish(self) -> dict[str, int]:
        self._close_data()
        self._write_entries()
        for reel in self._reels.values():
            reel.write()
        tasks = {"task_index": [*self._tasks.values()], "task": [*self._tasks]}
        metadata = {"pandas": json.dumps(_TASKS_METADATA)}
        self._write_table(V3.tasks_path, pa.table(tasks, metadata=metadata))
        self._write("meta/stats.json", json_text(as_lists(self._statistics)))
        return {"data_files_size_in_mb": DATA_FILE_MB, "video_files_size_in_mb": VIDEO_FILE_MB}

    def _close_data(self) -> None:
        for each in reversed(self._data or ()):
            each.close()
        self._data, self._data_files = None, self._data_files + 1

    def _write_entries(self) -> None:
        place = _place_of(self._entries[0]["episode_index"] // _EPISODES_PER_FILE)
        rows = [entry | _under("meta/episodes", place) for entry in self._entries]
        self._write_table(filled(V3.episodes_path, **place), pa.Table.from_pylist(rows))
        self._entries = []


class _Reel:
    """One camera's videos, joined into files of up to the usual size."""

    def __init__(self, camera: str, plan: Conversion, create: Callable[[str], Sink]) -> None:
        self._camera, self._plan, self._create = camera, plan, create
        self._videos: list[File] = []
        self._files = self._frames = self._size = 0

    def add(self, video: File, frames: int) -> dict[str, float]:
        """Gives where it will be."""
        if self._videos and self._size + (video.size or 0) > VIDEO_FILE_MB << 20:
            self.write()
        self._videos.append(video)
        self._size += video.size or 0
        start, self._frames = self._frames, self._frames + frames
        times = {"from_timestamp": start, "to_timestamp": self._frames}
        return _place_of(self._files) | {name: at / self._plan.fps for name, at in times.items()}

    def write(self) -> None:
        name = filled(V3.video_path, video_key=self._camera, **_place_of(self._files))
        with self._create(name) as sink:
            join_videos((video.read() for video in self._videos), self._plan.rate, sink)
        self._videos, self._files = [], self._files + 1
        self._frames = self._size = 0


def _place_of(file: int) -> dict[str, int]:
    return {"chunk_index": file // FILES_PER_CHUNK, "file_index": file % FILES_PER_CHUNK}


def _under(group: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{group}/{name}": value for name, value in fields.items()}
