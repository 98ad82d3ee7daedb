import gc
import os
import pickle

import pytest

from tfrkit._errors import StorageError, UsageError
from tfrkit._storage.files import locate_file, spool

from support import posix
from support.records import write_bytes


@pytest.fixture
def pipe():
    reading, writing = os.pipe()
    os.write(writing, b"piped")
    os.close(writing)
    yield locate_file(f"/dev/fd/{reading}")
    os.close(reading)


def test_file_outlives_pickling_and_a_change_of_directory(tmp_path, monkeypatch):
    write_bytes(tmp_path / "in/a", b"0123456789")
    monkeypatch.chdir(tmp_path)
    file = pickle.loads(pickle.dumps(locate_file("in/a")))
    monkeypatch.chdir("/")
    assert (file.path, file.name, file.size, file.read()) == ("in/a", "a", 10, b"0123456789")
    assert (file.sibling("a").path, file.sibling("b")) == ("in/a", None)


def test_range_is_short_only_at_the_end_whatever_length_is_asked(tmp_path):
    file = locate_file(f"file://{write_bytes(tmp_path / 'a', b'0123456789')}")
    assert [file.read_range(2, 3), file.read_range(8, 1 << 60)] == [b"234", b"89"]
    assert file.read_range(1 << 70, 1) == b""


def test_vanished_file_is_an_error_that_names_it(tmp_path):
    file = locate_file(write_bytes(tmp_path / "a", b"x"))
    os.remove(file.path)
    for read in (file.open, lambda: file.read_range(0, 1)):
        with pytest.raises(StorageError, match="/a: no such file"):
            read()


@posix.pipe_paths
def test_second_reading_of_a_pipe_is_an_error(pipe):
    assert (pipe.is_pipe, pipe.size, pipe.read()) == (True, None, b"piped")
    with pytest.raises(UsageError, match="only once"):
        pipe.open()


@posix.pipe_paths
def test_spool_reads_again_and_lasts_as_long_as_its_owner(pipe):
    file = spool(pipe)
    location = file.location
    assert pickle.loads(pickle.dumps(file)).read() == b"piped"
    gc.collect()
    assert (file.path, file.size, file.read()) == (pipe.path, 5, b"piped")
    del file
    assert not os.path.exists(location)
