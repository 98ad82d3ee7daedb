"""Jobs on threads of their own, which end with them."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def in_background(action: Callable[[], _Result], *, daemon: bool = True) -> Future[_Result]:
    """A daemon never holds up exit, as a wait for a stalled server otherwise would."""
    future: Future[_Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(action())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="tfrkit-job", daemon=daemon).start()
    return future


def concurrently(
    action: Callable[[_Item], _Result], items: Iterable[_Item], workers: int
) -> list[_Result]:
    """The results in order. After a failure no more are started, and those started are awaited."""
    waiting = deque(enumerate(items))
    results: dict[int, _Result] = {}

    def work() -> None:
        while True:
            try:
                index, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[index] = action(item)
            except BaseException:
                waiting.clear()
                raise

    futures = [in_background(work) for _ in range(min(workers, len(waiting)))]
    try:
        wait(futures)
    finally:  # After an interrupt too, so that whoever cleans up does not race with them.
        waiting.clear()
        wait(futures)
    for future in futures:
        future.result()
    return [results[index] for index in range(len(results))]
