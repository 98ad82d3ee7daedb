"""Messages in protobuf text format."""

from __future__ import annotations

import re
from typing import Any

from google.protobuf import text_encoding, text_format

from tfrkit._errors import DataError
from tfrkit._records.definitions import Definitions, Message

# Controls that some versions of the library leave alone, and bytes that are not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\udc80-\udcff]")


def message_text(definitions: Definitions, message: Message) -> str:
    """One line a field, each ending in a newline."""
    standard = definitions.standard(message)
    try:
        return _without_controls(text_format.MessageToString(standard, as_utf8=True))
    except TypeError:  # It sorts a map's keys, and proto2 gives those that are not UTF-8 as bytes.
        raise DataError("a map has a key that is not UTF-8; print it as JSON") from None


def quoted(data: bytes) -> str:
    """Bytes as a string literal, in which UTF-8 text stays readable."""
    text: Any = data.decode(errors="surrogateescape")  # The library's stubs allow only bytes.
    return f'"{_without_controls(text_encoding.CEscape(text, as_utf8=True))}"'


def _without_controls(text: str) -> str:
    return _UNPRINTABLE.sub(
        lambda match: text_encoding.CEscape(match[0].encode(errors="surrogateescape"), False), text
    )
