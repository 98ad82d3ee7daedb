"""One Spark cluster on loopback for all tests, with two executors in processes of their own."""

import atexit
import functools
import os
import sys

import pytest

from support import needs
from support.servers import HOST

_SETTINGS = {
    "spark.driver.host": HOST,
    "spark.driver.bindAddress": HOST,
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.executor.memory": "1g",
    "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    "spark.sql.shuffle.partitions": "2",
    "spark.task.maxFailures": "2",
}


@functools.cache
def _session():
    os.environ.update(
        SPARK_HOME=needs.module("pyspark").__path__[0],
        SPARK_LOCAL_IP=HOST,
        PYSPARK_PYTHON=sys.executable,
    )
    builder = needs.module("pyspark.sql").SparkSession.builder
    session = builder.master("local-cluster[2,1,1024]").config(map=_SETTINGS).getOrCreate()
    atexit.register(session.stop)
    needs.module("tfrkit.spark").register(session)
    return session


@pytest.fixture
def spark():
    return _session()
