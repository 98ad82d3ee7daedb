"""Runs `tfr` in this process, for tests whose time would go to importing NumPy and protobuf."""

import sys
from unittest import mock

import pytest
from click.testing import CliRunner

from tfrkit._cli import main

from support.command import Result


def tfr(*arguments):
    argv = mock.patch.object(sys, "argv", ["tfr", *map(str, arguments)])
    with argv, CliRunner().isolation() as (out, err, _):
        with pytest.raises(SystemExit) as stop:
            main()
        sys.stderr.flush()
        return Result(stop.value.code or 0, out.getvalue(), err.getvalue().decode())
