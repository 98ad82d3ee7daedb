"""What a LeRobot folder says under `meta`. None of it is trusted."""

from __future__ import annotations

import json
import math
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from tfrkit._errors import DataError, Error
from tfrkit._lerobot.layout import BOOKKEEPING, V2, V3, Version, filled
from tfrkit._storage.base import File, Store, join
from tfrkit._storage.listing import files_below
from tfrkit._tables.losses import Losses
from tfrkit._tfds_info.features import MALFORMED
from tfrkit._tfds_info.info import parse_json

_Value = TypeVar("_Value")
# v2.0 differs from v2.1 only in its statistics.
_LAYOUTS = {"v3.0": V3, "v2.1": V2, "v2.0": V2}
_KINDS = {int: "a whole number", float: "a number", str: "text", dict: "an object", list: "a list"}
_USUAL_FIELDS = re.compile(r"episode_index|tasks|length|dataset_\w+_index|(data|videos|meta)/.*")


@dataclass(frozen=True)
class ListedFeature:
    """An entry of info.json. An image's shape has its channels last."""

    dtype: str
    shape: tuple[Any, ...]
    names: Any
    info: Mapping[str, Any]

    @property
    def is_depth(self) -> bool:
        return bool(self.info.get("is_depth_map") or self.info.get("video.is_depth_map"))


@dataclass(frozen=True)
class Clip:
    """Where an episode lies in a video, in seconds."""

    path: str
    start: float = 0
    end: float = math.inf


