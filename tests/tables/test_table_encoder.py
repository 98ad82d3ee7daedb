import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import tfrkit

from support import needs
from support.examples import Empty, read_sequence_example
from support.tables import rows_from, rows_in, write_text


def write_arrow(folder, columns):
    table = pa.table(columns)
    with pa.ipc.new_file(folder / "table", table.schema) as writer:
        writer.write_table(table)
    return folder / "table"


TENSORS = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(4).reshape(1, 2, 2))
COLUMNS = {
    "bool": (pa.array([True]), [1]),
    "int8": (pa.array([-3], pa.int8()), [-3]),
    "uint64": (pa.array([2**63 - 1], pa.uint64()), [2**63 - 1]),
    "float16": (pa.array(np.array([1.5], np.float16)), [1.5]),
    "exact double": (pa.array([0.25]), [0.25]),
    "decimal": (pa.array([Decimal("2.50")]), [2.5]),
    "whole decimal": (pa.array([Decimal(2**60 + 1)]), [2**60 + 1]),
    "timestamp": (pa.array([1500], pa.timestamp("ms", "UTC")), [1500]),
    "date": (pa.array([datetime.date(1970, 1, 3)]), [2]),
    "duration": (pa.array([7], pa.duration("s")), [7]),
    "dictionary": (pa.array(["a"]).dictionary_encode(), [b"a"]),
    "run ends": (pc.run_end_encode(pa.array([4])), [4]),
    "string view": (pa.array(["a"], pa.string_view()), [b"a"]),
    "fixed bytes": (pa.array([b"a\0"], pa.binary(2)), [b"a\0"]),
    "list of int32": (pa.array([[1, 2]], pa.list_(pa.int32())), [1, 2]),
    "list view": (pa.array([[1, 2]], pa.list_view(pa.int64())), [1, 2]),
    "empty list": (pa.array([[]], pa.list_(pa.float64())), Empty("float")),
    "tensor": (TENSORS, [0, 1, 2, 3]),
    "fixed lists": (
        pa.array([[[1, 2], [3, 4]]], pa.list_(pa.list_(pa.int8(), 2), 2)),
        [1, 2, 3, 4],
    ),
}


@pytest.mark.parametrize("case", COLUMNS)
def test_a_column_becomes_one_of_the_three_kinds(tmp_path, case):
    array, values = COLUMNS[case]
    assert rows_from(write_arrow(tmp_path, {"x": array})) == ([{"x": values}], [])


def test_a_null_without_our_metadata_is_absent(tmp_path):
    columns = {"n": [None, 1], "l": pa.array([None, [1]], pa.list_(pa.int8())), "z": [None, None]}
    assert rows_from(write_arrow(tmp_path, columns)) == ([{}, {"n": [1], "l": [1]}], [])


def test_structs_and_maps_join_keys_with_a_slash(tmp_path):
    columns = {
        "s": [{"a": {"b": 1}}, None],
        "boxes": [[{"x": 1, "label": "p"}, {"x": 2, "label": "q"}], []],
        "m": pa.array([[("k", 5)], None], pa.map_(pa.string(), pa.int32())),
    }
    assert rows_from(write_arrow(tmp_path, columns))[0] == [
        {"s/a/b": [1], "boxes/x": [1, 2], "boxes/label": [b"p", b"q"]}
        | {"m/key": [b"k"], "m/value": [5]},
        {"boxes/x": Empty("int64"), "boxes/label": Empty("bytes")},
    ]


def test_lists_of_lists_become_feature_lists(tmp_path):
    source = write_arrow(tmp_path, {"id": [7], "x": [[[1], [], [2, 3]]]})
    assert rows_from(source, read_sequence_example) == (
        [({"id": [7]}, {"x": [[1], Empty("int64"), [2, 3]]})],
        [],
    )


def test_lists_of_lists_in_an_example_are_flattened_with_a_message(tmp_path):
    rows, [message] = rows_from(write_arrow(tmp_path, {"x": [[[1], [2, 3]]]}), record="example")
    assert rows == [{"x": [1, 2, 3]}]
    assert "flattened" in message


