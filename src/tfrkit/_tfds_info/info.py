"""dataset_info.json: the splits of a TFDS dataset, and the names of their shards."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tfrkit._errors import DataError
from tfrkit._tfds_info import MAX_SHARDS

INFO_NAME = "dataset_info.json"
_DEFAULT_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"
# The fields that tell of one folder's files, and so would be false of a copy.
_OF_THE_FILES = (
    "name", "version", "splits", "features", "fileFormat", "file_format",
    "alternativeFileFormats", "alternative_file_formats",
)  # fmt: skip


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
    # The whole file, with the fields that we have no use for.
    text: bytes = field(default=b"{}", repr=False, compare=False)

    def about(self) -> dict[str, Any]:
        """The description, the citation and all else that holds for a copy too."""
        return {key: value for key, value in self._document().items() if key not in _OF_THE_FILES}

    def without(self, *splits: str) -> DatasetInfo:
        document = self._document()
        document["splits"] = [entry for entry in document["splits"] if entry["name"] not in splits]
        return _from_document(document)

    def with_split(self, name: str, lengths: Sequence[int], payload_bytes: int) -> DatasetInfo:
        """Adds a split. Of one that is there already, only the counts that it lists change."""
        document = self._document()
        if name not in self.splits:
            new = {"name": name, "filepathTemplate": _DEFAULT_TEMPLATE}
            document["splits"].append(new | {"numBytes": "0", "shardLengths": []})
        for entry in document["splits"]:
            if entry["name"] == name:
                _update(entry, list(map(str, lengths)), "shardLengths", "shard_lengths")
                _update(entry, str(payload_bytes), "numBytes", "num_bytes")
                statistics = entry.get("statistics") or {}
                _update(statistics, str(sum(lengths)), "numExamples", "num_examples")
        return _from_document(document)

    def _document(self) -> Any:
        return parse_json(self.text, INFO_NAME)


def new_info(name: str, version: str, about: Mapping[str, Any]) -> DatasetInfo:
    """That of a dataset of TFRecord files with no splits yet."""
    own = {"name": name, "version": version, "fileFormat": "tfrecord"}
    return _from_document({**own, **about, "splits": []})


def parse_json(text: bytes, path: str) -> Any:
    import json

    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"not valid JSON ({error})", path) from error


def json_text(document: Any) -> bytes:
    import json

    return json.dumps(document, indent=2).encode() + b"\n"


def parse_info(text: bytes, path: str) -> DatasetInfo | None:
    """None for another tool's file of the same name, such as Hugging Face's."""
    document = parse_json(text, path)
    if not isinstance(document, dict) or not isinstance(document.get("splits"), list):
        return None
    return _read(document, text, path)


def _from_document(document: dict[str, Any]) -> DatasetInfo:
    return _read(document, json_text(document), INFO_NAME)


def _read(document: dict[str, Any], text: bytes, path: str) -> DatasetInfo:
    try:
        name = str(document.get("name") or "")
        file_format = str(_field(document, "fileFormat", "file_format") or "tfrecord")
        splits = [_split(entry, name, file_format) for entry in document["splits"]]
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise DataError(f"its splits cannot be read ({error})", path) from error
    version = str(document.get("version") or "")
    return DatasetInfo(name, version, file_format, {split.name: split for split in splits}, text)


def _field(message: dict[str, Any], *spellings: str) -> Any:
    return next((message[key] for key in spellings if message.get(key) is not None), None)


def _update(message: dict[str, Any], value: object, *spellings: str) -> None:
    message.update({key: value for key in spellings if key in message})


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
