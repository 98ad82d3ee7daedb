"""Runs `tfr` in this process, for tests whose time would go to importing NumPy and protobuf."""

import io
import sys
from unittest import mock

import pytest

from tfrkit._cli import main

from support.command import Result


def tfr(*arguments):
    stdin, stdout, stderr = (
        io.TextIOWrapper(io.BytesIO(), "utf-8", errors, write_through=True)
        for errors in ("strict", "strict", "backslashreplace")
    )
    argv = ["tfr", *map(str, arguments)]
    with (
        mock.patch.multiple(sys, argv=argv, stdin=stdin, stdout=stdout, stderr=stderr),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    return Result(stop.value.code or 0, stdout.buffer.getvalue(), stderr.buffer.getvalue().decode())
