import random
import signal
import sys
import traceback

import pytest

from tfrkit._errors import StorageError, UsageError
from tfrkit._storage.files import locate_file
from tfrkit._storage.inputs import find_inputs
from tfrkit._storage.outputs import Output

from support import posix, servers

DATA = random.Random(0).randbytes(1_000_000)
pytestmark = pytest.mark.usefixtures("impatient")


def stored(place):
    place.put("data", DATA)
    return locate_file(place.url("data"))


def test_read_resumes_at_the_byte_reached(http_store):
    file = stored(http_store)
    http_store.proxy.drop(after=30_000)
    assert file.read() == DATA
    assert http_store.proxy.faults > 20


@pytest.mark.parametrize("fault", ["drop", "stall"])
def test_passing_fault_costs_nothing(any_store, fault):
    file = stored(any_store)
    getattr(any_store.proxy, fault)(times=1)
    assert file.read() == DATA
    assert any_store.proxy.faults == 1


def test_stall_within_a_body_is_resumed(http_store):
    file = stored(http_store)
    http_store.proxy.stall(after=50_000, times=1)
    assert file.read() == DATA


def test_busy_server_is_asked_again_a_bounded_number_of_times(http_store):
    file = stored(http_store)
    http_store.proxy.answer(503, times=3)
    assert file.read() == DATA
    http_store.proxy.answer(503)
    with pytest.raises(StorageError, match="data: gave up after . attempts: .* 503"):
        file.read()
    assert http_store.proxy.faults <= 6


def test_silent_server_is_a_timeout_and_not_a_missing_file(any_store, monkeypatch):
    monkeypatch.setenv("TFRKIT_TIMEOUT", "0.2")
    any_store.proxy.stall()
    with pytest.raises(StorageError, match="gave up.*timed out"):
        find_inputs(any_store.url("data"))


def test_failed_stream_never_looks_finished(any_store):
    buffer = memoryview(bytearray(len(DATA)))
    with stored(any_store).open() as stream:
        stream.readinto(buffer)
        any_store.proxy.drop()
        for _ in range(2):
            with pytest.raises(StorageError, match="gave up"):
                stream.readinto(buffer)


@posix.signals
def test_frozen_datanode_is_a_timeout(hdfs):
    file = stored(hdfs)
    datanode = servers.hdfs().datanode
    datanode.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(StorageError, match="timed out"):
            file.read()
    finally:
        datanode.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("new", [DATA[::-1], DATA[:10]], ids=["same size", "shorter"])
def test_file_replaced_during_a_read_is_an_error(any_store, new):
    buffer = memoryview(bytearray(len(DATA)))
    with stored(any_store).open() as stream:
        stream.readinto(buffer)
        any_store.put("data", new)
        with pytest.raises(StorageError, match="replaced while it was being read"):
            stream.readinto(buffer)


def test_refusal_is_told_at_once(http_store):
    http_store.proxy.answer(403)
    with pytest.raises(StorageError, match="data: (access denied|no credentials were found)"):
        find_inputs(http_store.url("data"))


def test_hdfs_permissions_are_told_as_denied(hdfs, monkeypatch):
    hdfs.put("data", b"private")
    hdfs.client.set_permission(hdfs.folder + "data", 0o600)
    monkeypatch.setenv("HADOOP_USER_NAME", "stranger")
    with pytest.raises(StorageError, match="data: access denied"):
        locate_file(hdfs.url("data")).read()


@pytest.mark.parametrize("fault", [("drop",), ("answer", 403), ("answer", 404), ("answer", 503)])
def test_no_message_or_traceback_shows_a_secret(web, fault):
    getattr(web.proxy, fault[0])(*fault[1:])
    url = web.url("data?signature=hunter2").replace("://", "://me:hunter2@")
    with pytest.raises(StorageError) as caught:
        find_inputs(url)
    assert web.url("data") in str(caught.value)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_keys_in_a_bucket_url_are_refused_unshown(s3):
    with pytest.raises(UsageError, match="take no credentials") as caught:
        find_inputs(s3.url("data").replace("://", "://key:hunter/2@"))
    assert "hunter" not in str(caught.value)


def test_unknown_store_and_bad_settings_are_usage_errors(s3, monkeypatch):
    with pytest.raises(UsageError, match="nowhere"):
        find_inputs("nowhere://bucket/data")
    with pytest.raises(UsageError, match="colour"):
        find_inputs(s3.url("data"), storage_options={"colour": "blue"})
    monkeypatch.setenv("TFRKIT_TIMEOUT", "soon")
    with pytest.raises(UsageError, match="TFRKIT_TIMEOUT"):
        find_inputs(s3.url("data"))


def test_missing_extra_says_how_to_install_it(s3, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(ImportError, match="pip install.*s3"):
        find_inputs(s3.url("data"))


def test_stalled_upload_gives_up(bucket):
    output = Output(bucket.url("x"))
    output.open().write(b"data")
    bucket.proxy.stall()
    with pytest.raises(StorageError, match="x: gave up.*timed out"):
        output.commit()
    assert "x" not in bucket.names()
