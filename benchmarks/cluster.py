"""Spark: `tabular` as a DataFrame, against parsing it with protobuf under `mapPartitions`."""

import os
import struct
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from harness import Bench, Job, print_table

SETTINGS = {
    "spark.master": "local[*]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
}


def run(bench: Bench) -> None:
    """In a process of its own, which takes the JVM with it."""
    find = "import importlib.util as u; print(u.find_spec('tfrecord').origin)"
    package = subprocess.check_output([bench.peer_python, "-c", find], text=True).strip()
    generated = Path(package).with_name("example_pb2.py")
    command = [sys.executable, __file__, bench.workload("tabular"), generated, str(bench.repeats)]
    environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    subprocess.run(command, env=environment, check=True)


def byte_ranges(path: str, count: int) -> list[tuple[int, int]]:
    """One for each core. The peer gets them, and its schema, for nothing."""
    size, starts = os.path.getsize(path), [0]
    with open(path, "rb") as file:
        while header := file.read(12):
            if file.seek(struct.unpack_from("<Q", header)[0] + 4, 1) >= size * len(starts) / count:
                starts.append(file.tell())
    return list(pairwise(starts))


def parsed(path: str, names: list[str], ranges: Iterable[tuple[int, int]]) -> Iterator[list[Any]]:
    """By hand, with protobuf's C parser and no checksums."""
    from example_pb2 import Example

    with open(path, "rb", buffering=1 << 20) as file:
        for start, end in ranges:
            file.seek(start)
            while file.tell() < end:
                (length,) = struct.unpack_from("<Q", file.read(12))
                features = Example.FromString(file.read(length)).features.feature
                file.read(4)
                yield [single_value(features[name]) if name in features else None for name in names]


def single_value(feature: Any) -> Any:
    kind = feature.WhichOneof("kind")
    value = getattr(feature, kind).value[0]
    return value.decode() if kind == "bytes_list" else value


def fastest(job: Job, repeats: int) -> float:
    """After one run that warms up the JVM and the workers."""
    times = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def compare(path: str, generated: str, repeats: int) -> None:
    from pyspark.sql import SparkSession

    import tfrkit.spark

    spark = SparkSession.builder.config(map=SETTINGS).getOrCreate()
    context = spark.sparkContext
    context.addPyFile(generated)
    tfrkit.spark.register(spark)
    schema = spark.read.format("tfrecord").load(path).schema
    ranges = byte_ranges(path, context.defaultParallelism)

    def by_hand() -> Any:
        rows = context.parallelize(ranges, len(ranges))
        rows = rows.mapPartitions(partial(parsed, path, schema.names))
        return spark.createDataFrame(rows, schema, verifySchema=False)

    def seconds(frame: Any) -> float:
        return fastest(lambda: frame().write.format("noop").mode("append").save(), repeats)

    frames = {
        "schema inferred": lambda: spark.read.format("tfrecord").load(path),
        "schema given": lambda: spark.read.format("tfrecord").schema(schema).load(path),
    }
    theirs, ours = seconds(by_hand), {case: seconds(frame) for case, frame in frames.items()}
    print_table(
        f"Spark {spark.version}: every column of `tabular`, in a session that is warm",
        ["Case", "Wall s", "`mapPartitions` wall s", "Ratio"],
        ([case, f"{s:.2f}", f"{theirs:.2f}", f"{theirs / s:.1f}×"] for case, s in ours.items()),
    )
    spark.stop()


if __name__ == "__main__":
    compare(sys.argv[1], sys.argv[2], int(sys.argv[3]))
