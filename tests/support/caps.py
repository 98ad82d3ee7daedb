"""Runs a command under caps on memory and open files."""

import os
import subprocess
import sys

import pytest

MEMORY_BYTES = 768 << 20

needs_caps = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_DATA")


def _set_caps():
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))


def run_capped(*command):
    # Each BLAS thread reserves memory, which would tie the cap to the number of cores.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(
        command, capture_output=True, text=True, preexec_fn=_set_caps, env=environment
    )
