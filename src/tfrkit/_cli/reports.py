"""Prints what a job reports: as lines for a person, or as JSON."""

from __future__ import annotations

import dataclasses
import json
import sys
from collections.abc import Iterable
from typing import Any

from tfrkit._cli.terminal import printable, silence
from tfrkit._errors import is_broken_pipe


def print_report(report: Any, lines: Iterable[str], *, as_json: bool, out: str = "") -> None:
    """To standard output, unless the job's output `out` has gone there."""
    stream = sys.stderr if out in ("-", "/dev/stdout") else sys.stdout
    try:
        for line in [json.dumps(dataclasses.asdict(report))] if as_json else lines:
            print(printable(line).replace("\n", "\\n"), file=stream)
        stream.flush()
    except OSError as error:
        if not is_broken_pipe(error):
            raise
        silence(stream)  # The job is done, and its exit status must still tell its verdict.
