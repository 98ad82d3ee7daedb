"""Lets `kill`, a scheduler, a closed terminal and Ctrl-Break end a command as Ctrl-C does."""

from __future__ import annotations

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

# `timeout` and shells send a signal twice, and the second must not cut the cleaning short.
_SECONDS_TO_CLEAN = 5


@contextmanager
def ending_cleanly() -> Iterator[None]:
    """Turns those signals into KeyboardInterrupt, and then exits with 128 + the signal."""
    received, at = 0, 0.0

    def interrupt(number: int, frame: object) -> None:
        nonlocal received, at
        if not received or time.monotonic() - at > _SECONDS_TO_CLEAN:
            received, at = number, time.monotonic()
            raise KeyboardInterrupt

    known = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
    # Under nohup, SIGHUP stays ignored.
    numbers = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        if received:
            sys.exit(128 + received)
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
