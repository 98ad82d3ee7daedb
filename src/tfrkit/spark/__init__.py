"""TFRecord as a Spark data source."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfrkit._errors import UsageError, import_extra

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

__all__ = ["register"]


def register(spark: SparkSession, *, name: str = "tfrecord") -> None:
    """Makes `spark.read.format(name)` and `df.write.format(name)` read and write TFRecord files.

    The size of reading tasks follows the session's `spark.sql.files` settings as they are now.
    """
    errors = import_extra("pyspark.errors", "spark")
    from tfrkit.spark._source import source_for

    try:
        spark.dataSource.register(source_for(spark, name))
    except errors.AnalysisException as error:
        if error.getCondition() != "DATA_SOURCE_ALREADY_EXISTS":
            raise
        raise UsageError(
            f"the format name {name!r} is taken, by a library such as spark-tfrecord or by another"
            ' session. Pass another: tfrkit.spark.register(spark, name="tfrkit").'
        ) from None
