"""Progress bars, on standard error."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tfrkit._progress import Task, displayed_by

_SECONDS_BEFORE_BAR = 1.0


@contextmanager
def without_bars() -> Iterator[None]:
    """For results that stream: on a terminal, a bar would be drawn across them."""
    with ExitStack() as stack:
        if sys.stdout.isatty():
            stack.enter_context(displayed_by(lambda _: ExitStack()))
        yield


_drawing = threading.Lock()


@contextmanager
def bar(task: Task) -> Iterator[None]:
    """Draws the outermost task only."""
    if not _drawing.acquire(blocking=False):
        yield
        return
    finished = threading.Event()
    drawer = threading.Thread(target=_draw, args=(task, finished), daemon=True)
    drawer.start()
    try:
        yield
    finally:
        finished.set()
        drawer.join()
        _drawing.release()


def _draw(task: Task, finished: threading.Event) -> None:
    if finished.wait(_SECONDS_BEFORE_BAR):
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    ) as drawn:
        row = drawn.add_task(task.label, total=task.total, completed=task.done)
        while not finished.wait(0.1):
            drawn.update(row, completed=task.done, refresh=True)
