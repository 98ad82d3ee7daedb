"""One RLDS episode as LeRobot's rows, videos and statistics."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tfrkit._content.images import BadImage, ImageDecoder, WrongImageShape
from tfrkit._content.video import encode_video
from tfrkit._lerobot import cells
from tfrkit._lerobot.columns import CODEC, Column
from tfrkit._lerobot.statistics import ImageSample, Statistics, of_tensors
from tfrkit._tfds_info.leaf import Leaf
from tfrkit._threads import thread_count
from tfrkit.tfds._episode import Episode
from tfrkit.tfds._walking import peel, pick, resolved

# What may have to be told of a feature, with the number of episodes in which it happened.
ESCAPED = "bytes that are not UTF-8 are written as escapes such as \\xff in"
NOT_FINITE = "its statistics leave out the NaNs and infinities in"
BLANK = "it is empty, and so is the task, in"


def encode_episodes(
    sources: Iterable[Episode], columns: Sequence[Column], task: Column | None, rate: Fraction
) -> Iterator[EncodedEpisode]:
    """Each has at least one step. Its cameras go to several threads.

    Unlike `ordered_map` this reads on the calling thread: encoders start so many threads that glibc
    would keep an episode's worth of memory in each of its arenas.
    """
    cameras = [[each] for each in columns if each.is_picture]
    shares = [*cameras, [each for each in columns if not each.is_picture]]
    ahead = math.ceil(thread_count() / len(cameras)) if cameras else 0
    started: deque[tuple[EncodedEpisode, Iterator[None]]] = deque()

    def oldest() -> EncodedEpisode:
        episode, jobs = started.popleft()
        deque(jobs, 0)
        return episode

    pool = ThreadPoolExecutor(thread_count(), "tfrkit")
    try:
        for source in sources:
            episode = EncodedEpisode(source, columns, task, rate)
            started.append((episode, pool.map(episode.add, shares)))
            if len(started) > ahead:
                yield oldest()
        while started:
            yield oldest()
    finally:
        pool.shutdown(cancel_futures=True)


class EncodedEpisode:
    """All of an episode that does not depend on those before it, once every column is added."""

    def __init__(
        self, source: Episode, columns: Sequence[Column], task: Column | None, rate: Fraction
    ) -> None:
        self.length, self._rate = source.step_count, rate
        self._source, self._item = source, source.as_given()
        self.videos: dict[str, bytes] = {}
        self.remarks: set[tuple[str, str]] = set()
        # Their order is not left to the threads.
        self.statistics: dict[str, Statistics] = {c.name: {} for c in columns if c.is_measured}
        self._cells = dict.fromkeys(each.name for each in columns if each.dtype != "video")
        tasks = self._texts(task, self._steps(task)) if task else [""] * self.length
        if task and not all(tasks):
            self.remarks.add((task.leaf.key, BLANK))
        self._cells["task"] = pa.array(tasks)

    def add(self, columns: Iterable[Column]) -> None:
        for column in columns:
            with blaming(self._source, column.leaf):
                self._add(column, self._steps(column))

    def table(self) -> pa.Table:
        return cells.with_image_types(pa.table(self._cells))

    def _steps(self, column: Column) -> Any:
        """JSON may be long, and so an episode's own is not repeated."""
        value = resolved(pick(self._item, column.leaf.path))
        if column.is_step:
            return peel(value, 1)[0]
        return [value] * (1 if column.is_json else self.length)

    def _add(self, column: Column, steps: Any) -> None:
        name = column.name
        if column.is_picture:
            self._add_pictures(column, steps)
        elif column.is_json:
            texts = [*map(cells.json_cell, steps), *[""] * (self.length - len(steps))]
            self._cells[name] = pa.array(texts)
        elif column.dtype == "string":
            self._cells[name] = pa.array(self._texts(column, steps))
        else:
            values = np.asarray(steps).astype(column.dtype)
            self._cells[name] = cells.tensor_cells(values)
            if column.is_measured:
                self.statistics[name] = of_tensors(values)
                if not np.isfinite(values).all():
                    self.remarks.add((column.leaf.key, NOT_FINITE))

    def _texts(self, column: Column, steps: Sequence[bytes]) -> list[str]:
        texts = [data.decode(errors="backslashreplace") for data in steps]
        if list(map(str.encode, texts)) != list(steps):
            self.remarks.add((column.leaf.key, ESCAPED))
        return texts

    def _add_pictures(self, column: Column, files: Sequence[bytes]) -> None:
        sample = ImageSample(self.length)
        frames = _frames(column, files, sample)
        if column.dtype == "video":
            self.videos[column.name] = encode_video(frames, self._rate, CODEC)
        elif column.leaf.dtype == "float32":
            self._cells[column.name] = cells.image_cells(map(cells.encode_tiff, frames))
        else:
            # Each is decoded though it is copied, so that LeRobot is not the first to try.
            checked = (data for data, _ in zip(files, frames, strict=True))
            self._cells[column.name] = cells.image_cells(checked)
        self.statistics[column.name] = sample.statistics()


@contextmanager
def blaming(source: Episode, leaf: Leaf) -> Iterator[None]:
    try:
        yield
    except BadImage as error:
        reason = ": a camera has one size" if isinstance(error, WrongImageShape) else ""
        raise source.home.error(leaf.key, f"{error}{reason}") from None


def _frames(column: Column, files: Sequence[bytes], sample: ImageSample) -> Iterator[NDArray[Any]]:
    decoder = ImageDecoder(channels=column.shape[2], dtype=column.leaf.dtype)
    for step, data in enumerate(files):
        if not step or data != files[step - 1]:
            decoder.decode_into(data, pixels := np.empty(column.shape, column.leaf.dtype))
        if step in sample.steps:
            sample.add(pixels)
        yield pixels
