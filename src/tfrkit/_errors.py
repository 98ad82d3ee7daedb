"""What goes wrong, and how it is told: errors, warnings and faults."""

from __future__ import annotations

import errno
import importlib
import os
import re
from dataclasses import dataclass
from types import ModuleType


def place(path: str | None, record: int | None = None, offset: int | None = None) -> str:
    """Where in the data, as every message writes it: `train: record 1,204 at byte 647,118`."""
    numbers = (("record", record), ("byte", offset))
    within = " at ".join(f"{word} {value:,}" for word, value in numbers if value is not None)
    return ": ".join(part for part in (path, within) if part)


def counted(number: int, noun: str) -> str:
    """`1 record`, `3,750 records`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """Text from the data, with whatever a terminal would obey written as an escape."""
    unsafe = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]"
    return re.sub(unsafe, lambda found: ascii(found[0])[1:-1], text)


def is_broken_pipe(error: OSError) -> bool:
    """Windows calls a write to a pipe that has no reader an invalid argument."""
    is_invalid_write = error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or (os.name == "nt" and is_invalid_write)


class Error(Exception):
    """The base of every error that tfrkit raises.

    One about data says where in `path`, `record` and `offset`, and in its text.
    """

    path: str | None = None
    record: int | None = None
    offset: int | None = None


class DataError(Error, ValueError):
    """The data is damaged, or is not what the caller said it was."""

    def __init__(
        self,
        cause: str,
        path: str | None = None,
        record: int | None = None,
        offset: int | None = None,
        advice: str = "",
    ) -> None:
        where = place(path, record, offset)
        text = f"{where}: {cause}." if where else cause
        super().__init__(f"{text}\n{advice}" if advice else text)
        self.cause, self.path, self.record, self.offset = cause, path, record, offset


class UsageError(Error, ValueError):
    """The call or command line is wrong, whatever the data."""


class MissingExtraError(Error, ImportError):
    """An optional dependency is needed and not installed."""


class StorageError(Error, OSError):
    """A file could not be read or written: missing, denied, network or disk."""


class DamageWarning(UserWarning):
    """Damaged bytes were passed over."""


class LossWarning(UserWarning):
    """A value was changed or left out on its way through."""


@dataclass(frozen=True)
class Fault:
    """A range of a file that could not be used. Offsets count uncompressed bytes."""

    path: str
    record: int | None
    offset: int | None
    length: int | None
    cause: str

    def __str__(self) -> str:
        lost = f" ({counted(self.length, 'byte')} lost)" if self.length else ""
        return f"{place(self.path, self.record, self.offset)}: {self.cause}{lost}"


def import_extra(module: str, extra: str) -> ModuleType:
    """Imports a module that comes with an extra, or says in one line how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        # tfrkit is on no index, where its name would fetch a stranger's package.
        raise MissingExtraError(
            f"this needs {module.partition('.')[0]}: in tfrkit's clone, pip install '.[{extra}]'"
        ) from error
