"""Whatever prints data on a terminal writes its control characters as escapes."""

import os
import subprocess

import pytest

from support import posix
from support.command import TFR, tfr
from support.examples import write_examples

CONTROLS = "\x1b]0;title\x07\x9b2J\x7f\x08"
CSV = ["convert", "-o", "-", "--to", "csv"]


@pytest.fixture
def source(tmp_path):
    return write_examples(tmp_path / "in", [{f"name{CONTROLS}": [f"text{CONTROLS}".encode()]}])


@posix.terminals
@pytest.mark.parametrize(
    "arguments",
    [CSV, ["convert", "-o", "/dev/stdout", "--to", "csv"], ["convert", "-o", "-", "--to", "jsonl"]]
    + [[name] for name in ("cat", "show", "schema", "stats")],
    ids=" ".join,
)
def test_terminal_gets_names_and_values_as_text(source, arguments):
    ours, theirs = os.openpty()
    subprocess.run([TFR, *arguments, "-r", "example", source], stdout=theirs, check=True)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert "title" in shown
    assert [each for each in ("\x1b]", "\x07", "\x9b", "\x7f", "\x08") if each in shown] == []


def test_pipe_gets_csv_unchanged(source):
    assert tfr(*CSV, "-r", "example", source).out == f'"name{CONTROLS}"\n"text{CONTROLS}"\n'
