import os
import sys
from pathlib import Path

import pytest

import tfrkit

from support import needs, posix
from support.command import tfr
from support.numbered import flip, payloads, places, write_numbered, write_shards
from support.records import frame, unframe
from support.spark import spark
from support.stores import hdfs

__all__ = ["hdfs", "spark"]


def contents(report):
    return [Path(path).read_bytes() for path in report.paths]


@posix.pipe_paths
def test_files_that_only_the_driver_sees_reach_hdfs(spark, hdfs, tmp_path):
    path = write_numbered(tmp_path / "in", range(100))
    with path.open("rb") as file:
        path.unlink()
        report = tfrkit.reshard(f"/dev/fd/{file.fileno()}", hdfs.url("train@3"), spark=spark)
    assert report.counts == (34, 33, 33)
    assert hdfs.names() == [f"train-0000{index}-of-00003" for index in range(3)]
    assert unframe(b"".join(map(hdfs.get, hdfs.names()))) == payloads(range(100))
    assert list(tfrkit.open(hdfs.url("train@3")).payloads()) == payloads(range(100))


@pytest.mark.parametrize("shuffle", [False, True])
def test_cluster_writes_the_bytes_that_one_machine_does(spark, hdfs, tmp_path, shuffle):
    for index, numbers in enumerate([range(300), [], range(300, 410)]):
        path = write_numbered(tmp_path / "in" / str(index), numbers, compress=index == 2)
        hdfs.put(f"in/{index}", path.read_bytes())
    settings = {"shuffle": shuffle, "seed": 7 * shuffle, "memory": "8K", "compression": "gzip"}
    alone = tfrkit.reshard(tmp_path / "in", tmp_path / "alone@4", **settings)
    shared = tfrkit.reshard(hdfs.url("in"), tmp_path / "shared@4", spark=spark, **settings)
    assert contents(shared) == contents(alone)
    assert len(os.listdir(tmp_path)) == 9


@pytest.mark.parametrize(("records", "shuffle"), [(0, True), (2, True), (2, False)])
def test_more_shards_than_records_leaves_some_empty(spark, tmp_path, records, shuffle):
    path = write_numbered(tmp_path / "in", range(records))
    report = tfrkit.reshard(path, tmp_path / "out@3", spark=spark, shuffle=shuffle)
    assert report.counts == (records // 2, records // 2, 0)
    assert sorted(unframe(b"".join(contents(report)))) == sorted(payloads(range(records)))


def test_damage_met_by_an_executor_is_our_error_and_leaves_nothing(spark, hdfs):
    data = frame(b"first", b"second")
    hdfs.put("in", data.replace(b"second", b"secand"))
    with pytest.raises(tfrkit.Error, match="checksum") as caught:
        tfrkit.reshard(hdfs.url("in"), hdfs.url("new/out@2"), spark=spark)
    assert (caught.value.record, caught.value.offset) == (1, 21)
    assert [entry.path for entry in hdfs.client.list_status(hdfs.folder)] == [f"{hdfs.folder}in"]


@pytest.mark.smoke
def test_skipped_damage_is_reported(spark, tmp_path):
    path = write_numbered(tmp_path / "in", range(5))
    flip(path, places(path)[2][0] + 13)
    with pytest.warns(tfrkit.DamageWarning):
        report = tfrkit.reshard(path, tmp_path / "out@2", spark=spark, on_damage="skip")
    assert [fault.record for fault in report.faults] == [2]
    assert unframe(b"".join(contents(report))) == payloads([0, 1, 3, 4])


def test_folder_that_executors_cannot_see_is_refused(spark, tmp_path, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("/proc/self is what differs between processes here")
    path = write_numbered(tmp_path / "in", range(5))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(OSError, match="an executor cannot see this folder"):
        tfrkit.reshard(path, "/proc/self/cwd/out@2", spark=spark)
    assert os.listdir(tmp_path) == ["in"]


@pytest.mark.parametrize(("given", "message"), [(3, "master URL"), ("local[7]", "running already")])
def test_unusable_spark_argument_is_refused(spark, tmp_path, given, message):
    with pytest.raises(tfrkit.Error, match=message):
        tfrkit.reshard(write_numbered(tmp_path / "in", [1]), tmp_path / "out", spark=given)


@pytest.mark.slow
def test_command_starts_spark_on_a_master_url(tmp_path):
    needs.module("pyspark")
    write_shards(tmp_path / "in", [4, 1])
    result = tfr("reshard", "in", "-o", "out@2", "--spark", "local[2]", "--json", cwd=tmp_path)
    assert (result.status, result.lines[0]["counts"]) == (0, [3, 2])
    shards = [tmp_path / path for path in result.lines[0]["paths"]]
    assert unframe(b"".join(shard.read_bytes() for shard in shards)) == payloads(range(5))
