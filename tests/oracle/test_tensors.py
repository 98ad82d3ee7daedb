"""Tensors against TensorFlow, for every dtype and both encodings."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from tensorflow.core.framework.tensor_pb2 import TensorProto

import tfrkit

DTYPES = [np.dtype(dtype) for dtype in (*"?bBhHiIqQefdFDO", ml_dtypes.bfloat16)]
every_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)
shapes = array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)


def draw_array(data, dtype, shape):
    """Any bit patterns, NaNs among them."""
    count = int(np.prod(shape))
    if dtype.kind in "Ob":
        elements = st.binary(max_size=200) if dtype.kind == "O" else st.booleans()
        values = np.array(data.draw(st.lists(elements, min_size=count, max_size=count)), dtype)
    else:
        size = count * dtype.itemsize
        values = np.frombuffer(data.draw(st.binary(min_size=size, max_size=size)), dtype)
    return values.reshape(shape)


def assert_same(ours, theirs, dtype):
    theirs = np.asarray(theirs, dtype)
    assert (ours.dtype, ours.shape) == (dtype, theirs.shape)
    if dtype.kind == "O":
        assert ours.tolist() == theirs.tolist()
    else:
        assert ours.tobytes() == theirs.tobytes()


@every_dtype
@settings(max_examples=30)
@given(data=st.data(), shape=shapes)
def test_serializing_and_parsing_agree_with_tensorflow(dtype, data, shape):
    array = draw_array(data, dtype, shape)
    theirs = tf.io.serialize_tensor(tf.constant(array, tf.as_dtype(dtype))).numpy()
    assert tfrkit.serialize_tensor(array) == theirs
    assert_same(tfrkit.parse_tensor(theirs), array, dtype)


@every_dtype
@settings(max_examples=30)
@given(data=st.data(), shape=shapes)
def test_typed_fields_parse_as_in_tensorflow(dtype, data, shape):
    stored = draw_array(data, dtype, [data.draw(st.integers(0, int(np.prod(shape))))])
    if dtype.kind in "fc":  # Python's floats make a signalling NaN quiet.
        stored = np.where(np.isnan(stored), dtype.type(0), stored)
    tensor = TensorProto(
        dtype=tf.as_dtype(dtype).as_datatype_enum, tensor_shape=tf.TensorShape(shape).as_proto()
    )
    for index in range(len(stored)):
        single = tf.make_tensor_proto(stored[index : index + 1], tf.as_dtype(dtype))
        single.ClearField("tensor_shape")
        assert not single.tensor_content
        tensor.MergeFrom(single)
    payload = tensor.SerializeToString()
    theirs = tf.io.parse_tensor(payload, tf.as_dtype(dtype)).numpy()
    assert_same(tfrkit.parse_tensor(payload), theirs, dtype)


@pytest.mark.parametrize("step", [1, -1], ids=["tfrkit first", "tensorflow first"])
def test_both_libraries_work_in_one_process(step):
    starts = ["import tfrkit; tfrkit.serialize_tensor(1)", "import tensorflow as tf"][::step]
    check = "assert tfrkit.parse_tensor(tf.io.serialize_tensor([7]).numpy()).tolist() == [7]"
    subprocess.run([sys.executable, "-c", "; ".join([*starts, check])], check=True)
