"""Open objects, while the process forks or changes its directory."""

import multiprocessing
import os
import pickle

import pytest

import tfrkit

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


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


@forks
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


@forks
def test_child_that_exits_through_the_with_block_leaves_the_output(tmp_path):
    with tfrkit.Writer(tmp_path / "out") as writer:
        writer.write_payload(b"kept")
        in_child(lambda: writer.__exit__(SystemExit, None, None))
    assert payloads(tmp_path / "out") == [b"kept"]


def test_writer_says_why_it_cannot_be_sent_to_a_process(tmp_path):
    with tfrkit.Writer(tmp_path / "out") as writer, pytest.raises(tfrkit.Error, match="each proc"):
        pickle.dumps(writer)
