"""Runs `tfr` in this process on records that need no file name."""

import tempfile

from support import in_process
from support.records import write_bytes


def tfr(*arguments, data=None):
    if data is None:
        return in_process.tfr(*arguments)
    with tempfile.TemporaryDirectory() as folder:
        return in_process.tfr(*arguments, write_bytes(f"{folder}/data", data))
