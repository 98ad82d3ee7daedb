"""A Spark context for one job, and Spark's failures as errors of ours."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark import RDD, Accumulator, AccumulatorParam, SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from tfrkit._errors import Error, MissingExtraError, StorageError, UsageError
from tfrkit._progress import Task

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_OWNER = "spark.tfrkit.owner"
_ON_THIS_MACHINE = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
}


@contextmanager
def spark_context(spark: object, *, own_bar: bool = False) -> Iterator[SparkContext]:
    """That of a session, or one started on a master URL and stopped afterwards.

    For a job that has its `own_bar`, one that is started here shows none.
    """
    if isinstance(spark, str):
        with _started(spark, own_bar) as context:
            yield context
    elif isinstance(spark, SparkSession) and hasattr(spark, "sparkContext"):
        yield spark.sparkContext
    else:
        raise UsageError("spark must be a master URL or a SparkSession, and not of Spark Connect.")


@contextmanager
def _started(master: str, own_bar: bool) -> Iterator[SparkContext]:
    mark = os.urandom(8).hex()  # A context that was running already does not have it.
    settings = {"spark.app.name": "tfr", "spark.master": master, _OWNER: mark}
    if own_bar:
        settings["spark.ui.showConsoleProgress"] = "false"
    if master.startswith("local"):
        settings |= _ON_THIS_MACHINE
        # Workers would take the first Python on the PATH, which may not have tfrkit.
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    try:
        context = SparkContext.getOrCreate(SparkConf().setAll(list(settings.items())))
    except (Py4JError, PySparkException) as error:
        raise UsageError(
            f"Spark did not start on {master!r}: {_cause(error)}. It needs Java, and a master"
            " such as local[*], yarn or spark://host:7077."
        ) from error
    is_ours = context.getConf().get(_OWNER) == mark
    if not is_ours and context.master != master:
        raise UsageError(f"Spark is running already, on {context.master}: pass its session.")
    try:
        yield context
    finally:
        if is_ours:
            context.stop()


def run_tasks(
    partitions: RDD[_Item], task: Callable[[int, Iterator[_Item]], _Result]
) -> list[_Result]:
    """The result for each partition. An error of ours comes back whole, and is raised here."""

    def outcome(index: int, items: Iterable[_Item]) -> list[Any]:
        try:
            return [task(index, iter(items))]
        except Error as error:
            return [error]

    try:
        outcomes = partitions.mapPartitionsWithIndex(outcome).collect()
    except (Py4JError, PySparkException) as error:
        if "No module named 'tfrkit'" in str(error):
            raise MissingExtraError("the executors' Python needs tfrkit too.") from error
        raise StorageError(f"the Spark job failed: {_cause(error)}.") from error
    for failure in (each for each in outcomes if isinstance(each, Error)):
        raise failure
    return outcomes


def each_in_a_task(
    context: SparkContext, work: Callable[[_Item], _Result], items: Sequence[_Item]
) -> list[_Result]:
    if not items:
        return []
    return run_tasks(context.parallelize(items, len(items)), lambda _, one: work(next(one)))


def shared_progress(context: SparkContext, task: Task) -> Accumulator[Task]:
    """What Spark's tasks add to it reaches `task` as each of them ends."""
    return context.accumulator(task, _Progress())


class _Progress(AccumulatorParam[Task]):
    def zero(self, value: Task) -> Task:
        return Task("", None)

    def addInPlace(self, value1: Task, value2: Task) -> Task:
        value1.done += value2.done
        return value1


def _cause(error: Exception) -> str:
    """The innermost exception's line, without the Java and Python stacks around it."""
    lines = re.findall(r"[\w.]+(?:Error|Exception): .+", str(error))
    return str(lines[-1] if lines else error).strip().rstrip(".")
