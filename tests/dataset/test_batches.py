from dataclasses import replace

import pyarrow as pa
import pytest

import tfrkit

from support import needs
from support.examples import Empty, example, sequence_example, write_examples
from support.records import frame, unframe, write_records
from support.tables import FOUR_STATES

ROWS = [{"b": [i, i + 1], "a": [i / 2], "c": [b"\xff\0", b""]} for i in range(10)]


@pytest.fixture
def dataset(tmp_path):
    return tfrkit.open(write_examples(tmp_path / "in", ROWS))


def table_of(path, rows):
    return pa.table(tfrkit.open(write_examples(path / "rows", rows)))


def test_each_feature_is_a_list_column_in_name_order(dataset):
    table = pa.table(dataset)
    table.validate(full=True)
    assert table.to_pylist() == ROWS
    assert table.column_names == ["a", "b", "c"]
    assert [t.value_type for t in table.schema.types] == ["float", "int64", "large_binary"]


@pytest.mark.parametrize("size", [1, 7, 3750, 5000, 20_000])
def test_every_batch_but_the_last_is_full_across_files(taxi, size):
    batches = list(tfrkit.open([taxi] * 2, select="fare").batches(size))
    full, rest = divmod(7500, size)
    assert [len(batch) for batch in batches] == [size] * full + [rest] * bool(rest)


def test_a_batch_size_of_zero_is_refused(dataset):
    with pytest.raises(tfrkit.Error, match="batch_size"):
        dataset.batches(0)


def test_a_feature_that_comes_late_is_in_the_first_batch(tmp_path):
    rows = [{"a": [b"x" * 1000]}] * 5000 + [{"late": [1]}]
    batches = list(tfrkit.open(write_examples(tmp_path / "in", rows)).batches())
    assert len(batches) > 1
    assert {tuple(batch.schema.names) for batch in batches} == {("a", "late")}


def test_duckdb_scans_a_dataset(dataset):
    duckdb = needs.module("duckdb")
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.register("records", dataset)
        assert connection.sql("SELECT sum(b[2]), max(a[1]) FROM records").fetchall() == [(55, 4.5)]


def test_polars_takes_a_dataset(dataset):
    assert needs.module("polars").DataFrame(dataset).to_dicts() == ROWS


def test_pandas_gets_an_array_in_each_cell(dataset):
    needs.module("pandas")
    assert [list(cell) for cell in pa.table(dataset).to_pandas()["b"]] == [r["b"] for r in ROWS]


@pytest.mark.parametrize(("row", "meaning"), [({}, b"absent"), ({"x": None}, b"no_kind")])
def test_metadata_says_what_a_null_is(tmp_path, row, meaning):
    table = table_of(tmp_path, [row, {"x": [1]}])
    assert table.to_pydict() == {"x": [None, [1]]}
    assert table.schema.field("x").metadata == {b"tfrkit.null": meaning}


def test_a_last_column_tells_no_kind_from_absent(tmp_path):
    assert table_of(tmp_path, FOUR_STATES).to_pydict() == {
        "x": [None, None, [], [1, 2]],
        "_tfrkit_no_kind": [[], ["x"], [], []],
    }


def test_a_feature_that_never_has_a_kind_has_the_null_type(tmp_path):
    assert table_of(tmp_path, [{"x": None}]).schema.types == [pa.null()]


def test_records_with_no_features_are_still_rows(tmp_path):
    dataset = tfrkit.open(write_examples(tmp_path / "in", [{}] * 5))
    assert [len(batch) for batch in dataset.batches(2)] == [2, 2, 1]


def test_feature_lists_are_lists_of_lists_under_a_name_of_their_own(tmp_path):
    lists = {"x": [[1.5], None, Empty("float")], "y": []}
    path = write_records(tmp_path / "in", [sequence_example({"x": [1]}, lists)])
    assert pa.table(tfrkit.open(path)).to_pylist() == [
        {"feature_lists/x": [[1.5], None, []], "x": [1], "y": []}
    ]


def test_two_kinds_stop_typed_output_and_both_are_named(tmp_path):
    write_examples(tmp_path / "whole", [{"x": [1]}])
    write_examples(tmp_path / "with_point", [{}, {"x": [1.5]}])
    with pytest.raises(tfrkit.Error, match=r"with_point: record 1.*'x'.*float.*int64.*whole"):
        pa.table(tfrkit.open(tmp_path))


@pytest.mark.parametrize("misfit", [{"a": [1]}, {"new": [1]}, {"a": None}])
def test_a_record_that_does_not_fit_a_given_schema_is_an_error(dataset, tmp_path, misfit):
    other = tfrkit.open(write_examples(tmp_path / "other", [ROWS[0], misfit]))
    batches = other.batches(schema=dataset.schema())
    assert next(batches).to_pylist() == ROWS[:1]
    with pytest.raises(tfrkit.Error, match=f"other: record 1 .*'{next(iter(misfit))}'"):
        next(batches)


def test_an_absent_feature_does_not_fit_where_null_means_no_kind(tmp_path):
    schema = tfrkit.open(write_examples(tmp_path / "a", [{"x": None}, {"x": [1]}])).schema()
    other = tfrkit.open(write_examples(tmp_path / "b", [{"x": [1]}, {}]))
    with pytest.raises(tfrkit.Error, match="record 1 .*'x' is absent"):
        list(other.batches(schema=schema))


def test_select_narrows_a_given_schema(dataset, tmp_path):
    [batch] = tfrkit.open(tmp_path / "in", select="b").batches(schema=dataset.schema())
    assert batch.schema.names == ["b"]


def test_an_error_reaches_a_consumer_with_its_place(dataset, tmp_path):
    dataset.schema()
    data = (tmp_path / "in").read_bytes()
    (tmp_path / "in").write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    with pytest.raises(Exception, match=f"in: record {len(unframe(data)) - 1} at byte"):
        pa.table(dataset)


def test_a_bytes_column_may_pass_two_gibibytes(tmp_path):
    path, blob = tmp_path / "in", b"\xff" * (32 << 20)
    path.write_bytes(frame(example({"x": [blob]})))
    schema = replace(tfrkit.open(path).schema(), records=65)
    [batch] = tfrkit.open([path] * 65).batches(65, schema=schema)
    assert batch["x"].values.nbytes > 2**31
    assert batch["x"][64].as_py() == [blob]
