"""Columns from `key=value` folders."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import unquote

import pyarrow as pa

from tfrkit._errors import DataError

if TYPE_CHECKING:
    from tfrkit._storage.inputs import Shard

_NULL = "__HIVE_DEFAULT_PARTITION__"
_NARROWEST_FIRST = (pa.int32(), pa.int64(), pa.float64(), pa.date32())


def folder_values(path: str) -> dict[str, str | None]:
    """What the folders in a file's path say."""
    values: dict[str, str | None] = {}
    for folder in path.split("/")[:-1]:
        key, equals, value = map(unquote, folder.partition("="))
        if key in values:
            raise DataError(f"two of its folders name the column {key!r}", path)
        if key and equals:
            values[key] = None if value == _NULL else value
    return values


def folder_fields(paths: Iterable[str]) -> list[pa.Field]:
    texts: dict[str, set[str]] = {}
    for path in paths:
        for key, value in folder_values(path).items():
            texts.setdefault(key, set()).update([] if value is None else [value])
    return [pa.field(key, _exact_type(list(found))) for key, found in texts.items()]


def folder_value(shard: Shard, field: pa.Field) -> pa.Scalar:
    """Null for a file with no such folder below the path given."""
    text = folder_values(shard.relative).get(field.name)
    if text is None and not field.nullable:
        raise DataError(f"no folder gives {field.name!r}, which may not be null", shard.file.path)
    try:
        return pa.array([text], pa.string()).cast(field.type)[0]
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        cause = f"its folder gives {field.name!r} the value {text!r}, which is not {field.type}"
        raise DataError(cause, shard.file.path) from None


def _exact_type(texts: list[str]) -> pa.DataType:
    """The first type whose values print as they are written, so that `007` stays text."""
    for candidate in _NARROWEST_FIRST if texts else ():
        with suppress(pa.ArrowInvalid):
            if list(map(str, pa.array(texts).cast(candidate).to_pylist())) == texts:
                return candidate
    return pa.string()
