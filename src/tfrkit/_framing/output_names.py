"""What an output is to be, from what the user asked for and its name."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tfrkit._errors import UsageError

RECORD_FORMATS = ("tfrecord", "array_record")
SUFFIX_FORMATS = {
    **dict.fromkeys(("array_record", "arrayrecord"), "array_record"),
    **dict.fromkeys(("parquet", "parq", "pq"), "parquet"),
    **dict.fromkeys(("arrow", "feather", "ipc"), "arrow"),
    **dict.fromkeys(("jsonl", "ndjson", "json"), "jsonl"),
    "csv": "csv",
}
# A TFRecord file may have any name, but under one of these it would be taken for something else.
_OTHER_SUFFIXES = (
    r"7z|br|bz2|lz4|lzma|rar|snappy|sz|tar|tgz|xz|zip|zstd?"
    r"|avro|bagz?|db|duckdb|h5|hdf5?|lance|l?mdb|mat|mcap|nc|np[yz]|orc|riegeli|sqlite3?|zarr"
    r"|ckpt|onnx|pickle|pkl|pth?|safetensors|tflite"
    r"|docx?|html?|md|pbtxt|pdf|py|textproto|toml|tsv|txt|xlsx?|xml|ya?ml"
    r"|avif|bmp|exr|gif|heic|jp2|jpe?g|png|svg|tiff?|webp"
    r"|aac|avi|flac|m4[av]|mkv|mov|mp[34]|mpe?g|og[gv]|opus|wav|webm"
)


def suffix_of(path: str) -> str:
    name = re.sub(r"@[0-9]+|-[0-9]+-of-[0-9]+", "", path.rpartition("/")[2].lower())
    _, dot, suffix = name.removesuffix(".gz").rpartition(".")
    return suffix if dot else ""


def choose_format(to: str | None, path: str, formats: Sequence[str] = RECORD_FORMATS) -> str:
    suffix = suffix_of(path)
    if to is None:
        to = SUFFIX_FORMATS.get(suffix, "tfrecord")
        if to not in formats or re.fullmatch(_OTHER_SUFFIXES, suffix):
            advice = f"Choose another name, or use --to {'|'.join(formats)}."
            raise UsageError(f"{path}: .{suffix} files cannot be written here. {advice}")
    if to not in formats:
        raise UsageError(f"to must be one of {', '.join(formats)}, not {to!r}")
    return to


def choose_compression(compression: str | None, path: str) -> str | None:
    """`"gzip"`, `"zlib"` or None, from what the user asked for and the output's name."""
    name = str(compression).lower()
    if name == "auto":
        return "gzip" if re.search(r"\.gz(@[0-9]+)?$", path, re.IGNORECASE) else None
    if name not in ("none", "gzip", "zlib"):
        raise UsageError(f"compression must be one of auto, none, gzip, zlib, not {compression!r}")
    return None if name == "none" else name
