"""The options of a read or a write, spelled as in linkedin/spark-tfrecord."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from tfrkit._dataset.options import Options
from tfrkit._errors import UsageError

_Value = TypeVar("_Value")

_NAMES = ("recordType", "codec", "onDamage", "split")
_RECORD_TYPES = {"Example": "example", "SequenceExample": "sequence_example", "ByteArray": "raw"}
_CODECS = {
    "none": None,
    "uncompressed": None,
    "gzip": "gzip",
    "deflate": "zlib",
    "org.apache.hadoop.io.compress.GzipCodec": "gzip",
    "org.apache.hadoop.io.compress.DeflateCodec": "zlib",
    "org.apache.hadoop.io.compress.DefaultCodec": "zlib",
}
_ON_DAMAGE = {"raise": "raise", "skip": "skip"}


@dataclass(frozen=True)
class Settings:
    paths: tuple[str, ...]
    reading: Options
    # Only for writing: a reader goes by the bytes.
    compression: str | None

    @classmethod
    def of(cls, options: Mapping[str, str]) -> Settings:
        """From Spark's mapping, whose keys are in lower case and match in any."""
        if unknown := sorted(set(options) - {"path", "paths", *map(str.lower, _NAMES)}):
            raise UsageError(f"there is no option {unknown[0]!r}: use {', '.join(_NAMES)}.")
        paths = json.loads(options.get("paths", "[]"))
        paths += [options["path"]] if "path" in options else []
        if not paths or {"", "-"} & set(paths):
            raise UsageError("give load() or save() the path of a file or folder.")
        reading = Options(
            record=_chosen(options, "recordType", _RECORD_TYPES, "auto"),
            on_damage=_chosen(options, "onDamage", _ON_DAMAGE, "raise"),
            split=options.get("split"),
        )
        # Hadoop, and so Spark, writes a local URL with one slash.
        located = tuple(re.sub(r"^file:/(?!/)", "/", path) for path in paths)
        return cls(located, reading, _chosen(options, "codec", _CODECS, None))


def _chosen(
    options: Mapping[str, str], name: str, choices: Mapping[str, _Value], default: _Value
) -> _Value:
    if not (given := options.get(name)):
        return default
    for choice, value in choices.items():
        if choice.lower() == given.lower():
            return value
    raise UsageError(f"{name} must be one of {', '.join(choices)}, not {given!r}.")
