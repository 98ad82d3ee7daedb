"""A LeRobot folder's episodes as the records of an RLDS dataset."""

from __future__ import annotations

import io
import json
from collections.abc import Generator, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tfrkit._content import png
from tfrkit._content.images import encode_image
from tfrkit._content.video import BadVideo, frames_at
from tfrkit._errors import DataError, Fault
from tfrkit._lerobot import cells
from tfrkit._lerobot.columns import Column
from tfrkit._lerobot.declaring import Declaring, Rlds, is_depth_video
from tfrkit._lerobot.depth import depth_of
from tfrkit._lerobot.layout import BOOKKEEPING, ORIGIN
from tfrkit._lerobot.metadata import ListedEpisode, Metadata, reading
from tfrkit._lerobot.rows import DataFile
from tfrkit._progress import Task
from tfrkit._storage.base import File, Store, join
from tfrkit._storage.made import MadeFile, MadeFolder
from tfrkit._tables.losses import Losses
from tfrkit._tables.source import Seekable
from tfrkit._threads import ordered_map
from tfrkit.tfds._episode import nested
from tfrkit.tfds._features import DEFAULT_QUALITY
from tfrkit.tfds._item_encoder import ItemEncoder

# LeRobot's own allowance for a timestamp, in seconds.
_TOLERANCE = 1e-4
_VIDEO_READ_BYTES = 1 << 20


def episodes_of(store: Store, folder: str, info: File, text: bytes) -> MadeFolder:
    metadata = Metadata(store, folder, info, text)
    paths = list(dict.fromkeys(path for each in metadata.episodes for path in _paths(each)))
    origin, *found = store.files_named(folder, [ORIGIN, *paths])
    files = {path: file for path, file in zip(paths, found, strict=True) if file}

    def image_dtype(name: str) -> str:
        first = next((e for e in metadata.episodes if e.length and e.data_path in files), None)
        if first is None:
            return "uint8"
        with reading((file := files[first.data_path]).path):
            return cells.image_dtype(DataFile(file).rows(first)[name][0].as_py())

    with reading((origin or info).path):
        rlds = Declaring(
            metadata, json.loads(origin.read()) if origin else None, image_dtype
        ).rlds()
        ItemEncoder(rlds.declaration)
    maker = _ItemMaker(folder, rlds, metadata)
    splits: dict[str, list[MadeFile]] = {}
    # A file that several share is counted with the first, and so are those under `meta`.
    uncounted, shown = dict(files), set()
    extra = [*metadata.files, *filter(None, [origin])]
    for split, episodes in metadata.splits().items():
        splits[split] = []
        for data_path, run in groupby(episodes, lambda episode: episode.data_path):
            own = list(run)
            used = {path: files[path] for each in own for path in _paths(each) if path in files}
            members = [*extra, *(uncounted.pop(path) for path in used if path in uncounted)]
            name = f"{data_path} from episode {own[0].number}" if data_path in shown else data_path
            splits[split].append(EpisodeRun(join(folder, name), members, own, used, maker))
            shown.add(data_path)
            extra = []
    return MadeFolder.of(store, folder, rlds.declaration, splits)


def _paths(episode: ListedEpisode) -> list[str]:
    return [episode.data_path, *(clip.path for clip in episode.clips.values())]


class EpisodeRun(MadeFile):
    """Episodes whose rows are in one Parquet file. One that cannot be read is damage."""

    layout = "lerobot"

    def __init__(
        self,
        path: str,
        members: Sequence[File],
        episodes: Sequence[ListedEpisode],
        files: Mapping[str, File],
        maker: _ItemMaker,
    ) -> None:
        super().__init__(path, members, len(episodes))
        self._episodes, self._files, self._maker = episodes, files, maker

    def records(self, start: int, stop: int) -> Generator[bytes | Fault, None, None]:
        encoder, data = ItemEncoder(self._maker.rlds.declaration), None
        for episode in self._episodes[start:stop]:
            try:
                for path in _paths(episode):
                    if path not in self._files:
                        raise DataError("this file is missing", join(self._maker.folder, path))
                file = self._files[episode.data_path]
                with reading(file.path):
                    data = data or DataFile(file)
                    item = self._maker.item(episode, data.rows(episode), self._files)
                yield encoder.encode(item).payload(0)
            except DataError as error:
                cause = f"episode {episode.number:,}: {error.cause}"
                yield Fault(error.path or self.path, None, None, None, cause)


