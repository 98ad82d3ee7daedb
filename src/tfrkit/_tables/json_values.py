"""Parses JSON text, with the three tags of the exact form."""

from __future__ import annotations

import base64
import json
from collections import Counter
from collections.abc import Callable
from typing import Any

from tfrkit._records.base import Kind


class Decimal(str):
    """A number with a fraction or an exponent, as it was spelled, so that it is rounded once."""

    __slots__ = ()


class Empty(list[Any]):
    """An empty list that has a kind."""

    def __init__(self, kind: Kind) -> None:
        self.kind = kind


def _one_of(tag: str, text: str, choices: tuple[str, ...]) -> Any:
    if text not in choices:
        raise ValueError(f"{tag} must be one of {', '.join(choices)}, not {text[:40]!r}")
    return text


def _from_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        raise ValueError(f"$base64 holds {text[:40]!r}, which is not padded base64") from None


_TAGS: dict[str, Callable[[str], Any]] = {
    "$base64": _from_base64,
    "$float": lambda text: Decimal(_one_of("$float", text, ("NaN", "Infinity", "-Infinity"))),
    "$empty": lambda text: Empty(_one_of("$empty", text, ("int64", "float", "bytes"))),
}


def _object(pairs: list[tuple[str, Any]]) -> Any:
    if len(pairs) == 1 and pairs[0][0] in _TAGS and type(pairs[0][1]) is str:
        return _TAGS[pairs[0][0]](pairs[0][1])
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object repeats the key {key!r}")
    return members


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=Decimal, parse_constant=Decimal)


def parse_json(text: str) -> Any:
    """Raises `ValueError` for text that is not JSON, repeats a key, or misuses a tag."""
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise ValueError("it nests too deeply") from None
