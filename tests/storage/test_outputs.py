import itertools
import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tfrkit._errors import StorageError, UsageError
from tfrkit._storage.files import locate_file
from tfrkit._storage.inputs import find_inputs
from tfrkit._storage.local import LocalStore
from tfrkit._storage.outputs import Output, OutputFolder

from support import posix
from support.records import write_bytes


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, *shards, **options):
    with Output(path, **options) as output:
        for index, data in enumerate(shards):
            output.open(index).write(data)
    return output.paths


def on_disk():
    return {path.as_posix(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_file_is_hidden_until_it_is_complete():
    with Output("new/x") as output:
        pq.write_table(pa.table({"a": [1]}), output.open())
        assert all(name.startswith("new/.") for name in on_disk())
    assert os.listdir("new") == ["x"]
    assert pq.read_table("new/x").to_pydict() == {"a": [1]}


def test_failure_leaves_neither_files_nor_folders():
    with pytest.raises(KeyError), Output("a/b/x@2") as output:
        output.open(1).write(bytes(100_000))
        raise KeyError
    assert os.listdir() == []


def test_sets_are_named_by_their_count():
    assert write("x@2.gz", b"a") == ("x-00000-of-00002.gz", "x-00001-of-00002.gz")
    assert write("y", b"a", b"b", sharded=True) == ("y-00000-of-00002", "y-00001-of-00002")


def test_overwrite_removes_the_old_set_and_its_indexes_only():
    write("x@3", b"a", b"b", b"c")
    for name in (".x-00000-of-00003.idx", "xx-00000-of-00001", "x-00000-of-00001.gz"):
        write_bytes(name, b"other")
    with pytest.raises(UsageError, match=r"--force \(overwrite=True\)"):
        write("x@1", b"new")
    write("x@1", b"new", overwrite=True)
    assert on_disk() == {
        "x-00000-of-00001": b"new",
        "xx-00000-of-00001": b"other",
        "x-00000-of-00001.gz": b"other",
    }


def test_file_that_appears_meanwhile_is_not_replaced():
    with pytest.raises(UsageError, match="already exists"), Output("x"):
        write_bytes("x", b"theirs")
    assert on_disk() == {"x": b"theirs"}


@pytest.mark.parametrize("link", [os.link, pytest.param(os.symlink, marks=posix.links)])
def test_input_is_never_an_output_even_through_a_link(link):
    (name,) = write("x@1", b"old")
    link(name, "link")
    for source, target in [("link", "x@5"), (name, "link")]:
        with pytest.raises(UsageError, match="also an input"):
            write(target, b"new", overwrite=True, inputs=[locate_file(source)])


@pytest.mark.parametrize("count", [2, 3])
def test_no_moment_of_a_commit_shows_a_mixture_or_a_part(monkeypatch, count):
    write("d/x@2", b"old", b"old")
    seen, rename = [], LocalStore.rename

    def rename_and_look(store, source, target):
        rename(store, source, target)
        try:
            seen.append([shard.file.read() for shard in find_inputs("d").shards])
        except StorageError:
            seen.append(None)

    monkeypatch.setattr(LocalStore, "rename", rename_and_look)
    write(f"d/x@{count}", *[b"new"] * count, overwrite=True)
    assert seen == [None] * (count + 1) + [[b"new"] * count]


@pytest.mark.parametrize("failing", range(4))
def test_failure_at_any_rename_puts_the_old_set_back(monkeypatch, failing):
    write("x@2", b"a", b"b")
    before, calls, replace = on_disk(), itertools.count(), os.replace

    def flaky(source, target):
        if next(calls) == failing:
            raise OSError(5, "Input/output error")
        replace(source, target)

    monkeypatch.setattr(os, "replace", flaky)
    with pytest.raises(StorageError, match="input/output error"):
        write("x@2", b"c", b"d", overwrite=True)
    assert on_disk() == before


def test_failed_write_cannot_be_committed_by_ignoring_it():
    with pytest.raises(StorageError, match="x: no such file"), Output("x") as output:
        file = output.open()
        (temporary,) = os.listdir()
        os.remove(temporary)
        with pytest.raises(StorageError):
            file.write(bytes(100_000))
        write_bytes(temporary, b"")
    assert on_disk() == {}


@posix.pipe_paths
def test_thousands_of_open_shards_need_few_handles():
    import resource

    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/dev/fd")) + 50, limits[1]))
    try:
        paths = write("x@2000", *[b"data"] * 2000)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert on_disk() == dict.fromkeys(paths, b"data")


@pytest.mark.parametrize("name", ["-", pytest.param("/dev/stdout", marks=posix.pipe_paths)])
def test_standard_output_is_written_in_place(name):
    code = (
        f"from tfrkit._storage.outputs import *\nwith Output({name!r}) as o: o.open().write(b'b')"
    )
    with write_bytes("log", b"a").open("ab") as log:
        subprocess.run([sys.executable, "-c", code], stdout=log, check=True)
    assert on_disk() == {"log": b"ab"}


@posix.pipe_paths
def test_named_pipe_is_written_and_not_replaced():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    write("pipe", b"data")
    assert os.read(reader, 10) == b"data"
    os.close(reader)


def test_folder_and_file_are_not_taken_for_each_other():
    write_bytes("d/x", b"")
    for make, name in [(Output, "d"), (Output, "new/"), (OutputFolder, "d/x")]:
        with pytest.raises(UsageError, match="folder"):
            make(name, overwrite=True)


def test_new_folder_appears_whole_or_not_at_all():
    with pytest.raises(KeyError), OutputFolder("d") as folder:
        folder.open("a/x").write(b"1")
        raise KeyError
    assert os.listdir() == []
    with OutputFolder("d") as folder:
        folder.open("a/x").write(b"1")
        assert not os.path.exists("d")
    assert (folder.paths, on_disk()) == (("d/a/x",), {"d/a/x": b"1"})


def test_old_folder_keeps_its_inputs_and_other_files():
    inputs = [locate_file(write_bytes("d/in", b"in"))]
    write_bytes("d/x", b"old")
    with pytest.raises(UsageError, match="--force"):
        OutputFolder("d")
    with OutputFolder("d", overwrite=True, inputs=inputs) as folder:
        folder.open("x").write(b"new")
    folder = OutputFolder("d", overwrite=True, inputs=inputs)
    with pytest.raises(UsageError, match="also an input"), folder:
        folder.open("in").write(b"new")
    assert on_disk() == {"d/in": b"in", "d/x": b"new"}


@pytest.mark.parametrize("name", ["../x", "/x", "twice"])
def test_folder_refuses_a_name_outside_it_or_used_before(name):
    with pytest.raises(UsageError), OutputFolder("d") as folder:
        folder.open("twice")
        folder.open(name)
    assert os.listdir() == []
