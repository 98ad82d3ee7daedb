"""Runs work on threads, and gives the results back in order."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from queue import SimpleQueue
from typing import Generic, TypeVar

from tfrkit._errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Past this the one thread that reads at a time is the limit, and more would only hold memory.
_MOST_THREADS = 8


def thread_count() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MOST_THREADS)


def ordered_map(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    threads: int | None = None,
    is_large: Callable[[Item], bool] = lambda _: False,
) -> Generator[Result, None, None]:
    """`map`, a few items ahead of the caller. Errors come out in their turn.

    The threads take turns at `items`, so the core that read a chunk decodes it, and a source that
    blocks never holds back a finished result. Nothing runs ahead until the first result is taken,
    nor past an item that `is_large` until the caller has done with its result. With `threads=0`
    nothing runs ahead at all.
    """
    crew = _Crew(work, iter(items), is_large)
    try:
        for item in crew.items:
            yield work(item)
            del item
            if threads != 0:
                yield from crew.results(threads or thread_count())
                break
    finally:
        crew.stop()


class _Crew(Generic[Item, Result]):
    def __init__(
        self,
        work: Callable[[Item], Result],
        items: Iterator[Item],
        is_large: Callable[[Item], bool],
    ) -> None:
        self.items = items
        self._work = work
        self._turn = threading.Lock()
        self._permits: SimpleQueue[None] = SimpleQueue()
        self._slots: SimpleQueue[SimpleQueue[list[Result] | BaseException]] = SimpleQueue()
        self._stopped = False
        self._is_large = is_large
        # While a large item is out: its slot, and no leave to take another.
        self._large: object = None
        self._may_take = threading.Event()
        self._may_take.set()

    def results(self, threads: int) -> Iterator[Result]:
        process = os.getpid()
        for _ in range(threads + 1):
            self._permits.put(None)
        for _ in range(threads):
            # Daemons, because one may be waiting on a pipe that never ends.
            threading.Thread(target=self._run, name="tfrkit", daemon=True).start()
        while outcome := (slot := self._slots.get()).get():
            if isinstance(outcome, BaseException):
                raise outcome
            self._permits.put(None)
            yield outcome.pop()
            if os.getpid() != process:
                raise UsageError("this iteration began before a fork: start a new one")
            if slot is self._large:
                self._may_take.set()

    def stop(self) -> None:
        self._stopped = True
        self._may_take.set()
        self._permits.put(None)
        # A thread that is reading now closes the source itself when its read returns.
        if self._turn.acquire(blocking=False):
            try:
                if isinstance(self.items, Generator):
                    self.items.close()
            finally:
                self._turn.release()

    def _run(self) -> None:
        while self._step():
            pass
        self.stop()

    def _step(self) -> bool:
        self._permits.get()
        slot: SimpleQueue[list[Result] | BaseException] = SimpleQueue()
        try:
            with self._turn:
                if not self._stopped:
                    self._may_take.wait()
                if self._stopped:
                    return False
                self._slots.put(slot)
                try:
                    item = next(self.items)
                except StopIteration:
                    slot.put([])
                    return False
                if self._is_large(item):
                    self._large = slot
                    self._may_take.clear()
            slot.put([self._work(item)])
        except BaseException as error:
            slot.put(error)
            return False
        return True
