"""Runs a command, and turns its end into a message and an exit status."""

from __future__ import annotations

import sys
from collections.abc import Callable

from tfrkit._cli.terminal import Messages, say, silence
from tfrkit._errors import Error, MissingExtraError, StorageError, UsageError, is_broken_pipe

DONE, BAD_DATA, WRONG_USAGE, DAMAGE_SKIPPED, CANNOT_ACCESS, INTERRUPTED = 0, 1, 2, 3, 4, 130
_STATUSES = {UsageError: WRONG_USAGE, MissingExtraError: WRONG_USAGE, StorageError: CANNOT_ACCESS}


def status_of(command: Callable[[], object]) -> int:
    with Messages() as messages:
        try:
            command()
            sys.stdout.flush()
        except Error as error:
            say(str(error))
            statuses = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
            return next(statuses, BAD_DATA)
        except OSError as error:
            silence(sys.stdout)
            if not is_broken_pipe(error):
                say(f"{error.filename or 'standard output'}: {error.strerror or error}.")
                return CANNOT_ACCESS
        except ImportError as error:  # Such as pyarrow 26's, beside NumPy 1.
            say(f"a library that this needs cannot be imported: {error}")
            return WRONG_USAGE
        except MemoryError:
            say("out of memory.")
            return CANNOT_ACCESS
        except KeyboardInterrupt:
            return INTERRUPTED
    return DAMAGE_SKIPPED if messages.saw_damage else DONE
