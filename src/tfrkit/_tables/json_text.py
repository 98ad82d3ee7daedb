"""Any Arrow array as JSON text, with the tags of the exact form."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from tfrkit._records.json_text import json_base64, json_string
from tfrkit._tables.nesting import LIST_TYPES, level_of, unwrapped

TEXT = pa.large_string()
_STRINGS = (pa.string(), TEXT)


def joined(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    """Each row's parts as one text, which is null if any part is."""
    typed = (pa.scalar(p, TEXT) if isinstance(p, str) else p for p in (*parts, separator))
    return pc.binary_join_element_wise(*typed)


def float_text(floats: pa.Array) -> pa.Array:
    """The shortest text that reads back the same, and that cannot be taken for an integer."""
    text = floats.cast(TEXT)
    text = pc.if_else(pc.match_substring_regex(text, r"^-?\d+$"), joined(text, ".0"), text)
    if pc.all(pc.is_finite(floats), min_count=0).as_py():
        return text
    return pc.replace_substring_regex(pc.replace_substring(text, "inf", "Infinity"), "-?nan", "NaN")


def json_lines(batch: pa.RecordBatch) -> pa.Array:
    """An object for each row, with its line's ending."""
    return joined(_objects(batch.schema.names, batch.columns, len(batch)), "\n")


def json_text(array: pa.Array) -> pa.Array:
    """Null where the array is."""
    given = array.type
    if (simpler := unwrapped(array)) is not None:
        return json_text(simpler)
    if isinstance(given, LIST_TYPES):
        items = level_of(array).around(json_text(array.flatten()).fill_null("null"))
        return joined("[", pc.binary_join(items, pa.scalar(",", TEXT)), "]")
    if pa.types.is_struct(given):
        objects = _objects([field.name for field in given], array.flatten(), len(array))
        return pc.if_else(array.is_null(), None, objects)
    if pa.types.is_floating(given):
        text = float_text(array)
        return pc.if_else(pc.is_finite(array), text, joined('{"$float":"', text, '"}'))
    if pa.types.is_integer(given) or pa.types.is_decimal(given) or pa.types.is_boolean(given):
        return array.cast(TEXT)
    if given in _STRINGS or (pa.types.is_temporal(given) and not pa.types.is_interval(given)):
        return _strings(array.cast(TEXT))
    return pa.array(map(_other, array.tolist()), TEXT)


def _objects(names: list[str], arrays: list[pa.Array], rows: int) -> pa.Array:
    members = [
        joined(f"{json_string(name)}:", json_text(array).fill_null("null"))
        for name, array in zip(names, arrays, strict=True)
    ]
    if not members:
        return pa.repeat(pa.scalar("{}", TEXT), rows)
    return joined("{", joined(*members, separator=","), "}")


def _strings(text: pa.Array) -> pa.Array:
    if pc.any(pc.match_substring_regex(text, r'["\\\p{Cc}]')).as_py():
        return pa.array(map(_other, text.tolist()), TEXT)
    return joined('"', text, '"')


def _other(value: object) -> str | None:
    if not isinstance(value, bytes):
        return None if value is None else json_string(str(value))
    try:
        return json_string(value.decode())
    except UnicodeDecodeError:
        return f'{{"$base64":{json_base64(value)}}}'