@dataclass(frozen=True)
class ListedEpisode:
    number: int
    length: int
    data_path: str
    clips: Mapping[str, Clip]


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Whatever is of the wrong form is a `DataError` that names the file."""
    try:
        yield
    except Error:
        raise
    except KeyError as error:
        raise DataError(f"{error} is missing", path) from error
    except (*MALFORMED, OSError, pa.ArrowException) as error:
        raise DataError(str(error).rstrip(". \n"), path) from error


def field(entry: Mapping[str, Any], name: str, kind: type[_Value]) -> _Value:
    """No number here may be negative."""
    value: Any = entry[name]
    if kind is int and type(value) is float and value.is_integer():  # As pandas may leave it.
        value = int(value)
    if type(value) is not kind and (type(value), kind) != (int, float):
        raise ValueError(f"{name!r} should be {_KINDS[kind]}, not {value!r:.60}")
    if kind in (int, float) and not 0 <= value < 2**63:
        raise ValueError(f"{name!r} cannot be {value!r:.60}")
    return value  # type: ignore[no-any-return]


class Metadata:
    """Paths in it are below the folder.

    Attributes:
        features: All but those that number the frames.
        episodes: In the order of their numbers.
        files: Those that were read.
    """

    def __init__(self, store: Store, folder: str, file: File, text: bytes) -> None:
        self._store, self._folder, self.files = store, folder, [file]
        with reading(file.path):
            self._info = info = parse_json(text, file.path)
            version = field(info, "codebase_version", str)
            if version not in _LAYOUTS:
                raise ValueError(f"this is LeRobot {version!r:.20}, not {' or '.join(_LAYOUTS)}")
            layout, self.fps = _LAYOUTS[version], field(info, "fps", float)
            if not self.fps:
                raise ValueError("'fps' cannot be 0")
            self.robot_type = info.get("robot_type")
            entries = field(info, "features", dict).items()
            self.features = {n: _feature(n, entry) for n, entry in entries if n not in BOOKKEEPING}
            self._cameras = [name for name, each in self.features.items() if each.dtype == "video"]
            total = field(info, "total_episodes", int)
            # So that a bad template is blamed on this file.
            self._episode(layout, _AnyPlace())
        self.episodes = self._read_episodes(layout)
        numbers = {episode.number for episode in self.episodes}
        if not len(numbers) == len(self.episodes) == total:
            listed = f"{len(self.episodes):,} are listed, with {len(numbers):,} numbers"
            raise DataError(f"'total_episodes' is {total:,}, but {listed}", file.path)
        self.tasks = self._read_tasks(layout) if total else {}

    def splits(self) -> dict[str, list[ListedEpisode]]:
        """Tools that add or remove episodes often leave these ranges as they were."""
        ranges = self._info.get("splits")
        splits = {}
        for name, text in ranges.items() if isinstance(ranges, dict) else ():
            ends = re.fullmatch(r"(\d{1,18}):(\d{1,18})", str(text))
            if ends and re.fullmatch(r"[\w-]+", name, re.ASCII) and name != "all":
                numbers = range(*map(int, ends.groups()))
                splits[name] = [each for each in self.episodes if each.number in numbers]
        covered = sorted(episode.number for split in splits.values() for episode in split)
        if splits and covered == [episode.number for episode in self.episodes]:
            return splits
        if ranges and list(splits) != ["train"]:
            message = "its splits do not hold each episode once, so all are read as train."
            warnings.warn(f"{self.files[0].path}: {message}", stacklevel=2)
        return {"train": self.episodes}

    def _read_episodes(self, layout: Version) -> list[ListedEpisode]:
        files: Sequence[File]
        if layout.shares_files:
            below = files_below(self._store, join(self._folder, "meta/episodes"))
            files = [file for file in below if file.name.endswith(".parquet")]
        else:
            files = [self._needed(layout.episodes_path)]
        episodes, others = [], set[str]()
        for file in files:
            with reading(file.path):
                for entry in self._rows(file):
                    episodes.append(self._episode(layout, entry))
                    others.update(entry)
        if others := {name for name in others if not _USUAL_FIELDS.fullmatch(name)}:
            listed = ", ".join(map(repr, sorted(others)))
            Losses().note(f"{self._folder}: fields in the list of episodes are left out: {listed}")
        return sorted(episodes, key=lambda episode: episode.number)

    def _episode(self, layout: Version, entry: Mapping[str, Any]) -> ListedEpisode:
        number = field(entry, "episode_index", int)

        def path(template: str, group: str, **fields: Any) -> str:
            if layout.shares_files:
                for name in "chunk_index", "file_index":
                    fields[name] = field(entry, f"{group}/{name}", int)
            else:
                chunk = number // (field(self._info, "chunks_size", int) or 1)
                fields |= {"episode_index": number, "episode_chunk": chunk}
            return filled(field(self._info, template, str), **fields)

        clips = {}
        for name in self._cameras:
            ends = ("from", "to") if layout.shares_files else ()
            times = (field(entry, f"videos/{name}/{end}_timestamp", float) for end in ends)
            clips[name] = Clip(path("video_path", f"videos/{name}", video_key=name), *times)
        return ListedEpisode(number, field(entry, "length", int), path("data_path", "data"), clips)

    def _read_tasks(self, layout: Version) -> dict[int, str]:
        file = self._needed(layout.tasks_path)
        with reading(file.path):
            # Before it had a name, the text was in the index that pandas makes.
            rows = ({"task": row.get("__index_level_0__")} | row for row in self._rows(file))
            return {field(row, "task_index", int): field(row, "task", str) for row in rows}

    def _needed(self, name: str) -> File:
        (file,) = self._store.files_named(self._folder, [name])
        if file is None:
            raise DataError("this file is missing", join(self._folder, name))
        return file

    def _rows(self, file: File) -> list[Any]:
        self.files.append(file)
        if file.name.endswith(".parquet"):
            table = pq.ParquetFile(pa.BufferReader(file.read()))
            names = [name for name in table.schema_arrow.names if not name.startswith("stats/")]
            return list(table.read(names, use_threads=False).to_pylist())
        lines = enumerate(file.read().splitlines(), 1)
        return [_json_object(line, number) for number, line in lines if line.strip()]


class _AnyPlace(dict[str, int]):
    def __missing__(self, name: str) -> int:
        return 0


def _json_object(line: bytes, number: int) -> dict[str, Any]:
    try:
        return {**json.loads(line)}
    except (TypeError, ValueError):
        raise ValueError(f"line {number:,} is not a JSON object") from None


def _feature(name: str, entry: Any) -> ListedFeature:
    try:
        dtype, shape = field(entry, "dtype", str), tuple(field(entry, "shape", list))
        names = entry.get("names")
        info = {**(entry.get("video_info") or {}), **(entry.get("info") or {})}
        if dtype in ("image", "video"):
            if len(shape) != 3 or not all(type(size) is int and size > 0 for size in shape):
                raise ValueError(f"{list(shape)!r:.60} is not the shape of an image")
            if shape[0] <= 4 and (shape[2] > 4 or str(names).startswith("['channel")):
                shape = (*shape[1:], shape[0])
    except MALFORMED as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"feature {name!r}: {reason}") from None
    return ListedFeature(dtype, shape, names, info)
