"""Standard output for results; standard error for messages."""

from __future__ import annotations

import io
import os
import sys
import warnings
from contextlib import ExitStack
from typing import TextIO

from tfrkit._cli.bars import bar
from tfrkit._errors import DamageWarning
from tfrkit._errors import printable as printable
from tfrkit._progress import displayed_by


def say(message: str) -> None:
    try:
        print(f"tfr: {printable(message)}", file=sys.stderr, flush=True)
    except OSError:  # The exit status still tells.
        silence(sys.stderr)


def silence(stream: TextIO) -> None:
    """Keeps a stream that has failed from failing again at the interpreter's last flush."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def reopen_closed_streams() -> None:
    """A daemon may start us without them. Each is opened the wrong way round, so that its use
    is an ordinary error."""
    streams = (
        ("stdin", os.O_WRONLY, "r"),
        ("stdout", os.O_RDONLY, "w"),
        ("stderr", os.O_RDONLY, "w"),
    )
    for name, access, mode in streams:
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))


def write_utf8() -> None:
    """Text is then written as records are, whatever the system's code page and line end."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors, newline="\n")


def write(data: bytes | memoryview) -> None:
    """Writes results now, so that they stay in step with messages and with a slow input."""
    view = memoryview(data)
    while view:  # An unbuffered standard output may take only a part.
        view = view[sys.stdout.buffer.write(view) :]
    sys.stdout.buffer.flush()


class Messages(ExitStack):
    """While it is open, warnings are printed as messages, and long jobs draw a bar."""

    saw_damage = False

    def __enter__(self) -> Messages:
        self.enter_context(warnings.catch_warnings())
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = self._show
        if sys.stderr.isatty():
            self.enter_context(displayed_by(bar))
        return self

    def _show(
        self, message: Warning | str, category: type[Warning], *_: object, **__: object
    ) -> None:
        self.saw_damage |= issubclass(category, DamageWarning)
        say(str(message))
