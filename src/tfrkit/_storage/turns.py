"""Lets processes take turns at a folder, on any store whose listings are up to date.

A process puts a marker in the folder, and has its turn if a listing then shows no other. Of two
that try at once, at least one sees the other, withdraws, and tries again.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tfrkit._errors import StorageError
from tfrkit._storage.base import Store, join

_PREFIX = ".tfrkit-turn."
# A holder adds a marker this often. Markers alone tell that it lives, as clocks may disagree.
_RENEWAL_SECONDS = 5.0
_ABANDONED_SECONDS = 30.0


@contextmanager
def turn_at(store: Store, folder: str) -> Iterator[None]:
    markers, done = _Markers(store, folder), threading.Event()

    def renew() -> None:
        while not done.wait(_RENEWAL_SECONDS):
            with suppress(StorageError):
                markers.add()

    renewer = threading.Thread(target=renew, name="tfrkit", daemon=True)
    try:
        markers.wait_until_alone()
        renewer.start()
        yield
    finally:
        done.set()
        if renewer.is_alive():
            renewer.join()
        with suppress(StorageError):  # The others will take it for abandoned.
            markers.withdraw()


class _Markers:
    def __init__(self, store: Store, folder: str) -> None:
        self._store, self._folder = store, folder
        self._own: list[str] = []
        self._first_seen: dict[str, float] = {}

    def add(self) -> None:
        self._own.append(_PREFIX + os.urandom(8).hex())
        self._store.create(join(self._folder, self._own[-1]), self._folder).close()

    def withdraw(self) -> None:
        while self._own:
            self._store.remove(join(self._folder, self._own.pop()))

    def wait_until_alone(self) -> None:
        longest = 0.05
        self.add()
        while self._others_are_there():
            self.withdraw()
            time.sleep(longest * os.urandom(1)[0] / 255)
            longest = min(2 * longest, 4.0)
            self.add()

    def _others_are_there(self) -> bool:
        """Clears away the markers of a process that was killed."""
        listed = self._store.list(self._folder)
        others = [name for name in listed if name.startswith(_PREFIX) and name not in self._own]
        now = time.monotonic()
        ages = [now - self._first_seen.setdefault(name, now) for name in others]
        if any(age < _ABANDONED_SECONDS for age in ages):
            return True
        self._store.map(self._store.remove, [join(self._folder, name) for name in others])
        return False
