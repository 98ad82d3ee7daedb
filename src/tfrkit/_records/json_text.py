"""Values as JSON text in tfreader's dialect, which writes floats as Java does."""

from __future__ import annotations

import base64
import json
import math
import re
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from tfrkit._native import json_floats as packed_floats_json
from tfrkit._records.fill import check_fill, claim_fill
from tfrkit._records.type_names import type_name

if TYPE_CHECKING:
    from numpy.typing import NDArray

# JSON lets these through, and terminals obey them.
_HIGH_CONTROLS = re.compile("[\x7f-\x9f]")
_NOT_FINITE = {"nan": '"NaN"', "inf": '"Infinity"', "-inf": '"-Infinity"'}
_BLOCK = 1 << 16
_quote = json.JSONEncoder(ensure_ascii=False).encode


def json_string(text: str) -> str:
    return _HIGH_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", _quote(text))


def json_base64(data: bytes) -> str:
    return f'"{base64.b64encode(data).decode()}"'


def json_bytes(data: bytes) -> str:
    """Text if it is UTF-8, and otherwise base64."""
    try:
        return json_string(data.decode())
    except UnicodeDecodeError:
        return json_base64(data)


def json_bool(value: bool) -> str:
    return "true" if value else "false"


def json_double(value: float) -> str:
    text = repr(value)
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return text
    if text in _NOT_FINITE:
        return _NOT_FINITE[text]
    mantissa, _, exponent = f"{Decimal(text):E}".partition("E")
    whole, _, fraction = mantissa.partition(".")
    return f"{whole}.{fraction.rstrip('0') or 0}E{int(exponent)}"


def json_float(value: float) -> str:
    """The shortest text that reads back as the same float32."""
    return json_floats([value])


def json_floats(values: Sequence[float]) -> str:
    """Many float32s, with commas between."""
    return packed_floats_json(np.asarray(values, np.float32).tobytes())


def json_list(items: Iterable[str]) -> str:
    return f"[{','.join(items)}]"


def json_object(members: Iterable[tuple[str, str]]) -> str:
    """From keys, and values that are already JSON."""
    return "{" + ",".join([f"{json_string(key)}:{value}" for key, value in members]) + "}"


def nested_lists(array: NDArray[Any]) -> str:
    """A tensor's values. A scalar is bare, and a complex number is `[real, imaginary]`."""
    if not array.size:
        return _empty_lists(list(array.shape))
    element = _element_printer(array)
    return _nest(array, element) if array.ndim else element(array.item())


def _empty_lists(shape: list[int]) -> str:
    outer = shape[: shape.index(0)]
    size = math.prod(outer) * max(8, 2 * len(shape))
    check_fill(size, shape)
    claim_fill(size)
    text = "[]"
    for count in reversed(outer):
        text = f"[{(text + ',') * (count - 1)}{text}]"
    return text


def _element_printer(array: NDArray[Any]) -> Callable[[Any], str]:
    if array.dtype.kind == "c":
        part = _element_printer(array.real)
        return lambda value: f"[{part(value.real)},{part(value.imag)}]"
    if array.dtype == np.float64:
        return json_double
    return _BY_KIND.get(array.dtype.kind, json_float)


_BY_KIND: dict[str, Callable[[Any], str]] = {"O": json_bytes, "b": json_bool, "i": str, "u": str}


def _nest(array: NDArray[Any], element: Callable[[Any], str]) -> str:
    # In blocks, since a Python object for every value at once would dwarf the tensor.
    if not (rows := _BLOCK * len(array) // array.size):
        return json_list([_nest(row, element) for row in array])
    starts = range(0, len(array), rows)
    return json_list([_rows(array[start : start + rows], element) for start in starts])


def _rows(block: NDArray[Any], element: Callable[[Any], str]) -> str:
    """With commas between, and no brackets around them all."""
    values = block.ravel().tolist()
    items = json_floats(values).split(",") if element is json_float else list(map(element, values))
    for size in reversed(block.shape[1:]):
        items = [json_list(items[start : start + size]) for start in range(0, len(items), size)]
    return ",".join(items)


def tensor_members(array: NDArray[Any]) -> dict[str, Any]:
    """A decoded tensor as rows and JSON give it."""
    return {"dtype": type_name(array), "shape": list(array.shape), "values": array}


def json_plain(value: Any) -> str:
    """Plain Python values, and arrays."""
    return _BY_TYPE[type(value)](value)


def _json_dict(members: dict[str, Any]) -> str:
    return json_object([(key, json_plain(value)) for key, value in members.items()])


_BY_TYPE: dict[type, Callable[[Any], str]] = {
    dict: _json_dict,
    OrderedDict: _json_dict,
    list: lambda items: json_list([json_plain(item) for item in items]),
    np.ndarray: nested_lists,
    bytes: json_bytes,
    str: json_string,
    int: str,
    bool: json_bool,
    type(None): lambda _: "null",
    float: json_double,
    np.float32: lambda value: json_float(float(value)),
}
