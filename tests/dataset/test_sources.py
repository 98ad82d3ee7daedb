"""Tables, TFDS shards of every format and incomplete sets, through every way of reading."""

import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tfrkit

from support import command
from support.examples import example
from support.in_process import tfr
from support.numbered import flip, ids, write_numbered
from support.records import write_bytes
from support.tfds import write_tfds

ROWS = [{"id": [number]} for number in range(12)]


@pytest.fixture(params=["parquet", "arrow", "jsonl", "csv"])
def table(request, tmp_path):
    path = tmp_path / f"table.{request.param}"
    tfrkit.convert(write_numbered(tmp_path / "records", range(1, 9)), path)
    return path


def test_table_is_a_dataset(table):
    dataset = pickle.loads(pickle.dumps(tfrkit.open(table, select="id")))
    assert dataset.count() == 8
    assert ids(dataset) == ids(pickle.loads(pickle.dumps(dataset.indexed()))) == list(range(1, 9))
    assert list(dataset.schema().features) == ["id"]
    assert ids(dataset.parse({"id": tfrkit.FixedLenFeature([], "int64")}, 3)) == list(range(1, 9))


def test_reading_commands_take_a_table(table, tmp_path):
    assert tfr("count", table).out == "8\n"
    assert [line["id"] for line in tfr("-f", "--skip", 6, table).lines] == [[7], [8]]
    assert json.loads(tfr("stats", "--json", table).out)["records"] == 8
    assert "xxxxxxx" in tfr("show", table).out
    assert tfr("diff", table, tmp_path / "records").status == 0
    assert f"1 file: {table.suffix[1:]}" in tfr("verify", table).out
    assert tfrkit.reshard(table, tmp_path / "out@3").counts == (3, 3, 2)


def test_table_on_a_pipe_is_read(table):
    assert command.tfr("count", stdin=table.read_bytes()).out == "8\n"


def test_verify_reports_a_bad_row_of_a_table(tmp_path):
    report = tfrkit.verify(write_bytes(tmp_path / "a.jsonl", b'{"a": 1}\n{"a": \n'))
    assert [fault.record for fault in report.faults] == [1]


@pytest.mark.parametrize("text", [b'{"error": "denied"}\n', b"Sorry, no such key\n"])
def test_text_under_a_shards_name_is_no_table(tmp_path, text):
    result = tfr("count", write_bytes(tmp_path / "train.tfrecord-00000-of-00001", text))
    assert (result.status, result.out) == (1, "")


def as_parquet(folder):
    info = json.loads((folder / "dataset_info.json").read_text())
    (folder / "dataset_info.json").write_text(json.dumps(info | {"fileFormat": "parquet"}))
    for shard in list(folder.glob("*.tfrecord-*")):
        data = pa.table({"data": list(tfrkit.open(shard).payloads())})
        name = shard.with_name(shard.name.replace("tfrecord", "parquet"))
        pq.write_table(data, name, row_group_size=2, compression="none", write_page_checksum=True)
        shard.unlink()
    return folder


def test_tfds_folder_of_parquet_shards_is_read(tmp_path):
    dataset = tfrkit.open(
        as_parquet(write_tfds(tmp_path, None, ROWS, shards=3)), split="train[3:9]"
    )
    assert ids(dataset) == ids(dataset.indexed()) == list(range(3, 9))


def test_damage_to_a_parquet_shard_costs_its_row_group(tmp_path):
    (shard,) = as_parquet(write_tfds(tmp_path, None, ROWS)).glob("*.parquet-*")
    flip(shard, shard.read_bytes().index(example(ROWS[4])) + 5)
    with pytest.warns(tfrkit.DamageWarning):
        assert ids(tfrkit.open(tmp_path, on_damage="skip")) == [0, 1, 2, 3, *range(6, 12)]


def test_split_with_no_listed_lengths_is_sliced_by_counting(tmp_path):
    info = write_tfds(tmp_path, None, ROWS, shards=3) / "dataset_info.json"
    splits = [{"name": "train", "numShards": "3"}]
    info.write_text(json.dumps(json.loads(info.read_text()) | {"splits": splits}))
    assert ids(tfrkit.open(tmp_path, split="train[25%:50%]")) == [3, 4, 5]


def test_partly_downloaded_folder_is_read_when_damage_is_skipped(tmp_path):
    for shard in sorted(write_tfds(tmp_path / "a", None, ROWS, shards=6).glob("*.tfrecord-*"))[
        1::2
    ]:
        shard.unlink()
    assert "--skip-damaged" in tfr("count", tmp_path / "a").err
    result = tfr("count", "--skip-damaged", tmp_path / "a")
    assert (result.status, result.out) == (3, "6\n")
    assert "00001-of-00006: this shard is missing, as well as 2 more" in result.err
    dataset = tfrkit.tfds.open(tmp_path / "a", on_damage="skip")
    with pytest.warns(tfrkit.DamageWarning):
        assert ids(dataset) == ids(dataset[:]) == [0, 1, 4, 5, 8, 9]
    assert len(dataset.damage) == 3
    assert tfr("count", "--max-damaged", "1%", tmp_path / "a").status == 4
    assert tfr("repair", tmp_path / "a", "-o", tmp_path / "b").status == 4
    assert tfr("count", "--skip-damaged", tmp_path / "mistyped@4").status == 4


@pytest.mark.parametrize("start", [iter, lambda dataset: dataset.payloads()])
def test_threads_that_share_an_iterator_see_no_early_end(tmp_path, start):
    path = write_bytes(
        tmp_path / "data", write_numbered(tmp_path / "one", range(500)).read_bytes() * 200
    )
    items = start(tfrkit.open(path))

    def take(_):
        count = 0
        while True:
            try:
                next(items)
                count += 1
            except StopIteration:
                return count
            except ValueError:  # Another thread is in it, and nothing is lost.
                continue

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(take, range(4))) == 100_000


def test_endless_paths_are_refused(tmp_path):
    with pytest.raises(tfrkit.Error, match="must be finite"):
        tfrkit.open(repeat(write_numbered(tmp_path / "data", range(1))))


def test_index_dir_keeps_its_meaning_after_a_change_of_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_numbered(tmp_path / "data.gz", range(5), compress=True)
    tfr("index", "data.gz", "-o", "indexes")
    dataset = tfrkit.open("data.gz", index_dir="indexes")
    monkeypatch.chdir(shutil.copytree(tmp_path / "indexes", tmp_path / "elsewhere"))
    assert ids([dataset.indexed()[3]]) == [3]
