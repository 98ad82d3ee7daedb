"""The table of containers, and which of them a file's first bytes show."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfrkit._framing.codecs import CODECS
from tfrkit._framing.containers.array_record import ArrayRecord
from tfrkit._framing.containers.base import Container
from tfrkit._framing.containers.messages import BareMessage, Delimited
from tfrkit._framing.containers.parquet import ParquetShard
from tfrkit._framing.containers.tfrecord import TFRecord
from tfrkit._framing.foreign import guess, known_format
from tfrkit._framing.frame import HEADER_BYTES
from tfrkit._framing.window import SEARCHED_BYTES, Window
from tfrkit._native import MAX_RECORD_BYTES

if TYPE_CHECKING:
    from tfrkit._storage.inputs import Shard

CONTAINERS: dict[str, Container] = {
    each.name: each
    for each in (TFRecord(), Delimited(), BareMessage(), ArrayRecord(), ParquetShard())
}
CONTAINER_CHOICES = ("auto", *(name for name, each in CONTAINERS.items() if each.is_choice))


class ForeignFileError(Exception):
    """The file is of another format, which the text names."""


class NoRecordFoundError(ForeignFileError):
    """The start of the file holds no record, and has no signature either."""


def find_container(window: Window, shard: Shard, *, check_crc: bool) -> str:
    """The container of uncompressed bytes. Looks ahead without consuming any."""
    for name, container in CONTAINERS.items():
        if container.is_certain(window, shard):
            return name
    window.need(SEARCHED_BYTES)
    head = bytes(window.view(0, SEARCHED_BYTES))
    if foreign := known_format(head):
        raise ForeignFileError(f"it is {foreign}")
    for name, container in CONTAINERS.items():
        if container.is_likely(window):
            return name
    looks_like = guess(head)
    is_cut_header = len(head) < HEADER_BYTES and looks_like in (None, "all zeros")
    if is_cut_header or (not check_crc and _starts_with_length(head)):
        return "tfrecord"
    raise NoRecordFoundError(_describe(head, looks_like))


def _starts_with_length(head: bytes) -> bool:
    return 0 < int.from_bytes(head[:8], "little") <= MAX_RECORD_BYTES


def _describe(head: bytes, looks_like: str | None) -> str:
    if looks_like == "all zeros" and len(head) == SEARCHED_BYTES:
        return "its first 4 MB are all zeros (--skip-damaged looks further)"
    if looks_like:
        return f"it is {looks_like}"
    if codec := next((name for name, each in CODECS.items() if each.claims(head)), None):
        return f"it starts like {codec} data, which is corrupt or compressed twice"
    if _starts_with_length(head):
        return (
            "its first checksums are wrong (--skip-damaged looks for intact records, and"
            " `tfr --no-check-crc32` reads without checksums)"
        )
    return (
        f"it starts with the bytes {head[:8].hex(' ')}"
        " (--skip-damaged looks further; for protobuf"
        " messages, try `--container delimited` or `--container message`)"
    )
