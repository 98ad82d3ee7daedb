import os
import pickle

import pytest

import tfrkit
from tfrkit._storage.files import locate_file

from support.command import ON_WINDOWS
from support.records import frame, write_bytes


def records(letter, count=3):
    return b"".join(frame(b"%s%d" % (letter, number)) for number in range(count))


@pytest.fixture
def path(tmp_path):
    path = write_bytes(tmp_path / "data", records(b"a"))
    os.utime(path, (1, 1))
    return path


def replace(path):
    os.replace(write_bytes(path.with_name("new"), records(b"b")), path)


def replace_keeping_the_time(path):
    # Until the clock of the file system has moved on.
    new = write_bytes(path.with_name("new"), records(b"b"))
    os.utime(new, (1, 1))
    while new.stat().st_ctime_ns == path.stat().st_ctime_ns:
        os.utime(new, (1, 1))
    os.replace(new, path)


CHANGES = {
    "replaced": replace,
    "replaced with the same time": replace_keeping_the_time,
    "rewritten": lambda path: path.write_bytes(records(b"b")),
    "rewritten longer": lambda path: path.write_bytes(records(b"b", 5)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_changed_file_is_an_error_at_every_read_by_offset(path, change):
    if ON_WINDOWS and change == "replaced with the same time":
        pytest.skip("Windows gives the time of creation in place of that of a change")
    rows, file = tfrkit.open(path, record="raw").indexed(), locate_file(path)
    assert len(rows) == 3 and rows[0] and file.read()
    CHANGES[change](path)
    copy = pickle.loads(pickle.dumps(rows))
    for read in (lambda: rows[1], lambda: rows[1], lambda: copy[2], lambda: file.open(18)):
        with pytest.raises(tfrkit.Error, match="data: the file has changed"):
            read()


def test_file_that_is_added_to_can_still_be_read(path):
    dataset = tfrkit.open(path, record="raw")
    rows = dataset.indexed()
    last = rows[2]
    with path.open("ab") as file:
        file.write(frame(b"more"))
    assert rows[2] == last
    assert list(dataset.payloads()) == [b"a0", b"a1", b"a2", b"more"]


def test_new_mode_or_link_is_no_change(path):
    file = locate_file(path)
    path.chmod(0o400)
    os.link(path, path.with_name("other"))
    assert file.read_range(12, 2) == b"a0"


def test_new_pass_reads_what_the_file_holds_now(path):
    dataset = tfrkit.open(path)
    assert next(dataset.payloads()) == b"a0"
    replace(path)
    assert list(dataset.payloads()) == [b"b0", b"b1", b"b2"]


def test_version_changes_with_the_contents(path):
    before = locate_file(path).version
    assert locate_file(path).version == before
    path.write_bytes(records(b"b"))
    assert locate_file(path).version != before
