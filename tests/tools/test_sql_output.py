import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tfrkit

from support import needs
from support.examples import write_examples
from support.in_process import tfr
from support.tables import rows_from

needs.module("duckdb")

ROWS = [{"id": [1], "tags": [b"a", b"b"], "blob": [b"\xff"]}, {"id": [2], "fare": [0.5]}]


@pytest.fixture
def source(tmp_path):
    return write_examples(tmp_path / "in", ROWS)


@pytest.mark.parametrize("form", ["tfrecord", "array_record", "jsonl", "parquet", "arrow", "csv"])
def test_absent_stays_absent(source, tmp_path, form):
    if form == "array_record":
        needs.module(form)
    assert tfr("sql", "FROM records", source, "-o", tmp_path / f"result.{form}").status == 0
    assert rows_from(tmp_path / f"result.{form}") == (ROWS, [])


def test_shards_of_a_table_keep_the_types_of_the_result(source, tmp_path):
    tfr("sql", "SELECT id / 3 AS third FROM records", source, "-o", tmp_path / "out@2.parquet")
    tables = map(pq.read_table, sorted(tmp_path.glob("out-*")))
    assert list(tables) == [pa.table({"third": [n / 3]}) for n in (1, 2)]


def test_a_date_is_a_plain_cell(source, tmp_path):
    tfr("sql", "SELECT DATE '2020-01-02' AS day, 1.5 AS x", source, "-o", tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "day,x\n2020-01-02,1.5\n"


def test_the_result_may_be_a_dataset(source, tmp_path):
    tfr("sql", "SELECT id FROM records", source, "-o", tmp_path / "ids", "--to", "tfds")
    assert list(tfrkit.tfds.open(tmp_path / "ids", "train")) == [{"id": 1}, {"id": 2}]


def test_a_row_that_is_no_record_is_named_and_nothing_is_written(source, tmp_path):
    result = tfr("sql", "SELECT [id, NULL] AS x FROM records", source, "-o", tmp_path / "out")
    assert "the query's result: record 0: feature 'x' has a null" in result.err
    assert not (tmp_path / "out").exists()


def test_the_input_is_not_replaced(source):
    before = source.read_bytes()
    assert tfr("sql", "FROM records LIMIT 1", source, "-o", source, "--force").status != 0
    assert source.read_bytes() == before