class _ItemMaker:
    def __init__(self, folder: str, rlds: Rlds, metadata: Metadata) -> None:
        self.folder, self.rlds = folder, rlds
        self._fps, self._features, self._tasks = metadata.fps, metadata.features, metadata.tasks
        self._losses = Losses()

    def item(
        self, episode: ListedEpisode, rows: pa.Table, files: Mapping[str, File]
    ) -> dict[str, Any]:
        item: dict[tuple[str, ...], Any] = {}
        if missing := [name for name in self._stored_names() if name not in rows.column_names]:
            raise ValueError(f"the column {missing[0]!r} is missing")
        times = cells.tensor_values(rows["timestamp"].combine_chunks(), ()).astype(float)
        self._tell_of_rest(rows, times)
        for column in self.rlds.columns:
            try:
                if column.dtype == "video":
                    values = self._frames(column, episode, times, files)
                else:
                    values = _values(column, rows[column.name].combine_chunks())
            except DataError:
                raise
            except ValueError as error:
                raise ValueError(f"feature {column.name!r} {error}") from None
            item[column.leaf.path] = values if column.is_step else values[0]
        if task := self.rlds.task:
            numbers = cells.tensor_values(rows["task_index"].combine_chunks(), ()).tolist()
            if unknown := set(numbers) - self._tasks.keys():
                raise ValueError(f"there is no task {min(unknown)}")
            texts = [self._tasks[number] for number in numbers]
            item[task.leaf.path] = texts if task.is_step else texts[0]
        steps = np.arange(len(rows))
        is_last = steps == len(rows) - 1
        is_done = "next.done" not in rows.column_names or np.any(rows["next.done"][-1:].to_pylist())
        flags = {"is_first": steps == 0, "is_last": is_last, "is_terminal": is_last & is_done}
        for name in self.rlds.flags:
            item[(*self.rlds.steps, name)] = flags[name]
        return nested(item.items())

    def _stored_names(self) -> list[str]:
        own = (column.name for column in self.rlds.columns if column.dtype != "video")
        return ["timestamp", "task_index", *own]

    def _tell_of_rest(self, rows: pa.Table, times: NDArray[Any]) -> None:
        if not np.isfinite(times).all():
            raise ValueError("a timestamp is not a number")
        if not np.allclose(times, np.arange(len(times)) / self._fps, 1e-6, _TOLERANCE):
            change = "it is left out, though it is not just the step's number over the rate"
            self._losses.tell("timestamp", "left out", change)
        for name in rows.column_names:
            if name not in self._features and name not in BOOKKEEPING:
                self._losses.tell(name, "left out", "it is left out, as info.json does not list it")

    def _frames(
        self, column: Column, episode: ListedEpisode, times: NDArray[Any], files: Mapping[str, File]
    ) -> list[Any]:
        feature, clip, leaf = self._features[column.name], episode.clips[column.name], column.leaf
        file, is_depth = files[clip.path], is_depth_video(feature)
        if not len(times):
            return []
        if times.min() < -_TOLERANCE or clip.start + times.max() + _TOLERANCE > clip.end:
            raise DataError("its steps go past its part of the video", file.path)
        if leaf.is_jpeg:
            change = f"frames of video become JPEGs of quality {DEFAULT_QUALITY}"
            self._losses.note(f"{change}, which changes their pixels a little")
        if feature.info.get("has_audio"):
            self._losses.tell(column.name, "audio", "its sound is left out")

        def encoded(pixels: NDArray[Any]) -> bytes:
            if is_depth:
                return png.encode_png(depth_of(pixels, feature.info, leaf.dtype))
            return encode_image(pixels, "jpeg" if leaf.is_jpeg else "png", DEFAULT_QUALITY)

        stream = io.BufferedReader(Seekable(file, Task("", None)), _VIDEO_READ_BYTES)
        wanted = (clip.start + times).tolist()
        try:
            frames = frames_at(stream, wanted, "gray12le" if is_depth else "rgb24")
            return list(ordered_map(encoded, frames))
        except BadVideo as error:
            raise DataError(f"the file {error}", file.path) from None


def _values(column: Column, stored: pa.Array) -> Any:
    """Raises a `ValueError` whose text follows the feature's name."""
    if not len(stored):
        return []
    stored = stored if column.is_step else stored[:1]
    if column.dtype == "image":
        return list(map(cells.image_value, stored.to_pylist()))
    if column.dtype != "string":
        shape: Any = column.leaf.full_shape[column.is_step :]
        return cells.tensor_values(stored, shape)
    if column.is_json:
        return list(map(cells.json_value, stored.to_pylist()))
    return [each if isinstance(each, str) else cells.json_cell(each) for each in stored.to_pylist()]
