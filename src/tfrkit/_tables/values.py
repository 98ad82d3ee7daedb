"""Any flat Arrow array as one of the three kinds: int64, float32 or bytes."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfrkit._native import BadRecord
from tfrkit._tables.losses import Losses


class _NumberText(pa.ExtensionType):  # type: ignore[misc]
    """Numbers as CSV and JSON spell them. A float32 holds `0.1` if it prints as `0.1` again."""

    def __init__(self, name: str) -> None:
        super().__init__(pa.string(), name)

    def __arrow_ext_serialize__(self) -> bytes:
        return str(self.extension_name).encode()

    @classmethod
    def __arrow_ext_deserialize__(cls, storage: pa.DataType, name: bytes) -> _NumberText:
        return cls(name.decode())


INTEGER_TEXT = _NumberText("tfrkit.integer")
DECIMAL_TEXT = _NumberText("tfrkit.decimal")

_ENCODABLE = frozenset(
    {pa.null(), pa.int64(), pa.float32()}
    | {pa.binary(), pa.large_binary(), pa.string(), pa.large_string()}
)
_INT64 = range(-(2**63), 2**63)


def is_encodable(value_type: pa.DataType) -> bool:
    return not isinstance(value_type, pa.BaseExtensionType) and value_type in _ENCODABLE


def as_kind(name: str, values: pa.Array, losses: Losses) -> pa.Array:
    """The values in a type that the encoder takes. A `BadRecord` gives the index of a value."""
    given = values.type
    if given == INTEGER_TEXT:
        return _parsed_integers(name, values.storage)
    if given == DECIMAL_TEXT:
        return _parsed_floats(name, values.storage, losses)
    if is_encodable(given):
        return values
    if pa.types.is_decimal(given):
        text = values.cast(pa.string())
        return _parsed_floats(name, text, losses) if given.scale else _parsed_integers(name, text)
    if given == pa.uint64():
        _refuse_any(pc.greater(values, pa.scalar(_INT64[-1], given)), name, values, "int64")
    if pa.types.is_integer(given) or pa.types.is_boolean(given):
        return values.cast(pa.int64())
    if pa.types.is_floating(given):
        return _narrowed(name, values, losses)
    if pa.types.is_temporal(given) and not pa.types.is_interval(given):
        return values.view(pa.int32() if given.bit_width == 32 else pa.int64()).cast(pa.int64())
    if pa.types.is_fixed_size_binary(given):
        return values.cast(pa.large_binary())
    raise BadRecord(0, f"feature {name!r} has the Arrow type {given}, which no kind can hold")


def _parsed_integers(name: str, text: pa.Array) -> pa.Array:
    try:
        return text.cast(pa.int64())
    except pa.ArrowInvalid:
        overflows = [each and (len(each) > 20 or int(each) not in _INT64) for each in text.tolist()]
        _refuse_any(pa.array(overflows), name, text, "int64")
        raise


def _parsed_floats(name: str, text: pa.Array, losses: Losses) -> pa.Array:
    narrow = text.cast(pa.float32())
    if pc.any(infinite := pc.is_inf(narrow)).as_py():
        is_spelled = pc.match_substring(text, "inf", ignore_case=True)
        _refuse_any(pc.and_not(infinite, is_spelled), name, text, "float32")
    if not losses.is_told(name, "narrowed"):
        for spelled, value in _changed_numbers(text, narrow):
            _tell_narrowed(name, spelled, value, losses)
            break
    return narrow


def plain_floats(name: str, parsed: pa.Array, losses: Losses) -> pa.Array | None:
    """Float32s from numbers that a parser made float64s of.

    None if their spelling is needed: to round them once, or for an error or a message.
    """
    if parsed.type != pa.float64():
        return None
    narrow = parsed.cast(pa.float32())
    wide, near = (each.to_numpy(zero_copy_only=False) for each in (parsed, narrow))
    if np.isinf(near).any():
        return None
    inexact = (wide != near) & ~np.isnan(wide)
    is_told = losses.is_told(name, "narrowed")
    # From here on, the parser may have changed an integer.
    if not is_told and (np.abs(wide[~inexact]) >= 2**53).any():
        return None
    wide, near = wide[inexact], near[inexact].astype(np.float64)
    size = np.abs(wide)
    is_halfway = wide.view(np.uint64) & np.uint64(2**29 - 1) == 2**28
    if (is_halfway | (size < np.finfo(np.float32).tiny)).any():
        return None
    if is_told:
        return narrow
    if (size >= 2**24).any():
        return None
    # Most are the float32 to six, seven or eight digits, and need not be printed to see it.
    scale = 10.0 ** (5 - np.floor(np.log10(size)))
    odd = np.ones(len(wide), bool)
    for each in (scale, 10 * scale, 100 * scale):
        odd &= np.rint(near * each) / each != wide
    if not odd.any():
        return narrow
    text = pa.array(wide[odd]).cast(pa.string())
    return None if any(_changed_numbers(text, text.cast(pa.float32()))) else narrow


def _changed_numbers(text: pa.Array, narrow: pa.Array) -> Iterator[tuple[str, object]]:
    # An integer is meant to its last digit. Float32 holds all of those with fewer than eight.
    is_long = pc.match_substring_regex(text, r"^-?\d{8,}$")
    for spelled, value in _where(is_long, text, narrow):
        if Decimal(spelled) != value:
            yield spelled, int(value)
    wide = text.cast(pa.float64())
    inexact = _differs(wide, narrow)
    text, wide, narrow = (each.filter(inexact) for each in (text, wide, narrow))
    for spelled, value in _where(_differs(wide, narrow.cast(pa.string())), text, narrow):
        # Printers also give a float32 more digits than it needs.
        if float(spelled) not in (float(f"{value:.8g}"), float(f"{value:.9g}")):
            yield spelled, np.float32(value)


def _where(mask: pa.Array, text: pa.Array, narrow: pa.Array) -> Iterator[tuple[str, float]]:
    return zip(text.filter(mask).tolist(), narrow.filter(mask).tolist(), strict=True)


def _narrowed(name: str, wide: pa.Array, losses: Losses) -> pa.Array:
    narrow = wide.cast(pa.float32())
    if wide.type == pa.float64():
        _refuse_any(pc.and_not(pc.is_inf(narrow), pc.is_inf(wide)), name, wide, "float32")
        if (index := first_true(_differs(wide, narrow))) is not None:
            _tell_narrowed(name, wide[index], narrow[index], losses)
    return narrow


def _differs(wide: pa.Array, other: pa.Array) -> pa.Array:
    return pc.and_not(pc.not_equal(wide, other.cast(pa.float64())), pc.is_nan(wide))


def _tell_narrowed(name: str, before: object, after: object, losses: Losses) -> None:
    example = f"{before!s:.40} becomes {after!s}"
    losses.tell(name, "narrowed", f"values are narrowed to float32 ({example})")


def _refuse_any(overflows: pa.Array, name: str, values: pa.Array, kind: str) -> None:
    if (index := first_true(overflows)) is not None:
        shown = str(values[index])[:40]
        raise BadRecord(index, f"feature {name!r} holds {shown}, which overflows {kind}")


def first_true(mask: pa.Array) -> int | None:
    found = np.flatnonzero(mask.fill_null(False).to_numpy(zero_copy_only=False))
    return int(found[0]) if len(found) else None
