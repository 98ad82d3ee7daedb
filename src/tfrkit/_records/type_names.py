"""The names of types, as TensorFlow gives them."""

from __future__ import annotations

from typing import Any

_OF_PYTHON = {bytes: "string", str: "string", int: "int64", float: "float64", bool: "bool"}


def type_name(value: Any) -> str:
    """Of a dtype, an array or a scalar."""
    dtype = getattr(value, "dtype", value)
    return _OF_PYTHON.get(type(value)) or ("string" if dtype.kind == "O" else str(dtype.name))
