"""The life of a writer that users hold: open in one process, and then closed or given up."""

from __future__ import annotations

import os
import threading
import warnings
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from tfrkit._errors import UsageError
from tfrkit._storage.outputs import Output

if TYPE_CHECKING:
    from typing_extensions import Self

_CLOSED = "the writer is closed"
_ABORTED = "the writer gave up after an earlier error, and nothing was saved"
_ONE_PROCESS = (
    "a Writer serves only the process that opened it. Open one in each process, each with a "
    "name of its own, or send the rows back to be written"
)


class OutputWriter(ABC):
    """Owns an output, and aborts it on an exception in `with`, or if it is never closed."""

    def __init__(self, output: Output) -> None:
        self._output = output
        self._lock, self._process = threading.Lock(), os.getpid()
        self._ended: str | None = None
        self._forgotten = weakref.finalize(self, _give_up, output, self._process)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is None:
            self.close()
        else:
            self._abort()

    def __reduce__(self) -> NoReturn:
        raise UsageError(f"{self._output.path}: {_ONE_PROCESS}.")

    def close(self) -> None:
        """Finishes the files and gives them their names. Closing twice does nothing."""
        with self._own_lock():
            if self._ended == _CLOSED:
                return
            self._check_open()
            with self._aborting():
                self._finish()
                self._output.commit()
            self._ended = _CLOSED
            self._forgotten.detach()

    @abstractmethod
    def _finish(self) -> None:
        """Writes whatever is held, before the commit."""

    def _own_lock(self) -> threading.Lock:
        """Refuses a forked child, which has a copy of the held rows, and maybe of a held lock."""
        if os.getpid() != self._process:
            raise UsageError(f"{self._output.path}: {_ONE_PROCESS}.")
        return self._lock

    def _check_open(self) -> None:
        if self._ended:
            raise UsageError(f"{self._output.path}: {self._ended}.")

    @contextmanager
    def _aborting(self) -> Iterator[None]:
        """After a failed write, a caller who catches the error must not be able to commit."""
        try:
            yield
        except BaseException:
            self._abort()
            raise

    def _abort(self) -> None:
        self._ended = self._ended or _ABORTED
        self._forgotten.detach()
        self._output.abort()


def _give_up(output: Output, creator: int) -> None:
    if os.getpid() == creator:
        output.abort()
        warnings.warn(f"{output.path} was not written: its Writer was never closed.", stacklevel=1)
