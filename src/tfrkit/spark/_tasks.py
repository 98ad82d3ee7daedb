"""Deals a dataset's files to tasks, by the rule of Spark's own file sources."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfrkit._dataset.splitting import split_parts

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from tfrkit._dataset.reader import Reader
    from tfrkit._framing.parts import Part


@dataclass(frozen=True)
class TaskSizes:
    most_bytes: int
    open_cost: int
    least_tasks: int

    @classmethod
    def of(cls, spark: SparkSession) -> TaskSizes:
        # A Spark Connect session has no context.
        cores = spark.sparkContext.defaultParallelism if hasattr(spark, "sparkContext") else 1
        return cls(
            _bytes_setting(spark, "spark.sql.files.maxPartitionBytes"),
            _bytes_setting(spark, "spark.sql.files.openCostInBytes"),
            int(spark.conf.get("spark.sql.files.minPartitionNum", None) or cores),
        )

    def deal(self, reader: Reader) -> list[list[Part]]:
        """Each task's parts, in the dataset's order: large files cut, and small ones gathered."""
        total = sum(map(self._cost, reader.parts))
        size = max(1, min(self.most_bytes, max(self.open_cost, total // self.least_tasks)))
        tasks: list[list[Part]] = [[]]
        held = 0
        for part in split_parts(reader, size):
            if tasks[-1] and held + (part.stored_bytes or 0) > size:
                tasks.append([])
                held = 0
            tasks[-1].append(part)
            held += self._cost(part)
        return tasks

    def _cost(self, part: Part) -> int:
        return (part.stored_bytes or 0) + self.open_cost


def _bytes_setting(spark: SparkSession, name: str) -> int:
    """Spark has checked the text already. Its units are powers of 1024."""
    number, unit = re.findall(r"([0-9]+)([a-z]?)", str(spark.conf.get(name)).lower())[0]
    return int(number) << 10 * "bkmgtp".index(unit)
