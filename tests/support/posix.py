"""Marks for the tests that cannot hold on Windows."""

import pytest

from support.command import ON_WINDOWS


def only(reason):
    return pytest.mark.skipif(ON_WINDOWS, reason=reason)


forks = only("Windows has no fork")
limits = only("Windows has no resource limits")
links = only("Windows needs a privilege to make symbolic links")
modes = only("Windows has no file modes")
names = only("Windows does not allow such a file name")
pipe_paths = only("Windows has no FIFOs, nor /dev")
shell = only("needs a POSIX shell")
signals = only("Windows cannot send these signals")
terminals = only("Windows has no pseudo-terminals")
