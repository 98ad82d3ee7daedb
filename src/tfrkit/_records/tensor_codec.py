"""TensorProto to and from NumPy arrays."""

from __future__ import annotations

import math
import sys
import warnings
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import ml_dtypes
import numpy as np

from tfrkit._errors import DataError, LossWarning, UsageError, counted
from tfrkit._native import MAX_RECORD_BYTES
from tfrkit._records.definitions import Message, built_in, decode, drop_unknown_fields, enum_name
from tfrkit._records.fill import NoRoomError, check_fill, claim_fill

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

_ByteOrder = Literal["little", "big"]


class _Storage(NamedTuple):
    dtype: np.dtype[Any]
    field: str
    # What one number of that field, or one byte-swapped word of tensor_content, is.
    word: np.dtype[Any]


_STORAGE = {
    number: _Storage(np.dtype(dtype), field, np.dtype(word))
    for number, dtype, field, word in (
        (1, "float32", "float_val", "float32"),
        (2, "float64", "double_val", "float64"),
        (3, "int32", "int_val", "int32"),
        (4, "uint8", "int_val", "uint8"),
        (5, "int16", "int_val", "int16"),
        (6, "int8", "int_val", "int8"),
        (7, "object", "string_val", "object"),
        (8, "complex64", "scomplex_val", "float32"),
        (9, "int64", "int64_val", "int64"),
        (10, "bool", "bool_val", "bool"),
        (14, ml_dtypes.bfloat16, "half_val", "uint16"),
        (17, "uint16", "int_val", "uint16"),
        (18, "complex128", "dcomplex_val", "float64"),
        (19, "float16", "half_val", "uint16"),
        (22, "uint32", "uint32_val", "uint32"),
        (23, "uint64", "uint64_val", "uint64"),
    )
}
_NUMBERS = {storage.dtype.name: number for number, storage in _STORAGE.items()}
_TensorProto = built_in().message_class("tensorflow.TensorProto")


def parse_tensor(data: bytes, *, byte_order: _ByteOrder = "little") -> NDArray[Any]:
    """The array in a serialized TensorProto, with its true dtype and shape.

    `byte_order` is that of the machine that wrote `tensor_content`. Strings come as an object
    array of bytes.
    """
    if byte_order not in ("little", "big"):
        raise UsageError(f"byte_order must be 'little' or 'big', not {byte_order!r}")
    if not isinstance(data, bytes | bytearray | memoryview):
        raise UsageError(f"parse_tensor takes bytes, not {type(data).__name__}")
    return to_array(decode(_TensorProto, bytes(data)), byte_order)


def serialize_tensor(array: ArrayLike) -> bytes:
    """A serialized TensorProto, byte for byte as `tf.io.serialize_tensor` makes it."""
    try:
        values = np.asarray(array)
    except ValueError as error:
        raise UsageError(f"these values do not make a tensor: {error}") from None
    if values.dtype.kind in "SUT":
        # From the original, since NumPy's fixed-width strings lose their trailing NULs.
        values = np.asarray(array, dtype=object)
    if values.dtype.name not in _NUMBERS:
        raise UsageError(f"tensors of dtype {values.dtype} are not supported")
    if values.dtype != object and values.nbytes > MAX_RECORD_BYTES:
        raise UsageError(f"a tensor of {values.nbytes:,} bytes is over protobuf's limit of 2 GiB")
    dims = [{"size": size} for size in values.shape]
    tensor = _TensorProto(dtype=_NUMBERS[values.dtype.name], tensor_shape={"dim": dims})
    if values.dtype == object:
        tensor.string_val.extend(map(_as_bytes, values.ravel()))
    else:
        storage = _STORAGE[tensor.dtype]
        words = values.astype(storage.dtype, copy=False).ravel().view(storage.word)
        tensor.tensor_content = words.astype(storage.word.newbyteorder("<"), copy=False).tobytes()
    return bytes(tensor.SerializeToString())


def _as_bytes(value: object) -> bytes:
    if not isinstance(value, str | bytes):
        raise UsageError(f"a tensor of dtype object holds bytes or str, not {type(value).__name__}")
    try:
        return value.encode() if isinstance(value, str) else bytes(value)
    except UnicodeEncodeError as error:
        raise UsageError(f"a string of this tensor is not valid Unicode: {error}") from None


def find_tensor(data: bytes) -> NDArray[Any] | None:
    """The array, if the bytes are plausibly and wholly a TensorProto."""
    if data[:1] != b"\x08":  # Every writer puts the dtype first.
        return None
    try:
        tensor = decode(_TensorProto, data)
        if drop_unknown_fields(tensor) or not (is_supported(tensor) and is_plausible(tensor)):
            return None
        return None if _surplus(tensor) else to_array(tensor)
    except NoRoomError:
        raise
    except DataError:
        return None


def is_supported(tensor: Message) -> bool:
    return tensor.dtype in _STORAGE


def is_plausible(tensor: Message) -> bool:
    """Whether a writer of tensors would set just these fields. Many small messages parse as one."""
    present = {field.name for field, _ in tensor.ListFields()} - {"dtype"}
    if not is_supported(tensor):
        return _dtype_name(tensor) is not None and "tensor_shape" in present and len(present) == 2
    typed = _STORAGE[tensor.dtype].field
    return present in (
        {"tensor_shape", "tensor_content"},
        {"tensor_shape", typed},
        {"tensor_shape"},
        {typed},
    )


