"""How far a long job has come. The library counts, and the command line draws."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass


@dataclass
class Task:
    """Bytes done out of a total, if that is known."""

    label: str
    total: int | None
    done: int = 0


Display = Callable[[Task], AbstractContextManager[object]]
_displays: list[Display] = []


@contextmanager
def displayed_by(display: Display) -> Iterator[None]:
    _displays.append(display)
    try:
        yield
    finally:
        _displays.pop()


@contextmanager
def track(label: str, total: int | None) -> Iterator[Task]:
    task = Task(label, total)
    with _displays[-1](task) if _displays else nullcontext():
        yield task
