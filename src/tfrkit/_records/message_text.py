"""Messages in protobuf text format."""

from __future__ import annotations

from google.protobuf import text_encoding, text_format

from tfrkit._records.definitions import Definitions, Message
from tfrkit._records.json_text import HIGH_CONTROLS


def message_text(definitions: Definitions, message: Message) -> str:
    """One line a field, each ending in a newline."""
    standard = definitions.standard(message)
    return _without_controls(text_format.MessageToString(standard, as_utf8=True))


def quoted(data: bytes) -> str:
    """Bytes as a string literal, in which UTF-8 text stays readable."""
    return f'"{_without_controls(text_encoding.CEscape(data, as_utf8=True))}"'


def _without_controls(text: str) -> str:
    return HIGH_CONTROLS.sub(lambda match: text_encoding.CEscape(match[0].encode(), False), text)
