"""The columns that say where a record came from: `_file`, `_record` and `key=value` folders."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Container, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tfrkit._errors import DataError, LossWarning
from tfrkit._tables.key_folders import folder_fields, folder_values

if TYPE_CHECKING:
    from tfrkit._dataset.options import Options
    from tfrkit._native import Chunk, Selection
    from tfrkit._storage.inputs import Shard

FILE, RECORD = "_file", "_record"


def source_kinds(shards: Sequence[Shard]) -> tuple[tuple[str, bool], ...]:
    """Each column's name, and whether it holds integers. A float feature would round a folder's."""
    own = {FILE: False, RECORD: True}
    keys = folder_fields(shard.file.path for shard in shards)
    return *own.items(), *(
        (key.name, pa.types.is_integer(key.type)) for key in keys if key.name not in own
    )


def tell_of_folders_left_out(shards: Sequence[Shard]) -> None:
    """For a job that writes the records elsewhere. A folder that all lie in is not a column."""
    try:
        found = [folder_values(shard.file.path) for shard in shards]
    except DataError:  # A key that comes twice is no column either.
        return
    below = {key for shard in shards for key in folder_values(shard.relative)}
    for key in dict.fromkeys(key for values in found for key in values):
        if key in below or len({values.get(key) for values in found}) > 1:
            warnings.warn(
                f"feature {key!r}: it is in the names of folders only, so the records will not"
                " have it. --with-source adds it.",
                LossWarning,
                stacklevel=2,
            )


class SourceColumns:
    """There are none without `with_source`."""

    def __init__(self, options: Options, selection: Selection | None) -> None:
        self.is_integer = {
            name: is_integer
            for name, is_integer in (options.source_kinds if options.with_source else ())
            if selection is None or selection.matches(name)
        }

    def beside(self, own: Container[str]) -> SourceColumns:
        """Those whose names the data does not use itself."""
        for name in filter(own.__contains__, self.is_integer):
            warnings.warn(f"--with-source leaves {name!r} as the data has it.", stacklevel=2)
        other = copy.copy(self)
        other.is_integer = {name: kind for name, kind in self.is_integer.items() if name not in own}
        return other

    def fields(self) -> list[pa.Field]:
        kinds = self.is_integer.items()
        return [pa.field(name, pa.int64() if is_int else pa.string()) for name, is_int in kinds]

    def arrays(self, chunk: Chunk) -> list[pa.Array]:
        columns = self.lists(chunk).values()
        return [
            pa.array(each, field.type) for each, field in zip(columns, self.fields(), strict=True)
        ]

    def lists(self, chunk: Chunk) -> dict[str, list[Any]]:
        """Each column's value for each record: None in a file that has no such folder."""
        columns: dict[str, list[Any]] = {name: [] for name in self.is_integer}
        for constants, numbers in self._runs(chunk) if columns else ():
            for name, values in columns.items():
                values += numbers if name == RECORD else [constants.get(name)] * len(numbers)
        return columns

    def _runs(self, chunk: Chunk) -> Iterator[tuple[dict[str, str | int], list[int]]]:
        """For each run of records from one file: what they share, and their numbers."""
        for path, places in groupby(map(chunk.place, range(len(chunk))), lambda at: at[0].path):
            texts = folder_values(path) | {FILE: path, RECORD: None}
            constants = {
                name: int(text) if is_integer else _as_utf8(text)
                for name, is_integer in self.is_integer.items()
                if (text := texts.get(name)) is not None
            }
            yield constants, [number for _, number, _ in places]


def _as_utf8(text: str) -> str:
    """A file's name may hold bytes that are not."""
    return text.encode(errors="backslashreplace").decode()
