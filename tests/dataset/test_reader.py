import gc
import multiprocessing
import os
import pickle
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import tfrkit

from support import posix
from support.examples import example
from support.reading import flipped, until_error
from support.records import frame, write_bytes

COUNT = 6000
RECORD_BYTES = 2048


@pytest.fixture(scope="module")
def records():
    """Many chunks' worth, each record of RECORD_BYTES."""
    data = frame(*(example({"n": [1000 + n], "pad": ["x" * 1999]}) for n in range(COUNT)))
    assert len(data) == COUNT * RECORD_BYTES
    return data


@pytest.fixture
def path(tmp_path, records):
    return write_bytes(tmp_path / "data", records)


def numbers(dataset):
    return [int(row["n"][0]) - 1000 for row in dataset]


def run(script, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_dataset_is_read_again_and_survives_pickling(path):
    dataset = tfrkit.open(path, select="n")
    assert numbers(dataset) == numbers(dataset) == list(range(COUNT))
    assert next(iter(pickle.loads(pickle.dumps(dataset)))).keys() == {"n"}


def test_error_comes_after_every_earlier_record_and_survives_pickling(tmp_path, records):
    path = write_bytes(tmp_path / "data", flipped(records, 5000 * RECORD_BYTES + 99))
    seen, error = until_error(tfrkit.open(path))
    copy = pickle.loads(pickle.dumps(error))
    assert numbers(seen) == list(range(5000))
    assert (copy.path, copy.record, copy.offset) == (path.as_posix(), 5000, 5000 * RECORD_BYTES)
    assert str(copy) == str(error)


@pytest.mark.parametrize(
    "options", [{"on_damage": "ignore"}, {"container": "zip"}, {"max_damaged": 5}, {"record": "x"}]
)
def test_wrong_option_is_refused_at_the_call(path, options):
    with pytest.raises(tfrkit.Error):
        tfrkit.open(path, **options)


@posix.pipe_paths
def test_pipe_read_twice_is_an_error_and_not_an_empty_dataset():
    reading, writing = os.pipe()
    os.write(writing, frame(b"x"))
    os.close(writing)
    dataset = tfrkit.open(f"/dev/fd/{reading}")
    assert dataset.count() == 1
    with pytest.raises(tfrkit.Error):
        dataset.count()
    os.close(reading)


def test_many_threads_read_one_dataset_at_once(path):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(numbers, [tfrkit.open(path)] * 8)) == [list(range(COUNT))] * 8


@posix.pipe_paths
def test_reader_dropped_midway_leaves_no_thread_or_handle(path):
    def in_use():
        return threading.active_count(), len(os.listdir("/dev/fd"))

    gc.collect()
    before = in_use()
    for _ in range(10):
        rows = iter(tfrkit.open(path))
        for _ in range(2000):
            next(rows)
        del rows
    deadline = time.monotonic() + 60
    while any(map(int.__gt__, in_use(), before)) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert all(map(int.__le__, in_use(), before))


@posix.forks
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fork_while_reading_leaves_both_sides_working(path):
    dataset = tfrkit.open(path)
    rows = iter(dataset)
    head = [next(rows) for _ in range(2000)]

    def in_child():
        assert numbers(dataset) == list(range(COUNT))
        assert "fork" in str(until_error(rows)[1])

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    assert child.exitcode == 0
    assert numbers([*head, *rows]) == list(range(COUNT))


def test_exit_while_threads_are_decoding_is_clean(path):
    script = """
        import sys, tfrkit
        rows = iter(tfrkit.open([sys.argv[1]] * 9))
        for _ in range(1100): next(rows)
    """
    for _ in range(5):
        done = run(script, path)
        assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("size", [5000 * RECORD_BYTES, 5000 * RECORD_BYTES + 7, 0])
def test_file_that_shrinks_while_it_is_read_is_an_error(path, size):
    payloads = tfrkit.open(path, on_damage="skip").payloads()
    next(payloads)
    os.truncate(path, size)
    assert "shrank" in str(until_error(payloads)[1])


@posix.forks
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_child_that_reads_on_does_not_move_the_parent(path):
    payloads = tfrkit.open(path).payloads()
    next(payloads)
    child = multiprocessing.get_context("fork").Process(target=list, args=[payloads])
    child.start()
    child.join()
    assert len(list(payloads)) == COUNT - 1


def test_open_file_is_not_taken_for_a_list_of_paths(path):
    with path.open("rb") as file, pytest.raises(tfrkit.Error, match="not an open file"):
        tfrkit.open(file)


@posix.pipe_paths
def test_folder_that_is_linked_twice_is_read_once_and_a_pipe_in_it_not_at_all(tmp_path):
    write_bytes(tmp_path / "real/data", frame(b"x"))
    (tmp_path / "latest").symlink_to("real")
    os.mkfifo(tmp_path / "pipe")
    with pytest.warns(UserWarning, match="passed over") as told:
        assert tfrkit.open(tmp_path).count() == 1
    assert len(told) == 2
