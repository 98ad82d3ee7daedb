"""Windows' paths and streams. Elsewhere `ntpath` stands in for the former."""

import ntpath
import os
from types import SimpleNamespace

import pytest

import tfrkit
from tfrkit._errors import StorageError, UsageError
from tfrkit._storage import base, files, listing
from tfrkit._storage.local import LocalStore
from tfrkit._storage.outputs import Output
from tfrkit._storage.pipes import identity_of

from support import posix
from support.command import ON_WINDOWS, tfr
from support.examples import write_examples
from support.records import frame, write_bytes

on_windows = pytest.mark.skipif(not ON_WINDOWS, reason="only Windows refuses this")


@pytest.fixture
def windows_paths(monkeypatch):
    for module in (base, files, listing):
        monkeypatch.setattr(module, "os", SimpleNamespace(path=ntpath, fsdecode=os.fsdecode))


@pytest.mark.parametrize(
    ("given", "location"),
    [
        (r"C:\data\train@4", "C:/data/train@4"),
        ("C://data/a", "C://data/a"),
        (r"C://data\a", "C://data/a"),
        (r"data\*.gz", "data/*.gz"),
        (r"\\server\share\a", "//server/share/a"),
        ("file:///C:/data/a", "C:/data/a"),
        (r"file://C:\data\a", "C:/data/a"),
        ("file:/C:/data/a", "C:/data/a"),
    ],
)
def test_drive_is_no_scheme_and_a_backslash_separates(windows_paths, given, location):
    store, found = files.locate(given)
    assert (type(store), found) == (LocalStore, location)


@pytest.mark.parametrize("root", ["C:/", "//server/share/", "/"])
def test_glob_starts_at_the_root_of_its_drive(windows_paths, root):
    listed = []
    store = SimpleNamespace(list=lambda folder: listed.append(folder) or {})
    assert listing.glob(store, f"{root}*/a") == []
    assert listed == [root]


def test_name_from_a_dataset_cannot_leave_its_folder_by_a_backslash(windows_paths):
    with pytest.raises(UsageError, match="data: on Windows, no file can be named"):
        base.join("data", r"a\..\..\b.labels.txt")
    assert base.join("s3://bucket", r"a\b") == base.slashed(r"s3://bucket/a\b")


@posix.names
def test_backslash_is_part_of_a_name_elsewhere(tmp_path):
    write_bytes(tmp_path / r"a\b", frame(b"x"))
    assert list(tfrkit.open(tmp_path / r"a\*").payloads()) == [b"x"]


def test_files_without_numbers_are_not_all_one():
    status = SimpleNamespace(st_dev=7, st_ino=0)
    assert identity_of(status, "a") == identity_of(status, "a") != identity_of(status, "b")


def test_globs_of_inputs_are_expanded_and_no_others(tmp_path):
    for name in ("a1", "a2"):
        write_examples(tmp_path / name, [{"age": [1], "b": [2]}])
    assert tfr("-f", "a*", "--select", "a*", cwd=tmp_path).lines == [{"age": [1]}] * 2


def test_text_is_utf8_with_line_feeds_under_any_code_page(tmp_path):
    write_examples(tmp_path / "語", [{"a": [1]}])
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONIOENCODING": "cp1252"}}
    assert tfr("count", "--by-file", "語", **options).data == "1\t語\n1\n".encode()
    assert tfr("語2", **options).err == "tfr: 語2: no such file or directory.\n"


def test_line_ends_and_ctrl_z_pass_through_pipes_and_files(tmp_path):
    data = frame(b"\n\r\n\x1a\r")
    assert tfr("reshard", "-", "-o", "-", stdin=data).data == data
    tfr("reshard", "-", "-o", tmp_path / "out@1", stdin=data)
    (path,) = tmp_path.iterdir()
    assert files.locate_file(path).read_range(0, 99) == path.read_bytes() == data


def test_last_byte_of_ctrl_z_is_kept(tmp_path):
    with Output(tmp_path / "a") as output:
        output.open().write(b"a\x1a")
    assert (tmp_path / "a").read_bytes() == b"a\x1a"


@on_windows
@pytest.mark.parametrize(("name", "old"), [("a", "a"), ("a@1", "a-00000-of-00001")])
def test_open_file_is_kept_and_the_cause_is_told(tmp_path, name, old):
    path = write_bytes(tmp_path / old, b"old")
    with (
        path.open("rb"),
        pytest.raises(StorageError, match=f"/{old}: it is open in some program"),
        Output(tmp_path / name, overwrite=True) as output,
    ):
        output.open().write(b"new")
    assert [(each, each.read_bytes()) for each in tmp_path.iterdir()] == [(path, b"old")]


def test_read_only_files_are_replaced(tmp_path):
    for name, old in (("a", "a"), ("b@2", "b-00000-of-00002")):
        write_bytes(tmp_path / old, b"old").chmod(0o400)
        with Output(tmp_path / name, overwrite=True) as output:
            output.open().write(b"new")
    assert [path.read_bytes() for path in sorted(tmp_path.iterdir())] == [b"new", b"new", b""]
