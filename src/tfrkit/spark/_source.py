"""The class that Spark calls. It runs in a Python process beside the driver's JVM."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from pyspark.sql.datasource import DataSource

from tfrkit.spark._messages import in_spark_terms
from tfrkit.spark._reading import FilesReader, Scan
from tfrkit.spark._settings import Settings
from tfrkit.spark._tasks import TaskSizes
from tfrkit.spark._writing import FolderWriter

if TYPE_CHECKING:
    from pyspark.sql import SparkSession
    from pyspark.sql.types import StructType


class _Source(DataSource):
    sizes: ClassVar[TaskSizes]
    # Kept from `schema`, so that a DataFrame reads the very files that gave its columns.
    _scan: Scan | None = None

    def schema(self) -> StructType:
        with in_spark_terms():
            self._scan = Scan(Settings.of(self.options), None)
        return self._scan.schema

    def reader(self, schema: StructType) -> FilesReader:
        with in_spark_terms():
            return FilesReader(self._scan or Scan(Settings.of(self.options), schema), self.sizes)

    def writer(self, schema: StructType, overwrite: bool) -> FolderWriter:
        with in_spark_terms():
            return FolderWriter(Settings.of(self.options), schema, overwrite=overwrite)


def source_for(spark: SparkSession, format_name: str) -> type[DataSource]:
    """A source never sees its session, so its class carries what it needs of it."""

    class TFRecordSource(_Source):
        sizes = TaskSizes.of(spark)

        @classmethod
        def name(cls) -> str:
            return format_name

    return TFRecordSource