def test_narrowing_is_told_once_for_each_feature(tmp_path):
    columns = {"a": [0.1] * 10_000, "b": [Decimal("0.123456789012")] * 10_000, "c": [0.5] * 10_000}
    pq.write_table(pa.table(columns), tmp_path / "table", row_group_size=1000)
    rows, messages = rows_from(tmp_path / "table")
    assert rows[-1]["a"] == [float(np.float32(0.1))]
    assert [message.split("'")[1] for message in messages] == ["a", "b"]


@pytest.mark.parametrize(
    ("good", "bad", "arrow_type"),
    [
        (1, 2**63, pa.uint64()),
        ([1, 2], [3, 2**64 - 1], pa.list_(pa.uint64())),
        (1.0, 1e39, pa.float64()),
        (Decimal(1), Decimal(2**70), pa.decimal128(30)),
        ([1], [1, None], pa.list_(pa.int64())),
    ],
)
def test_a_value_that_cannot_be_kept_is_an_error_with_row_and_feature(
    tmp_path, good, bad, arrow_type
):
    source = write_arrow(tmp_path, {"x": pa.array([good] * 5000 + [bad], arrow_type)})
    with pytest.raises(tfrkit.Error, match="table: record 5,000: .*'x'"):
        rows_from(source)


def test_a_column_that_has_no_kind_can_be_left_out(tmp_path):
    source = write_arrow(tmp_path, {"x": [pa.MonthDayNano([1, 1, 1])], "y": [1]})
    with pytest.raises(tfrkit.Error, match="'x' has the Arrow type month_day_nano_interval"):
        rows_from(source)
    assert rows_from(source, select="y") == ([{"y": [1]}], [])


def test_two_columns_that_would_share_a_name_are_refused(tmp_path):
    with pytest.raises(tfrkit.Error, match="2 columns .* 'a/b'"):
        rows_from(write_arrow(tmp_path, {"a/b": [1], "a": [{"b": 2}]}))


def test_an_arrow_stream_from_polars_converts(tmp_path):
    polars = needs.module("polars")
    frame = polars.DataFrame({"c": polars.Series(["a"], dtype=polars.Categorical), "l": [["b"]]})
    frame.write_ipc_stream(tmp_path / "table")
    assert rows_from(tmp_path / "table") == ([{"c": [b"a"], "l": [b"b"]}], [])


def test_a_cut_parquet_file_is_bad_data(tmp_path):
    pq.write_table(pa.table({"x": [1]}), tmp_path / "whole")
    with pytest.raises(tfrkit.Error, match="cut: not a readable Parquet file"):
        rows_from(write_text(tmp_path / "cut", (tmp_path / "whole").read_bytes()[:-9]))


def test_a_partition_that_is_only_in_folder_names_is_reported(tmp_path):
    pq.write_to_dataset(pa.table({"x": [1], "year": [2020]}), tmp_path / "set", ["year"])
    rows, [message] = rows_from(tmp_path / "set")
    assert rows == [{"x": [1]}]
    assert "'year'" in message


def test_files_that_count_time_in_different_units_are_refused(tmp_path):
    for unit in ("ms", "ns"):
        pq.write_table(pa.table({"t": pa.array([1], pa.timestamp(unit))}), tmp_path / unit)
    with pytest.raises(tfrkit.Error, match=r"ns: record 0: feature 't' counts time in ns, .* ms"):
        tfrkit.convert([tmp_path / "ms", tmp_path / "ns"], tmp_path / "out")


def test_views_keep_their_rows_when_sliced_around_a_null(tmp_path):
    lists = pa.array([[0], [1, 2], None, [3]], pa.list_view(pa.int64()))
    texts = pa.array([b"", b"longer than twelve bytes", None, b"\xff"], pa.binary_view())
    with tfrkit.Writer(tmp_path / "out") as writer:
        writer.write_batch(pa.record_batch({"x": lists, "y": texts}).slice(1))
    expected = [{"x": [1, 2], "y": [b"longer than twelve bytes"]}, {}, {"x": [3], "y": [b"\xff"]}]
    assert rows_in(tmp_path / "out") == expected
