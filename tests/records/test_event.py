import numpy as np
import pyarrow as pa
import pytest

import tfrkit

from support import needs
from support.in_process import tfr
from support.messages import (
    FIRST_EVENT,
    FLOAT,
    STRING,
    double,
    event,
    float_tensor,
    floats,
    single,
    tensor,
)
from support.records import field, write_records


@pytest.fixture
def log(tmp_path):
    old = event(0, ("loss", single(2, 0.5)), ("weights", field(5, double(2, 3))))
    note = tensor(STRING, [], field(8, b"hello"))
    new = event(1, ("loss", field(8, float_tensor([], 0.25))), ("note", field(8, note)))
    return write_records(tmp_path / "events", [FIRST_EVENT, old, new])


def test_flat_events_are_one_line_a_value(log):
    assert tfr("--flat", log).lines == [
        {"step": 0, "wall_time": 1.6e9, "tag": "loss", "value": 0.5},
        {"step": 0, "wall_time": 1.6e9, "tag": "weights", "value": {"max": 3}},
        {"step": 1, "wall_time": 1.6e9 + 1, "tag": "loss", "value": 0.25},
        {"step": 1, "wall_time": 1.6e9 + 1, "tag": "note", "value": "hello"},
    ]


def test_selection_picks_tags_of_flat_events(log):
    result = tfr("--flat", "--select", "lo*", log)
    assert ([line["value"] for line in result.lines], result.err) == ([0.5, 0.25], "")
    assert "matched nothing" in tfr("--flat", "--select", "step", log).err


def test_selection_picks_fields_of_whole_events(log):
    assert list(tfrkit.open(log, select="step")) == [{"step": 0}, {"step": 0}, {"step": 1}]


def test_scalars_of_any_real_dtype_are_found_and_other_tensors_are_not(tmp_path):
    arrays = [np.float32(0.5), np.float64(0.1), np.int32(-3), np.ones(1, "f4"), np.complex64(1)]
    tensors = [*map(tfrkit.serialize_tensor, arrays), tensor(FLOAT, [], floats(5, 0))]
    values = [(f"t{index}", field(8, each)) for index, each in enumerate(tensors)]
    path = write_records(
        tmp_path / "events", [event(0, *values, ("", field(7, b"n") + single(2, 2)))]
    )
    (scalars,) = pa.table(tfrkit.open(path, select="scalars"))["scalars"].to_pylist()
    found = {scalar["tag"]: scalar["value"] for scalar in scalars}
    assert found == {"t0": 0.5, "t1": 0.1, "t2": -3, "t5": 0, "n": 2}


def test_broken_scalar_tensor_names_its_record(tmp_path):
    broken = event(1, ("a", single(2, 1)), ("b", field(8, tensor(FLOAT, [], field(4, b"abc")))))
    path = write_records(tmp_path / "events", [FIRST_EVENT, FIRST_EVENT, broken])
    with pytest.raises(tfrkit.Error, match="record 2.*its content has 3"):
        list(tfrkit.open(path).batches())


def test_old_and_new_scalars_are_one_column_in_sql(log):
    connection = needs.module("duckdb").connect()
    connection.register("records", pa.table(tfrkit.open(log)))
    query = "SELECT step, unnest(scalars, recursive := true) FROM records"
    assert connection.sql(query).fetchall() == [(0, "loss", 0.5), (1, "loss", 0.25)]
