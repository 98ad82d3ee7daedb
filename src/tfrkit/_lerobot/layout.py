"""The names that a LeRobot folder gives to its files, and to the columns that every one has."""

from __future__ import annotations

import re
from dataclasses import dataclass

INFO = "meta/info.json"
# Ours: the TFDS features that the folder was made from.
ORIGIN = "meta/tfds.json"
ORIGIN_VERSION = 1

FILES_PER_CHUNK = 1000
BOOKKEEPING = {
    "timestamp": "float32",
    "frame_index": "int64",
    "episode_index": "int64",
    "index": "int64",
    "task_index": "int64",
}


@dataclass(frozen=True)
class Version:
    """In v3.0 episodes share files, and in v2.1 each has its own."""

    version: str
    shares_files: bool
    data_path: str
    video_path: str
    episodes_path: str
    tasks_path: str


V3 = Version(
    "v3.0",
    True,
    "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
    "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
    "meta/episodes/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
    "meta/tasks.parquet",
)
V2 = Version(
    "v2.1",
    False,
    "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
    "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4",
    "meta/episodes.jsonl",
    "meta/tasks.jsonl",
)


def filled(template: str, **fields: int | str) -> str:
    """A path inside the folder, or a `ValueError`. `str.format` would obey any template."""

    def value(field: re.Match[str]) -> str:
        if field[1] not in fields:
            raise ValueError(f"the path {template!r} has the unknown field {field[0]}")
        return str(fields[field[1]]).zfill(int(field[2] or 0))

    return inside(re.sub(r"\{([^{}]*?)(?::0(\d)d)?\}", value, template))


def inside(path: str) -> str:
    if re.search(r"[\\:\x00]", path) or {"", ".."} & set(path.split("/")):
        raise ValueError(f"the path {path!r} does not stay inside the folder")
    return path
