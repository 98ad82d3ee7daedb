import numpy as np
import pytest

import tfrkit


@pytest.mark.parametrize("dtype", [bytes, str, "string", object, np.bytes_, "S3"])
def test_every_way_to_say_string_gives_an_equal_feature(dtype):
    assert tfrkit.FixedLenFeature([2], dtype) == tfrkit.FixedLenFeature((2,), "string")


@pytest.mark.parametrize(("shape", "dtype"), [([1.5], int), ([], "integer64"), ("ab", int)])
def test_what_is_no_shape_or_dtype_is_refused(shape, dtype):
    with pytest.raises(tfrkit.Error, match="is not a"):
        tfrkit.FixedLenFeature(shape, dtype)


def test_nested_ragged_is_padded_at_every_level():
    words = tfrkit.Ragged(np.array([b"a", b"b", b"c"], object), np.array([0, 2, 3]))
    ragged = tfrkit.Ragged(words, np.array([0, 0, 2]))
    assert ragged.to_list() == [[], [[b"a", b"b"], [b"c"]]]
    assert ragged.to_dense(b"\0").tolist() == [[[b"\0"] * 2] * 2, [[b"a", b"b"], [b"c", b"\0"]]]


@pytest.mark.parametrize("padding", [1.5, float("nan")])
def test_integers_are_not_padded_with_a_float_that_would_change(padding):
    with pytest.raises(tfrkit.Error, match="int64 rows cannot be padded"):
        tfrkit.Ragged(np.array([7]), np.array([0, 0, 1])).to_dense(padding)
