import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfrkit._native import BadRecord, Encoder

from support import strategies
from support.examples import example


def encoded(row):
    encoder = Encoder(sequence=False)
    encoder.add(row)
    return encoder.take().payload(0)


@given(st.lists(strategies.int64s | st.integers(0, 1 << 31), min_size=1, max_size=40))
def test_integers_get_the_bytes_that_protobuf_gives_them(values):
    values *= 9
    assert encoded({"a": values}) == encoded({"a": np.array(values)}) == example({"a": values})


def test_small_integers_before_a_float_become_floats():
    assert encoded({"a": [1] * 300 + [0.5]}) == example({"a": [1.0] * 300 + [0.5]})


def test_arrays_of_any_layout_are_flattened_by_rows():
    array = np.arange(6, dtype=">f4").reshape(2, 3).T
    assert encoded({"a": array}) == example({"a": [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]})


def test_masked_values_are_not_written_as_if_they_were_there():
    assert encoded({"a": np.ma.array([1, 2])}) == example({"a": [1, 2]})
    with pytest.raises(BadRecord, match="masked"):
        encoded({"a": np.ma.array([1, 2], mask=[False, True])})


@pytest.mark.parametrize("dtype", ["M8[s]", "m8[s]", "c8", "V3", "i4,f4"])
def test_array_of_no_kind_that_a_feature_has_is_refused_by_name(dtype):
    with pytest.raises(BadRecord) as caught:
        encoded({"a": np.zeros(2, dtype)})
    assert str(np.dtype(dtype)) in caught.value.args[1]
