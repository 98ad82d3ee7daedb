"""The summary values of events that are single numbers, in the old style or as tensors."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfrkit._records.arrow_buffers import from_numpy, is_valid, to_numpy
from tfrkit._records.definitions import built_in
from tfrkit._records.each_record import each
from tfrkit._records.tensor_codec import is_supported, to_array

# The columns that `scalars_of` reads, with each tensor left serialized.
PATHS = [f"summary/value/{name}" for name in ("tag", "node_name", "simple_value", "tensor")]
SCALARS = pa.list_(pa.struct({"tag": pa.string(), "value": pa.float64()}))

# A float32 with an empty shape, as the core writes it: in `tensor_content`, or in `float_val`.
_USUAL = np.dtype([("head", ">u4"), ("field", ">u2"), ("number", "<f4")])
_USUAL_HEAD, _CONTENT, _FLOAT_VAL = 0x08011200, 0x2204, 0x2A04
_TensorProto = built_in().message_class("tensorflow.TensorProto")


def scalars_of(events: pa.RecordBatch) -> pa.ListArray:
    """For each event, the tags and values of its scalars."""
    lists = events["summary"].field("value")
    numbers, is_scalar = numbers_of(lists)
    members = [tags_of(lists.values), from_numpy(numbers)]
    scalars = pa.StructArray.from_arrays(members, fields=list(SCALARS.value_type))
    offsets = np.append(0, is_scalar.cumsum()).astype(np.int32)[to_numpy(lists.offsets, np.int32)]
    return pa.ListArray.from_arrays(from_numpy(offsets), scalars.filter(from_numpy(is_scalar)))


def numbers_of(lists: pa.ListArray) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """For each summary value of some events: its number, and whether it has one."""
    values, offsets = lists.values, to_numpy(lists.offsets, np.int32)
    simple = values.field("simple_value")
    with np.errstate(invalid="ignore"):  # A signalling NaN.
        numbers, is_scalar = to_numpy(simple, np.float32).astype(np.float64), is_valid(simple)
        for places, found in _from_tensors(values.field("tensor"), offsets):
            numbers[places], is_scalar[places] = found, True
    return numbers, is_scalar


def tags_of(values: pa.StructArray) -> pa.Array:
    """The first tensor summaries had a node's name instead of a tag."""
    tags, names = values.field("tag"), values.field("node_name")
    if not names.buffers()[2]:
        return tags
    return pc.if_else(pc.binary_length(tags).cast(pa.bool_()), tags, names)


def _from_tensors(tensors: pa.Array, offsets: NDArray[Any]) -> list[tuple[Any, Any]]:
    """Which of the tensors are single numbers, and those numbers: the usual ones, then the rest."""
    if tensors.null_count == len(tensors):
        return []
    _, splits, data = tensors.buffers()
    starts = np.frombuffer(splits, np.int64, len(tensors) + 1)
    sizes = np.diff(starts)
    places = np.flatnonzero(sizes == _USUAL.itemsize)
    at_each_byte = np.ndarray(max(0, len(data) - _USUAL.itemsize + 1), "V10", data, strides=(1,))
    short = at_each_byte[starts[places]].view(_USUAL)
    field = short["field"]
    is_usual = (short["head"] == _USUAL_HEAD) & ((field == _CONTENT) | (field == _FLOAT_VAL))
    sizes[places[is_usual]] = 0
    others = np.flatnonzero(sizes)
    records = (np.searchsorted(offsets, others, "right") - 1).tolist()
    found = each(tensors.take(from_numpy(others)).to_pylist(), _number, records)
    is_number = np.array([number is not None for number in found], bool)
    return [
        (places[is_usual], short["number"][is_usual]),
        (others[is_number], [number for number in found if number is not None]),
    ]


def _number(serialized: bytes) -> float | None:
    tensor = _TensorProto.FromString(serialized)
    if not is_supported(tensor) or tensor.tensor_shape.dim:
        return None
    array = to_array(tensor)
    return None if array.dtype.kind in "Oc" else float(array)
