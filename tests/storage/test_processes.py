"""Open objects, while the process forks or changes its directory."""

import multiprocessing
import os
import pickle
import subprocess
import sys

import pytest

import tfrkit
from tfrkit._storage.files import LocalCopy, locate_file
from tfrkit._storage.inputs import find_inputs
from tfrkit._storage.outputs import OutputFolder

from support import posix
from support.records import write_bytes


def in_child(action):
    """The text of what `action` returns or raises in a forked process."""
    context = multiprocessing.get_context("fork")
    answers = context.SimpleQueue()

    def run():
        try:
            answers.put(str(action()))
        except Exception as error:
            answers.put(f"{type(error).__name__}: {error}")

    child = context.Process(target=run)
    child.start()
    child.join()
    return answers.get()


def payloads(path, **options):
    return list(tfrkit.open(path, **options).payloads())


@posix.forks
@pytest.mark.parametrize(
    "call",
    [
        lambda writer: writer.write({"n": 1}),
        lambda writer: writer.write_payload(b"child"),
        lambda writer: writer.write_batch(None),
        lambda writer: writer.close(),
    ],
)
def test_writer_refuses_a_forked_child_and_goes_on(tmp_path, call):
    with tfrkit.Writer(tmp_path / "out") as writer:
        writer.write_payload(b"before")
        answer = in_child(lambda: call(writer))
        writer.write_payload(b"after")
    assert answer.startswith("UsageError") and "Open one in each process" in answer
    assert payloads(tmp_path / "out") == [b"before", b"after"]


@posix.forks
def test_child_that_exits_through_the_with_block_leaves_the_output(tmp_path):
    with tfrkit.Writer(tmp_path / "out") as writer:
        writer.write_payload(b"kept")
        in_child(lambda: writer.__exit__(SystemExit, None, None))
    assert payloads(tmp_path / "out") == [b"kept"]


@posix.forks
@pytest.mark.parametrize("replaced", [False, True], ids=["removed", "replaced"])
def test_both_sides_of_a_fork_read_on_in_the_file_that_was_opened(tmp_path, replaced):
    path = write_bytes(tmp_path / "data", b"abcdef")
    with locate_file(path).open() as stream:

        def read_two():
            stream.readinto(memoryview(buffer := bytearray(2)))
            return buffer.decode()

        assert read_two() == "ab"
        path.unlink()
        if replaced:
            write_bytes(path, b"other")
        assert (in_child(read_two), read_two()) == ("cd", "cd")


def test_writer_says_why_it_cannot_be_sent_to_a_process(tmp_path):
    with tfrkit.Writer(tmp_path / "out") as writer, pytest.raises(tfrkit.Error, match="each proc"):
        pickle.dumps(writer)


@pytest.fixture
def move_away(tmp_path, monkeypatch):
    """Starts in `first`, and gives a function that goes to `second`."""
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "first")
    return lambda: os.chdir(tmp_path / "second")


@pytest.mark.parametrize(
    ("name", "options"), [("new/out", {}), ("new/out@2", {}), ("new/out", {"max_shard_size": 20})]
)
def test_writer_finishes_where_it_began(tmp_path, move_away, name, options):
    with tfrkit.Writer(name, **options) as writer:
        writer.write_payload(b"a")
        move_away()
        writer.write_payload(b"b")
    assert payloads(tmp_path / "first/new") == [b"a", b"b"]
    assert not os.listdir(tmp_path / "second")


@pytest.mark.parametrize("fails", [False, True])
def test_output_folder_ends_where_it_began(tmp_path, move_away, fails):
    folder = OutputFolder("new/out")
    folder.open("a").close()
    move_away()
    folder.open("inner/b").close()
    folder.abort() if fails else folder.commit()
    left = sorted(path.name for path in tmp_path.glob("*/**/*"))
    assert left == ([] if fails else ["a", "b", "inner", "new", "out"])


def test_tfds_folder_reads_its_own_features_later(move_away):
    info = b'{"name": "d", "splits": [{"name": "train", "shardLengths": [0]}]}'
    write_bytes("d/dataset_info.json", info)
    write_bytes("d/d-train.tfrecord-00000-of-00001", b"")
    write_bytes("d/features.json", b"own")
    folder = pickle.loads(pickle.dumps(find_inputs("d").tfds))
    move_away()
    write_bytes("d/features.json", b"another's")
    assert (folder.path, folder.read("features.json")) == ("d", b"own")


@posix.forks
def test_named_pipe_is_opened_where_it_was_found(tmp_path, move_away):
    os.mkfifo("pipe")
    held = os.open("pipe", os.O_RDWR)
    os.write(held, b"x")
    pipe = locate_file("pipe")
    move_away()
    with pipe.open() as stream:
        assert stream.readinto(memoryview(bytearray(1))) == 1
    os.close(held)


def test_anchored_path_reads_as_given_until_the_directory_changes(tmp_path, move_away):
    from tfrkit._storage.anchoring import anchored

    path = anchored("indexes")
    assert os.fspath(path) == "indexes"
    move_away()
    assert os.fspath(anchored(path)) == str(tmp_path / "first/indexes")
    assert anchored("gs://bucket/indexes") == "gs://bucket/indexes"


DROPS_WHILE_A_WORKER_READS = """
import gc, multiprocessing, sys
from tfrkit._storage.files import spool
from tfrkit._storage.pipes import standard_input

def read(held, dropped):
    dropped.recv()
    print(held[0].read().decode())

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    held, (dropped, telling) = [spool(standard_input())], context.Pipe()
    context.Process(target=read, args=(held, dropped)).start()
    held.clear()
    gc.collect()
    telling.send(None)
"""


@pytest.mark.parametrize("method", [pytest.param("fork", marks=posix.forks), "spawn"])
def test_spool_lasts_for_a_worker_and_no_longer(tmp_path, method):
    script = write_bytes(tmp_path / "script.py", DROPS_WHILE_A_WORKER_READS.encode())
    (scratch := tmp_path / "scratch").mkdir()
    environment = {**os.environ, "TMPDIR": str(scratch)}
    out = subprocess.check_output([sys.executable, script, method], input=b"piped", env=environment)
    assert (out.strip(), os.listdir(scratch)) == (b"piped", [])


@posix.forks
def test_worker_removes_its_own_spool_when_it_ends(tmp_path):
    file, kept = locate_file(write_bytes(tmp_path / "a", b"x")), []
    location = in_child(lambda: kept.append(LocalCopy(file)) or kept[0].location)
    assert "tfrkit-" in location and not os.path.exists(location)
