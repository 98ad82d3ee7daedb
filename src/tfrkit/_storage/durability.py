"""Makes what has been written on this machine outlast a loss of power."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Sequence

from tfrkit._storage.base import storage_error

# A journal commits the requests that wait together in one write.
_AT_ONCE = 16
# Some file systems cannot be asked, nor can a folder that we may not read, or any on Windows.
_CANNOT_ASK = (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS, errno.EACCES, errno.EBADF)
# Windows syncs only what is open for writing, and in text mode would cut off a last byte of 0x1A.
if sys.platform == "win32":
    _ACCESS = os.O_RDWR | os.O_BINARY
else:
    _ACCESS = os.O_RDONLY


def sync(locations: Sequence[str]) -> None:
    """Waits until files' bytes, and folders' names, are on the disk."""
    if len(locations) < _AT_ONCE:
        _sync_each(locations)
        return
    from tfrkit._background import concurrently

    concurrently(
        _sync_each, [locations[at : at + 4] for at in range(0, len(locations), 4)], _AT_ONCE
    )


def _sync_each(locations: Sequence[str]) -> None:
    for location in locations:
        try:
            descriptor = os.open(location, _ACCESS)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        except OSError as error:
            if error.errno not in _CANNOT_ASK:
                raise storage_error(location, error) from error
