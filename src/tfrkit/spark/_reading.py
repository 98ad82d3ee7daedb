"""`spark.read`: planned beside the driver, and run on executors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark.sql.datasource import DataSourceReader, InputPartition

from tfrkit._dataset.reader import open_reader
from tfrkit._errors import UsageError
from tfrkit._storage.inputs import Inputs
from tfrkit._tables.key_folders import folder_fields, folder_value, folder_values
from tfrkit.spark._columns import Columns
from tfrkit.spark._messages import in_spark_terms
from tfrkit.spark._schemas import to_arrow, to_spark

if TYPE_CHECKING:
    from pyspark.sql.types import StructType

    from tfrkit._framing.parts import Part
    from tfrkit._native import Chunk
    from tfrkit._records.base import RecordType
    from tfrkit.spark._settings import Settings
    from tfrkit.spark._tasks import TaskSizes


class Scan:
    """The files of one DataFrame, and where each of its columns comes from."""

    def __init__(self, settings: Settings, given: StructType | None) -> None:
        self.reader = open_reader(settings.paths, settings.reading)
        shards = self.reader.inputs.shards
        if pipes := [shard.file.path for shard in shards if shard.file.is_pipe]:
            raise UsageError(f"{pipes[0]}: executors cannot read a pipe. Save it to a file first.")
        from_folders = folder_fields(shard.relative for shard in shards)
        self.folder_keys = {field.name for field in from_folders}
        if given is not None:
            features = [field for field in to_arrow(given) if field.name not in self.folder_keys]
            self.columns, self.schema = Columns(self.reader, features), given
            return
        self.columns = Columns(self.reader, None)
        if shared := self.folder_keys.intersection(field.name for field in self.columns.fields):
            raise UsageError(
                f"{min(shared)!r} is both a feature and the key of a folder. Give a schema to take"
                " the folder's value, or load the folders themselves to take the feature's."
            )
        self.schema = to_spark([*self.columns.fields, *from_folders])


class FilesReader(DataSourceReader):
    def __init__(self, scan: Scan, sizes: TaskSizes) -> None:
        self._tasks = sizes.deal(scan.reader)
        self._schema = to_arrow(scan.schema)
        self._columns, self._folder_keys = scan.columns, scan.folder_keys
        self._reader = scan.reader.but(inputs=Inputs((), (), None), parts=[])

    def __getstate__(self) -> dict[str, object]:
        """Spark sends a copy with every task, which has no use for the others' files."""
        return vars(self) | {"_tasks": []}

    def partitions(self) -> Sequence[InputPartition]:
        return [InputPartition(parts) for parts in self._tasks]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        with in_spark_terms():
            for _, parts in groupby(
                partition.value, lambda part: folder_values(part.shard.relative)
            ):
                yield from self._read_folder(list(parts))

    def _read_folder(self, parts: list[Part]) -> Iterator[pa.RecordBatch]:
        constants = {
            field.name: folder_value(parts[0].shard, field)
            for field in self._schema
            if field.name in self._folder_keys
        }

        def batch(record_type: RecordType, chunk: Chunk) -> pa.RecordBatch:
            features = iter(self._columns.arrays(record_type, chunk))
            arrays = [
                pa.repeat(constants[name], len(chunk)) if name in constants else next(features)
                for name in self._schema.names
            ]
            return pa.RecordBatch.from_arrays(arrays, schema=self._schema)

        # Spark gives each task one core.
        return self._reader.over(parts).decode(batch, columns=len(self._schema), threads=1)
