"""Limits on what a tensor only implies: a few bytes can ask for any number of repeated values."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tfrkit._errors import DataError

MAX_FILL_BYTES = 256 << 20
_LIMIT = f"the limit of {MAX_FILL_BYTES >> 20} MiB"

# What tensors whose results are held together may still fill. None where each stands alone.
_room: ContextVar[int | None] = ContextVar("room", default=None)


class NoRoomError(DataError):
    """A tensor is within the limit alone, but not with those before it."""


def check_fill(size: int, shape: list[int]) -> None:
    if size > MAX_FILL_BYTES:
        raise DataError(f"filling in a tensor of shape {shape} would pass {_LIMIT}")


def claim_fill(size: int) -> None:
    """Counts against the limit that is being shared, if one is."""
    if (room := _room.get()) is None:
        return
    if size > room:
        raise NoRoomError(f"filling in these tensors' repeated values would pass {_LIMIT} in all")
    _room.set(room - size)


@contextmanager
def shared_fill_limit() -> Iterator[None]:
    """The tensors decoded inside share one limit, with those of any enclosing block."""
    is_outermost = _room.get() is None
    if is_outermost:
        _room.set(MAX_FILL_BYTES)
    try:
        yield
    finally:
        if is_outermost:
            _room.set(None)
