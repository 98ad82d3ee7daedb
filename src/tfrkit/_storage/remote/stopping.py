"""Work that an interrupt ends between two requests, so that it knows what it has to undo."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import wait
from typing import TypeVar

from tfrkit._background import concurrently, in_background
from tfrkit._errors import StorageError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_thread = threading.local()


def stoppably(
    action: Callable[[_Item], _Result], items: Iterable[_Item], workers: int = 1
) -> list[_Result]:
    """As `concurrently`, but after an interrupt each action fails at its next `pause`."""
    stop = getattr(_thread, "stop", None) or threading.Event()

    def run(item: _Item) -> _Result:
        _thread.stop = stop
        pause()
        return action(item)

    work = in_background(lambda: concurrently(run, items, workers))
    try:
        wait([work])
    except BaseException:
        stop.set()
        wait([work])
        raise
    return work.result()


def pause(seconds: float = 0) -> None:
    if (getattr(_thread, "stop", None) or threading.Event()).wait(seconds):
        raise StorageError("interrupted.")
