"""dataset_info.json: the splits of a TFDS dataset, and the names of their shards."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from tfrkit._errors import DataError
from tfrkit._tfds_info import MAX_SHARDS

INFO_NAME = "dataset_info.json"
_DEFAULT_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"


@dataclass(frozen=True)
class SplitInfo:
    """One split. Early versions of TFDS did not record `shard_lengths`."""

    name: str
    shard_names: tuple[str, ...]
    shard_lengths: tuple[int, ...] | None


@dataclass(frozen=True)
class DatasetInfo:
    name: str
    version: str
    file_format: str
    splits: dict[str, SplitInfo]


def parse_info(text: bytes, path: str) -> DatasetInfo | None:
    """None for another tool's file of the same name, such as Hugging Face's."""
    import json

    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"not valid JSON ({error})", path) from error
    if not isinstance(document, dict) or not isinstance(document.get("splits"), list):
        return None
    try:
        name = str(document.get("name") or "")
        file_format = str(_field(document, "fileFormat", "file_format") or "tfrecord")
        splits = [_split(entry, name, file_format) for entry in document["splits"]]
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise DataError(f"its splits cannot be read ({error})", path) from error
    version = str(document.get("version") or "")
    return DatasetInfo(name, version, file_format, {split.name: split for split in splits})


def _field(message: dict[str, Any], *spellings: str) -> Any:
    return next((message[key] for key in spellings if message.get(key) is not None), None)


def _split(entry: dict[str, Any], dataset: str, file_format: str) -> SplitInfo:
    name = entry.get("name")
    if not isinstance(name, str):
        raise ValueError("a split has no name")
    listed = _field(entry, "shardLengths", "shard_lengths") or []
    if not isinstance(listed, list) or any(int(length) < 0 for length in listed):
        raise ValueError(f"the shard lengths of {name!r} are not a list of counts")
    count = len(listed) or int(_field(entry, "numShards", "num_shards") or 0)
    if count > MAX_SHARDS:
        raise ValueError(f"{name!r} has more than {MAX_SHARDS:,} shards")
    template = _field(entry, "filepathTemplate", "filepath_template") or _DEFAULT_TEMPLATE
    if count and not dataset and "{DATASET}" in template:
        raise ValueError("the dataset has no name, which its shards' names are made from")
    values = {"DATASET": dataset, "SPLIT": name, "FILEFORMAT": file_format}
    names = tuple(_shard_name(template, values, index, count) for index in range(count))
    if len(set(names)) < count:
        raise ValueError(f"the template {template!r} gives several shards one name")
    return SplitInfo(name, names, None if count and not listed else tuple(map(int, listed)))


def _shard_name(template: str, values: dict[str, str], index: int, count: int) -> str:
    total = f"{count:05}"
    number = str(index).zfill(len(total))
    values = values | {
        "SHARD_INDEX": number,
        "NUM_SHARDS": total,
        "SHARD_X_OF_Y": f"{number}-of-{total}",
    }
    name = re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), template)
    if {"", ".."} & set(name.split("/")):
        raise ValueError(f"the shard {name!r} is not inside the folder")
    return name