def to_array(tensor: Message, byte_order: _ByteOrder = "little") -> NDArray[Any]:
    """The values of a parsed TensorProto, as a new writable array."""
    values, shape = _stored(tensor, byte_order)
    return (_filled(values, shape) if len(values) < math.prod(shape) else values).reshape(shape)


def check_tensor(tensor: Message) -> None:
    """Raises as `to_array` would for this tensor alone, but fills nothing in."""
    _stored(tensor, "little")


def _stored(tensor: Message, byte_order: _ByteOrder) -> tuple[NDArray[Any], list[int]]:
    """The flat values, without the repeats of the last, and the shape."""
    if not tensor.dtype:
        raise DataError("the tensor has no dtype (DT_INVALID)")
    if not is_supported(tensor):
        raise DataError(f"tensors of dtype {_dtype_name(tensor) or tensor.dtype} are not supported")
    storage, shape = _STORAGE[tensor.dtype], _shape(tensor)
    if not (content := tensor.tensor_content):
        values = _from_typed_field(tensor, storage, shape)
    elif storage.dtype == object:
        values = _split_strings(content, shape)
    else:
        values = _from_content(content, storage, shape, byte_order)
    # NumPy checks the other dimensions even of an empty array.
    if math.prod(filter(None, shape)) * storage.dtype.itemsize > sys.maxsize:
        raise DataError(f"a tensor of shape {shape} is too large for NumPy")
    return values, shape


def _dtype_name(tensor: Message) -> str | None:
    field = tensor.DESCRIPTOR.fields_by_name["dtype"]
    return enum_name(field, tensor.dtype) if tensor.dtype else None


def _shape(tensor: Message) -> list[int]:
    dims = tensor.tensor_shape.dim
    if len(dims) > 64:
        raise DataError(f"the tensor has {len(dims):,} dimensions, and NumPy's limit is 64")
    shape = [dim.size for dim in dims]
    if tensor.tensor_shape.unknown_rank or min(shape, default=0) < 0:
        raise DataError(f"the tensor's shape is not fully known: {shape or 'unknown rank'}")
    return shape


def _from_content(
    content: bytes, storage: _Storage, shape: list[int], byte_order: _ByteOrder
) -> NDArray[Any]:
    needed = math.prod(shape) * storage.dtype.itemsize
    if len(content) != needed:
        raise DataError(
            f"a {storage.dtype} tensor of shape {shape} takes {counted(needed, 'byte')}, "
            f"but its content has {len(content):,}"
        )
    # A bool is read as a byte, so that any value but 0 becomes a true 1.
    stored = np.uint8 if storage.dtype == bool else storage.word.newbyteorder(byte_order)
    return np.frombuffer(content, stored).astype(storage.word).view(storage.dtype)


def _split_strings(content: bytes, shape: list[int]) -> NDArray[Any]:
    """The content of a string tensor is every varint length, and then every string."""
    count, lengths, length, shift, start = math.prod(shape), list[int](), 0, 0, 0
    while len(lengths) < count <= len(content) and start < len(content) and shift < 64:
        length |= (content[start] & 0x7F) << shift
        shift += 7
        if content[start] < 0x80:
            lengths.append(length)
            length = shift = 0
        start += 1
    if len(lengths) != count or start + sum(lengths) != len(content):
        raise DataError(f"the content of a string tensor does not match its shape {shape}")
    strings = np.empty(count, object)
    for index, length in enumerate(lengths):
        strings[index] = content[start : start + length]
        start += length
    return strings


def _surplus(tensor: Message) -> int:
    """How many more values the typed field has than the shape has room for."""
    storage = _STORAGE[tensor.dtype]
    stored = len(getattr(tensor, storage.field)) * storage.word.itemsize // storage.dtype.itemsize
    return max(stored - math.prod(_shape(tensor)), 0)


def _from_typed_field(tensor: Message, storage: _Storage, shape: list[int]) -> NDArray[Any]:
    stored = list(getattr(tensor, storage.field))
    if storage.dtype.kind == "c" and len(stored) % 2:
        raise DataError("a complex tensor has a real part without an imaginary one")
    # Narrow integers are stored as int32, and wrap around as they do in TensorFlow.
    wide = np.int32 if storage.field in ("int_val", "half_val") else storage.word
    values = np.array(stored, wide).astype(storage.word, copy=False).view(storage.dtype)
    count = math.prod(shape)
    if len(values) > count:
        message = "a tensor has more values than its shape holds; the rest are left out"
        warnings.warn(message, LossWarning, stacklevel=5)
    if len(values) < count:
        check_fill(_fill_size(values, shape), shape)
    return values[:count]


def _fill_size(values: NDArray[Any], shape: list[int]) -> int:
    """A repeat counts as its size, or as what it may take in print if that is more."""
    size = len(values[-1]) if values.dtype == object and len(values) else values.itemsize
    return (math.prod(shape) - len(values)) * max(size, 8, 2 * len(shape))


def _filled(values: NDArray[Any], shape: list[int]) -> NDArray[Any]:
    """Repeats the last value until the shape is full. With none, that is zero or b""."""
    claim_fill(_fill_size(values, shape))
    last: Any = values[-1] if len(values) else b"" if values.dtype == object else 0
    filled = np.empty(math.prod(shape), values.dtype)
    filled[: len(values)] = values
    filled[len(values) :].fill(last)
    return filled
