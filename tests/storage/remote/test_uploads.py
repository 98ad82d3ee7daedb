"""Uploads in parts that fail or are interrupted."""

import random
import signal
import subprocess
import sys
import time

import pytest

from tfrkit._errors import StorageError
from tfrkit._storage.outputs import Output

from support.command import hear_ctrl_c

DATA = random.Random(0).randbytes(1_000_000) * 17


def write(url):
    with Output(url) as output:
        output.open().write(DATA)


def count(place, text):
    return sum(text in line for line in place.proxy.requests)


def test_only_the_failed_s3_part_is_sent_again(s3):
    s3.proxy.answer(500, times=1, to=b"partNumber=2")
    write(s3.url("x"))
    assert [count(s3, f"partNumber={number}") for number in (1, 2, 3)] == [1, 2, 1]
    assert (s3.get("x") == DATA, s3.open_uploads()) == (True, [])


def test_only_the_failed_gcs_chunk_is_sent_again(gcs):
    gcs.proxy.answer(503, times=1, to=b"bytes 16777216-")
    write(gcs.url("x"))
    # The first chunk, the second twice, and between those a question of how much has arrived.
    assert (gcs.proxy.faults, count(gcs, "POST /upload"), count(gcs, "upload_id=")) == (1, 5, 4)
    assert gcs.get("x") == DATA


def test_gcs_chunk_whose_answer_is_lost_is_not_sent_again(gcs):
    def lose_the_first(line):
        if "upload_id=" in line and count(gcs, "upload_id=") == 1:
            gcs.proxy.drop(times=1)

    gcs.proxy.on_request = lose_the_first
    write(gcs.url("x"))
    assert (gcs.proxy.faults, count(gcs, "upload_id=")) == (1, 3)
    assert gcs.get("x") == DATA


@pytest.mark.parametrize("refused", [False, True])
def test_large_s3_file_is_placed_in_parts_or_not_at_all(s3, monkeypatch, refused):
    monkeypatch.setattr("tfrkit._storage.remote.s3._COPY_PART_BYTES", 6_000_000)
    if refused:
        s3.proxy.answer(403, to=b"x-amz-copy-source-range: bytes=6000000")
        with pytest.raises(StorageError, match="access denied"):
            write(s3.url("x"))
    else:
        write(s3.url("x"))
    assert [s3.get(name) == DATA for name in s3.names()] == ([] if refused else [True])
    assert s3.open_uploads() == []


WRITER = """
import sys, tfrkit
with tfrkit.Writer(sys.argv[1]) as writer:
    for _ in range(50):
        writer.write_payload(bytes(1_000_000))
"""


def interrupt_upload(place, request):
    process = subprocess.Popen(
        [sys.executable, "-c", WRITER, place.url("x")],
        stderr=subprocess.PIPE,
        preexec_fn=hear_ctrl_c,
    )

    def interrupt(line):
        if request in line and count(place, request) == 1:
            process.send_signal(signal.SIGINT)
            time.sleep(0.5)

    place.proxy.on_request = interrupt
    assert b"KeyboardInterrupt" in process.communicate()[1]
    assert place.names() == []


@pytest.mark.parametrize("request_line", ["?uploads", "partNumber=1"])
def test_interrupt_stops_and_closes_an_s3_upload(s3, request_line):
    interrupt_upload(s3, request_line)
    assert s3.open_uploads() == []
    assert count(s3, "partNumber=6") == 0


def test_interrupt_stops_and_cancels_a_gcs_upload(gcs):
    interrupt_upload(gcs, "upload_id=")
    assert (count(gcs, "upload_id="), count(gcs, "DELETE /upload")) == (2, 1)


def test_interrupt_ends_the_wait_for_a_busy_store(s3):
    s3.proxy.answer(503, to=b"partNumber", headers="Retry-After: 500\r\n")
    interrupt_upload(s3, "partNumber=1")
    assert s3.open_uploads() == []


def test_interrupt_leaves_no_file_on_webhdfs(webhdfs):
    interrupt_upload(webhdfs, "op=CREATE")
