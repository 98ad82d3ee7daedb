"""Temporary files that worker processes may read too."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from tfrkit._storage.base import naming, slashed

if TYPE_CHECKING:
    from multiprocessing.process import BaseProcess

# The files of which another process may have been given a copy, by a fork or a pickle.
_shared: set[str] = set()
_held: set[str] = set()
# What removes each file that its creator has dropped, and the workers that may still read it.
_dropped: dict[Callable[[], object], set[BaseProcess]] = {}

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=lambda: _shared.update(_held))


class ScratchFile:
    """An empty file that lasts as long as this object, and the workers that may have a copy."""

    def __init__(self) -> None:
        import tempfile
        from multiprocessing.util import Finalize

        _remove_unread()
        with naming("temporary file"):
            descriptor, location = tempfile.mkstemp(prefix="tfrkit-")
        os.close(descriptor)
        self.location = slashed(location)
        _held.add(self.location)
        # Unlike atexit, this runs after workers are joined, and also when a worker itself ends.
        # It does nothing in any process but this one.
        self.remove = Finalize(None, _remove, (self.location,), exitpriority=-1)
        weakref.finalize(self, _drop, self.location, self.remove).atexit = False

    def __getstate__(self) -> dict[str, str]:
        """A copy does not own the file."""
        _shared.add(self.location)
        return {"location": self.location}


def _drop(location: str, remove: Callable[[], object]) -> None:
    _held.discard(location)
    _dropped[remove] = _workers() if location in _shared else set()
    _shared.discard(location)
    _remove_unread()


def _workers() -> set[BaseProcess]:
    from multiprocessing import active_children

    return set(active_children())


def _remove_unread() -> None:
    for remove, readers in _dropped.copy().items():
        if not (readers and readers & _workers()) and _dropped.pop(remove, None) is not None:
            remove()


def _remove(location: str) -> None:
    with suppress(OSError):
        os.remove(location)
