"""A pass that goes on only while the page asks for it, so that none has to be cancelled."""

from __future__ import annotations

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator

_SECONDS_AT_A_TIME = 0.25


class SteppedPass(ABC):
    def __init__(self) -> None:
        self._steps: Generator[None, None, None] | None = None
        self._turn = threading.Lock()
        self._worked_at = 0.0
        self.is_finished = self._is_closed = False

    @abstractmethod
    def steps(self) -> Generator[None, None, None]:
        """Starts from nothing, and yields whenever it has more to show."""

    @property
    def is_wanted(self) -> bool:
        return not self.is_finished and time.monotonic() < self._worked_at + _SECONDS_AT_A_TIME

    def advance(self, has_enough: Callable[[], bool] = lambda: False) -> None:
        """Works for a moment. After an error, the next call starts again."""
        with self._turn:
            deadline = math.inf
            if self._is_closed:  # Nothing would close it again, and its threads would stay.
                return
            while not (self.is_finished or has_enough() or self._worked_at > deadline):
                steps, self._steps = self._steps or self.steps(), None
                self.is_finished = next(steps, True) is True
                self._steps, self._worked_at = steps, time.monotonic()
                deadline = min(deadline, self._worked_at + _SECONDS_AT_A_TIME)

    def close(self) -> None:
        with self._turn:
            if self._steps:
                self._steps.close()
            self._steps, self._is_closed = None, True
