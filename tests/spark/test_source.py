"""What needs a running Spark. The rest of the source is tested without one, in test_planning."""

import gzip
import os

import pytest

import tfrkit

from support.examples import Empty, example, read_example, sequence_example, write_examples
from support.numbered import flip, payloads, places, write_numbered, write_shards
from support.records import unframe, write_records
from support.spark import spark
from support.stores import hdfs

__all__ = ["hdfs", "spark"]


def written(folder):
    return [
        record for part in sorted(folder.glob("part-*")) for record in unframe(part.read_bytes())
    ]


def save(frame, folder, mode="append", **options):
    frame.write.format("tfrecord").options(**options).mode(mode).save(str(folder))


def load(spark, path, **options):
    return spark.read.format("tfrecord").options(**options).load(str(path))


@pytest.mark.smoke
def test_examples_come_back_as_the_same_records(spark, tmp_path):
    rows = [
        {"id": [1], "text": ["é"], "blob": [b"\xff"], "list": [0.5, 2.0], "both": None, "no": None},
        {"id": [2], "list": Empty("float"), "both": [7], "no": None},
        {"id": [3], "no": None},
    ]
    frame = load(spark, write_examples(tmp_path / "in", rows))
    assert frame.schema.simpleString() == (
        "struct<blob:binary,both:bigint,id:bigint,list:array<float>,no:void,text:string,"
        "_tfrkit_no_kind:array<string>>"
    )
    assert tuple(frame.first()) == (b"\xff", None, 1, [0.5, 2.0], None, "é", ["both"])
    save(frame, tmp_path / "out")
    assert list(map(read_example, written(tmp_path / "out"))) == [
        read_example(example(row)) for row in rows
    ]
    assert sorted(os.listdir(tmp_path / "out"))[0] == "_SUCCESS"


@pytest.mark.smoke
def test_sequence_examples_come_back_as_the_same_records(spark, tmp_path):
    records = [sequence_example({"a": [1]}, {"a": [[1.5], [2.5, 3.5]], "b": [["x"]]})]
    save(load(spark, write_records(tmp_path / "in", records)), tmp_path / "out")
    assert tfrkit.diff(tmp_path / "in", tmp_path / "out").equal


def test_given_schema_takes_some_features_and_folders(spark, tmp_path):
    write_numbered(tmp_path / "day=1/a", [5])
    write_numbered(tmp_path / "day=2/a", [6], compress=True)
    reader = spark.read.format("tfrecord").schema("day short, id int, other array<double>")
    assert list(map(tuple, reader.load(str(tmp_path)).collect())) == [(1, 5, None), (2, 6, None)]


def test_large_file_is_split_by_the_sessions_setting(spark, tmp_path):
    path = write_numbered(tmp_path / "in", range(1000))
    spark.conf.set("spark.sql.files.maxPartitionBytes", "16k")
    tfrkit.spark.register(spark, name="small_tasks")
    spark.conf.unset("spark.sql.files.maxPartitionBytes")
    frame = spark.read.format("small_tasks").load(str(path))
    rows = frame.selectExpr("id", "spark_partition_id() AS task").collect()
    assert [row.id for row in rows] == list(range(1000))
    assert len({row.task for row in rows}) == -(-path.stat().st_size // 16384)


@pytest.mark.smoke
def test_damage_names_its_place_and_the_option(spark, tmp_path):
    path = write_numbered(tmp_path / "in", range(9))
    flip(path, places(path)[4][0] + 13)
    with pytest.raises(Exception, match=r'(?s)in: record 4 at byte .*option\("onDamage", "skip"\)'):
        load(spark, path)


def test_folder_can_be_overwritten_with_what_is_read_from_it(spark, tmp_path):
    write_shards(tmp_path, [2, 2])
    save(load(spark, tmp_path).where("id > 0"), tmp_path, "overwrite")
    assert [read_example(record)["id"] for record in written(tmp_path)] == [[1], [2], [3]]


def rows_that_fail(spark, attempts):
    """The second task dies half way, on its first `attempts`."""

    def batches(given):
        import pyspark

        task = pyspark.TaskContext.get()
        for batch in given:
            yield batch
            if task.partitionId() == 1 and task.attemptNumber() < attempts:
                raise RuntimeError("made to fail")

    return spark.range(50_000, numPartitions=2).mapInArrow(batches, "id long")


def test_retried_task_leaves_no_duplicate(spark, tmp_path):
    save(rows_that_fail(spark, attempts=1), tmp_path)
    assert written(tmp_path) == [example({"id": [number]}) for number in range(50_000)]
    assert len(os.listdir(tmp_path)) == 3


def test_failed_overwrite_keeps_the_old_files_alone(spark, tmp_path):
    write_shards(tmp_path, [2])
    with pytest.raises(Exception, match="made to fail"):
        save(rows_that_fail(spark, attempts=9), tmp_path, "overwrite")
    assert (os.listdir(tmp_path), written(tmp_path)) == (["part-0"], payloads(range(2)))


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"mode": "append", "partitionBy": "id"}, "partitioning"),
        ({"mode": "error"}, '"Append" or "Overwrite"'),
        ({"mode": "ignore"}, '"Append" or "Overwrite"'),
    ],
)
def test_what_spark_denies_python_sources_is_refused(spark, tmp_path, asked, message):
    with pytest.raises(Exception, match=message):
        spark.range(1).write.save(str(tmp_path / "out"), "tfrecord", **asked)
    assert os.listdir(tmp_path) == []


def test_name_of_a_jvm_source_says_to_pass_another(spark):
    with pytest.raises(tfrkit.Error, match=r"register\(spark, name="):
        tfrkit.spark.register(spark, name="parquet")


def test_payloads_go_to_hdfs_and_back(spark, hdfs, tmp_path):
    frame = load(spark, write_shards(tmp_path, [3, 4]), recordType="ByteArray")
    hdfs.put("out/old/part-0", b"")
    codec = "org.apache.hadoop.io.compress.GzipCodec"
    save(frame, hdfs.url("out"), "overwrite", recordType="ByteArray", codec=codec)
    marker, *parts = hdfs.names()
    assert marker == "out/_SUCCESS"
    stored = b"".join(gzip.decompress(hdfs.get(part)) for part in parts)
    assert unframe(stored) == payloads(range(7))
    assert [row.id for row in load(spark, hdfs.url("out")).collect()] == list(range(7))
