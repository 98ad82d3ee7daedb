import os

import pytest

import tfrkit
from tfrkit._tools.convert.to_shards import _ShardsJob
from tfrkit._tools.convert.to_tfds import TfdsTarget

from support.numbered import flip
from support.spark import spark
from support.tfds import encoded, write_robot

__all__ = ["spark"]


@pytest.fixture(autouse=True)
def _small_units(monkeypatch):
    monkeypatch.setattr(TfdsTarget, "unit_bytes", 2000)
    monkeypatch.setattr(_ShardsJob, "unit_bytes", 1)


def same_on_both(spark, source, folder, name, **keywords):
    written = []
    for place, cluster in {"here": None, "there": spark}.items():
        tfrkit.convert(source, folder / place / name, spark=cluster, **keywords)
        files = (path for path in (folder / place).rglob("*") if path.is_file())
        written.append({path.name: path.read_bytes() for path in files})
    assert written[0] == written[1]
    return written[0]


def test_a_cluster_writes_the_same_folder_past_the_same_damage(spark, tmp_path):
    robot = write_robot(tmp_path / "in", {"train": (3, 1, 5, 4, 6, 2), "val": (2, 2)}, shards=2)
    assert len(same_on_both(spark, robot, tmp_path / "a", "out", to="tfds", sample=0.9)) > 5
    flip(robot / "toy-train.tfrecord-00000-of-00002", 40)
    with pytest.warns(tfrkit.DamageWarning) as told:
        same_on_both(
            spark, robot, tmp_path / "b", "out", to="tfds", on_damage="skip", select="steps"
        )
    assert len(told) == 2


def test_a_cluster_writes_the_same_shards_of_a_table(spark, tmp_path):
    for n in range(2):
        (tmp_path / f"{n}.csv").write_text(f"n,cell\n{n},=1\n5,=2\n")
    with pytest.warns(tfrkit.LossWarning, match="'cell'") as told:
        assert len(same_on_both(spark, tmp_path / "*.csv", tmp_path, "out@3.csv")) == 3
    assert len(told) == 2


def test_a_cluster_reads_images(spark, tmp_path):
    (tmp_path / "in/a").mkdir(parents=True)
    (tmp_path / "in/a/1.png").write_bytes(encoded([[True]]))
    assert "label.labels.txt" in same_on_both(spark, tmp_path / "in", tmp_path, "out", to="tfds")


def test_a_tasks_error_is_ours_and_leaves_nothing(spark, tmp_path):
    robot = write_robot(tmp_path / "in", shards=2)
    flip(robot / "toy-train.tfrecord-00001-of-00002", 40)
    with pytest.raises(tfrkit.Error, match="00001-of-00002: record 0"):
        tfrkit.convert(robot, tmp_path / "out", to="tfds", spark=spark)
    assert os.listdir(tmp_path) == ["in"]
