"""Runs the installed `tfr` as a user would."""

import json
import signal
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

ON_WINDOWS = sys.platform == "win32"
TFR = str(Path(sysconfig.get_path("scripts"), "tfr.exe" if ON_WINDOWS else "tfr"))


@dataclass(frozen=True)
class Result:
    status: int
    data: bytes
    err: str

    @property
    def out(self):
        return self.data.decode()

    @property
    def lines(self):
        """Standard output as JSON Lines."""
        return [json.loads(line) for line in self.data.splitlines()]


# For `preexec_fn`: a test run in the background would pass on its deafness to SIGINT.
hear_ctrl_c = None if ON_WINDOWS else lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)


def tfr(*arguments, stdin=b"", **options):
    done = subprocess.run([TFR, *map(str, arguments)], input=stdin, capture_output=True, **options)
    result = Result(done.returncode, done.stdout, done.stderr.decode())
    assert "Traceback" not in result.err, result.err
    return result
