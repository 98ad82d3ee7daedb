import struct

import ml_dtypes
import numpy as np
import pytest

import tfrkit
from tfrkit._records.tensor_codec import find_tensor

from support.examples import example
from support.messages import (
    FLOAT,
    INT32,
    STRING,
    VARIANT,
    float_tensor,
    floats,
    number,
    tensor,
    varints,
)
from support.records import field


def test_serialized_tensor_has_the_bytes_that_tensorflow_writes():
    expected = "080312041202080222080100000002000000"
    assert tfrkit.serialize_tensor(np.array([1, 2], np.int32)).hex() == expected


@pytest.mark.parametrize("dtype", [*"?bBhHiIqQefdFD", ml_dtypes.bfloat16])
@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (2, 3)])
def test_round_trip_keeps_dtype_shape_and_values(dtype, shape):
    array = np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype).T
    parsed = tfrkit.parse_tensor(tfrkit.serialize_tensor(array))
    assert (parsed.dtype, parsed.shape) == (array.dtype, array.shape)
    assert parsed.tolist() == array.tolist()
    assert parsed.flags.writeable


def test_big_endian_array_is_written_little_endian():
    assert tfrkit.serialize_tensor(np.array([1.5], ">f4")) == float_tensor([1], 1.5)


def test_strings_keep_their_trailing_nuls():
    parsed = tfrkit.parse_tensor(tfrkit.serialize_tensor([[b"a\0", "é".encode()], [b"", b"\xff"]]))
    assert parsed.dtype == object
    assert parsed.tolist() == [[b"a\0", b"\xc3\xa9"], [b"", b"\xff"]]


@pytest.mark.parametrize(
    ("dtype", "content", "expected"),
    [
        (INT32, struct.pack(">i", -2), -2),
        (8, struct.pack(">2f", 1, 2), 1 + 2j),
        (14, b"\x3f\x80", 1.0),
        (19, b"\x3c\x00", 1.0),
    ],
)
def test_big_endian_content_is_swapped_word_by_word(dtype, content, expected):
    parsed = tfrkit.parse_tensor(tensor(dtype, [], field(4, content)), byte_order="big")
    assert parsed.dtype.isnative
    assert parsed.item() == expected


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        (tensor(FLOAT, [2, 2], floats(5, 1, 2)), [[1, 2], [2, 2]]),
        (tensor(INT32, [3]), [0, 0, 0]),
        (tensor(STRING, [2]), [b"", b""]),
        (tensor(STRING, [2], field(8, b"a\0")), [b"a\0", b"a\0"]),
        (tensor(8, [2], floats(9, 1, 2)), [1 + 2j, 1 + 2j]),
        (tensor(14, [2], varints(13, 0x3F80)), [1, 1]),
    ],
)
def test_last_value_fills_the_shape(payload, expected):
    assert tfrkit.parse_tensor(payload).tolist() == expected


def test_string_content_is_lengths_and_then_bytes():
    payload = tensor(STRING, [3], field(4, b"\x01\x00\x80\x01a" + b"b" * 128))
    assert tfrkit.parse_tensor(payload).tolist() == [b"a", b"", b"b" * 128]


def test_surplus_values_are_left_out_with_a_warning():
    with pytest.warns(tfrkit.LossWarning, match="more values"):
        assert tfrkit.parse_tensor(tensor(FLOAT, [1], floats(5, 1, 2))).tolist() == [1]


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (tensor(VARIANT, []), "DT_VARIANT"),
        (tensor(11, []), "DT_QINT8"),
        (tensor(99, []), "dtype 99"),
        (b"", "no dtype"),
        (b"\xff", "not a valid"),
        (tensor(FLOAT, [-1]), "not fully known"),
        (float_tensor([3], 1, 2), "takes 12 bytes"),
        (float_tensor([2**40], 1), "content has 4"),
        (tensor(FLOAT, [2**40], floats(5, 1)), "limit"),
        (tensor(FLOAT, [2**62, 2**62]), "limit"),
        (tensor(FLOAT, [2**62, 0, 2**62]), "too large"),
        (tensor(FLOAT, [1] * 65), "64"),
        (tensor(STRING, [2**20], field(8, bytes(1000))), "limit"),
        (tensor(STRING, [2**40], field(4, b"\x01a")), "does not match"),
        (tensor(STRING, [1], field(4, b"\xff" * 99)), "does not match"),
        (tensor(8, [1], floats(9, 1)), "imaginary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_tensor_is_refused_with_its_cause(payload, cause):
    with pytest.raises(tfrkit.Error, match=cause):
        tfrkit.parse_tensor(payload)


@pytest.mark.parametrize(
    ("values", "cause"),
    [(np.zeros(1, "datetime64[s]"), "datetime64"), ([None], "NoneType"), ([[1], []], "tensor")],
)
def test_values_that_make_no_tensor_are_refused(values, cause):
    with pytest.raises(tfrkit.Error, match=cause):
        tfrkit.serialize_tensor(values)


def test_tensor_is_found_in_bytes():
    assert find_tensor(float_tensor([2], 1, 2)).tolist() == [1, 2]


@pytest.mark.parametrize(
    "data",
    [
        b"",
        number(1, FLOAT),
        number(1, FLOAT) + field(4, b"name"),
        float_tensor([1], 1) + number(99, 1),
        tensor(FLOAT, [1], varints(10, 1)),
        tensor(FLOAT, [1], floats(5, 1, 2)),
        tensor(FLOAT, [2**40]),
        example({"a": [1]}),
    ],
)
def test_look_alikes_are_not_found_to_be_tensors(data):
    assert find_tensor(data) is None


@pytest.mark.parametrize(
    ("values", "cause"), [(["\ud800"], "Unicode"), (np.broadcast_to(0.0, 2**29), "2 GiB")]
)
def test_values_that_no_message_holds_are_refused(values, cause):
    with pytest.raises(tfrkit.Error, match=cause):
        tfrkit.serialize_tensor(values)
