"""Makes items on threads, a few at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

from tfrkit._errors import DataError
from tfrkit._threads import ordered_map, thread_count

Result = TypeVar("Result")


def on_threads(jobs: Iterable[Iterable[Result]]) -> Iterator[Result]:
    """Chains lazy iterables, each run on some thread. An error follows the results before it."""
    # A spare thread decodes while another waits for the GIL.
    for results, error in ordered_map(_finish, jobs, threads=thread_count() + 1):
        yield from results
        if error:
            raise error


def _finish(job: Iterable[Result]) -> tuple[list[Result], DataError | None]:
    results: list[Result] = []
    try:
        results.extend(job)
    except DataError as error:
        return results, error
    return results, None
