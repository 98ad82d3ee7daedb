"""Commands that are stopped as they name their files, when the most could go wrong."""

import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from tfrkit._storage.local import LocalStore

from support import needs, tfds
from support.in_process import tfr
from support.numbered import write_numbered

KILLED = """
import os, sys
from tfrkit._cli import main
from tfrkit._storage.local import LocalStore
rename, name = LocalStore.rename, sys.argv.pop(1)
def renaming(store, source, target):
    if ".unfinished" not in target and target.endswith(name):
        os._exit(9)
    rename(store, source, target)
LocalStore.rename = renaming
main()
"""
# Each with the module that it needs, and all but its output.
COMMANDS = {
    "tfds": ("numpy", "convert", "robot", "--to", "tfds"),
    "lerobot": ("av", "convert", "robot", "--to", "lerobot", "--fps", "5"),
    "steps.parquet": ("numpy", "convert", "robot", "--table", "steps"),
    "firsts.tfrecord": ("numpy", "convert", "rows.gz", "--dedupe", "text"),
    "result.tfrecord": ("duckdb", "sql", "SELECT id FROM records", "rows.gz"),
    "videos": ("av", "extract", "robot", "--video"),
    "gzip index": ("numpy", "index", "rows.gz"),
    "step index": ("numpy", "index", "robot"),
}


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tfds.write_robot(Path("robot"), shards=2)
    write_numbered(Path("rows.gz"), range(50), compress=True)


def command(name, folder="out"):
    module, *arguments = COMMANDS[name]
    needs.module(module)
    return [*arguments, "-o", f"{folder}/{name}"]


def visible(folder="out"):
    files = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    shown = (path for path in files if not any(part[0] == "." for part in path.parts))
    return {path: (folder / path).read_bytes() for path in shown}


def kill(name, before=""):
    assert subprocess.run([sys.executable, "-c", KILLED, before, *command(name)]).returncode == 9


def assert_rerun_gives_the_whole(name, *flags):
    assert (tfr(*command(name), *flags).status, tfr(*command(name, "whole")).status) == (0, 0)
    assert visible() == visible("whole") != {}


@pytest.mark.parametrize("name", COMMANDS)
def test_kill_leaves_no_file_under_its_name(name):
    kill(name)
    assert visible() == {}
    assert_rerun_gives_the_whole(name)


@pytest.mark.parametrize("name", ["tfds", "lerobot"])
def test_folder_killed_before_its_last_file_is_not_taken_for_whole(name):
    kill(name, before="info.json")
    assert "has not finished" in tfr("count", f"out/{name}").err
    assert_rerun_gives_the_whole(name, "--force")


@pytest.mark.parametrize("name", ["tfds", "lerobot"])
def test_ctrl_c_at_each_rename_in_turn_leaves_a_job_that_goes_on(name, monkeypatch):
    rename = LocalStore.rename

    def renaming(*arguments):
        if next(calls) == stop:
            raise KeyboardInterrupt
        rename(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(LocalStore, "rename", renaming)
        for stop in count():  # noqa: B007
            calls = count()
            if (status := tfr(*command(name)).status) != 130:
                break
            assert visible() == {}
    assert (status, stop > 3, tfr(*command(name, "whole")).status) == (0, True, 0)
    assert visible() == visible("whole")
