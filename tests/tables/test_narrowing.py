"""An integer that a feature of floats cannot hold is told, by whichever way it comes."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tfrkit

from support.tables import rows_from, rows_in, write_text

INEXACT = 2**24 + 1


@pytest.mark.parametrize(
    "column",
    [
        pa.array([INEXACT]),
        pa.array([INEXACT], pa.int32()),
        pa.array([[INEXACT]]),
        pa.array([INEXACT]).dictionary_encode(),
    ],
    ids=lambda column: str(column.type),
)
def test_batch_of_integers_after_floats_is_told_once(tmp_path, column):
    with pytest.warns(tfrkit.LossWarning) as told, tfrkit.Writer(tmp_path / "out") as writer:
        writer.write({"x": 0.5})
        writer.write_batch(pa.table({"x": column}))
        writer.write_batch(pa.table({"x": column}))
    assert [str(each.message) for each in told] == ["feature 'x': values are narrowed to float32."]
    assert rows_in(tmp_path / "out")[-1] == {"x": [2.0**24]}


def test_steps_of_integers_after_floats_are_told(tmp_path):
    with tfrkit.Writer(tmp_path / "out", record="sequence_example") as writer:
        writer.write_batch(pa.table({"x": [[[0.5]]]}))
        with pytest.warns(tfrkit.LossWarning, match="'x'.*narrowed"):
            writer.write_batch(pa.table({"x": [[[INEXACT]]]}))


@pytest.mark.parametrize(("integer", "messages"), [(INEXACT, 1), (2**24, 0)])
def test_second_parquet_file_is_told_only_if_a_value_changes(tmp_path, integer, messages):
    pq.write_table(pa.table({"x": [0.5]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"x": [integer]}), tmp_path / "b.parquet")
    rows, told = rows_from(tmp_path / "*.parquet")
    assert (rows, len(told)) == ([{"x": [0.5]}, {"x": [2.0**24]}], messages)


@pytest.mark.parametrize(
    ("name", "text"), [("t.csv", "x\n0.5\n%d\n"), ("t.jsonl", '{"x":0.5}\n{"x":%d}\n')]
)
@pytest.mark.parametrize(
    ("integer", "messages"), [(INEXACT, 1), (1_700_000_100, 1), (2**53 + 1, 1), (2**40, 0)]
)
def test_integer_among_decimals_is_held_to_its_last_digit(tmp_path, name, text, integer, messages):
    _, told = rows_from(write_text(tmp_path / name, text % integer))
    assert len(told) == messages
