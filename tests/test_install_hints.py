"""tfrkit is on no index, so installing it by name would fetch a stranger's package."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tfrkit._errors import import_extra

from support import needs

ROOT = Path(__file__).parents[1]


def test_missing_library_is_named_with_the_extra_of_a_clone():
    with pytest.raises(ImportError, match=r"needs absent: .*pip install '\.\[sql\]'"):
        import_extra("absent.module", "sql")


def test_no_tracked_file_installs_tfrkit_by_name():
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        needs.missing("git, in a clone, lists the files")
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")
    by_name = re.compile(rb"""(pipx? install|uv add)( -\S+)* ['"]?tfrkit(?![-/])""")
    files = (ROOT / name for name in tracked)
    assert [each for each in files if each.is_file() and by_name.search(each.read_bytes())] == []
