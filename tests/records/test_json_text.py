import json

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tfrkit._records.json_text import (
    json_double,
    json_float,
    json_floats,
    json_string,
    nested_lists,
)


@pytest.mark.parametrize(
    "text", ["0.0", "-0.0", "60.0", "0.001", "9999999.0", "1.0E-4", "1.6777216E7", "-3.4028235E38"]
)
def test_float_is_written_as_java_writes_it(text):
    assert json_float(float(np.float32(text))) == text


@pytest.mark.parametrize("text", ["0.1", "1.0E7", "1.5993107625E9", "2.5E-300", "1.0E23"])
def test_double_is_written_as_java_writes_it(text):
    assert json_double(float(text)) == text


@given(st.lists(st.floats(width=32), max_size=20))
@example([1.4e-45] * 10)
@example([float("inf")] * 10)
def test_floats_print_the_same_through_the_core(values):
    values = np.array(values, np.float32).tolist()
    assert json_floats(values) == ",".join(map(json_float, values))


@given(st.text())
def test_string_reads_back_and_has_no_control_character(text):
    quoted = json_string(text + "\x1b\x7f\x9b")
    assert json.loads(quoted) == text + "\x1b\x7f\x9b"
    assert not any(ord(letter) < 32 or 127 <= ord(letter) < 160 for letter in quoted)


@pytest.mark.parametrize(
    ("array", "text"),
    [
        (np.array(0.1, np.float32), "0.1"),
        (np.array([np.nan, -np.inf]), '["NaN","-Infinity"]'),
        (np.array([0.1 + 2j], np.complex64), "[[0.1,2.0]]"),
        (np.array([2**64 - 1], np.uint64), "[18446744073709551615]"),
        (np.array([[True], [False]]), "[[true],[false]]"),
        (np.array([b"a", b"\xff"], object), '["a","/w=="]'),
        (np.zeros((2, 0)), "[[],[]]"),
    ],
)
def test_arrays_print_as_nested_lists(array, text):
    assert nested_lists(array) == text


def test_long_array_prints_whole():
    assert json.loads(nested_lists(np.arange(70_000))) == list(range(70_000))
