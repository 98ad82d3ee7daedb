import ml_dtypes
import numpy as np
import pyarrow as pa
import pytest

import tfrkit

from support.in_process import tfr
from support.messages import FLOAT, VARIANT, float_tensor, floats, tensor
from support.records import write_records


def test_tensor_prints_with_dtype_and_shape_or_as_bare_lists(tmp_path):
    path = write_records(tmp_path / "data", [float_tensor([1, 2], 1, 2)])
    assert tfr(path).out == '{"dtype":"float32","shape":[1,2],"values":[[1.0,2.0]]}\n'
    assert tfr("--tensors", path).out == "[[1.0,2.0]]\n"
    assert tfr("--select", "shape", path).lines == [{"shape": [1, 2]}]


def test_row_holds_the_array(tmp_path):
    (row,) = tfrkit.open(write_records(tmp_path / "data", [float_tensor([1, 2], 1, 2)]))
    np.testing.assert_array_equal(row["values"], np.array([[1, 2]], np.float32), strict=True)


@pytest.mark.parametrize(
    ("array", "member", "values"),
    [
        (np.array([[1.5]], ml_dtypes.bfloat16), "float", [1.5]),
        (np.array(2**64 - 1, np.uint64), "uint", [2**64 - 1]),
        (np.array([-1], np.int8), "int", [-1]),
        (np.array([True]), "bool", [True]),
        (np.array([1 + 2j], np.complex64), "complex", [{"real": 1, "imag": 2}]),
        (np.array([b"\xff"], object), "string", [b"\xff"]),
    ],
)
def test_columns_hold_the_values_under_their_kind(tmp_path, array, member, values):
    path = write_records(tmp_path / "data", [tfrkit.serialize_tensor(array)])
    (cells,) = pa.table(tfrkit.open(path)).to_pylist()
    assert cells["shape"] == list(array.shape)
    assert {name: held for name, held in cells["values"].items() if held} == {member: values}


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (float_tensor([2**40], 1), "content has 4"),
        (tensor(FLOAT, [2**40], floats(5, 1)), "limit"),
        (tensor(FLOAT, [2**40, 0]), "limit"),
        (tensor(VARIANT, [], b"\x7a\x00"), "DT_VARIANT"),
    ],
)
def test_tensor_that_cannot_be_printed_is_an_error_at_its_record(tmp_path, payload, cause):
    result = tfr(write_records(tmp_path / "data", [float_tensor([], 1), payload]))
    assert (result.status, len(result.lines)) == (1, 1)
    assert "record 1" in result.err
    assert cause in result.err
