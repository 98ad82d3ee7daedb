import json
import multiprocessing
import pickle
import random
import subprocess
import sys
from functools import partial

import fsspec
import pytest

import tfrkit
from tfrkit._errors import StorageError
from tfrkit._storage.files import locate_file
from tfrkit._storage.inputs import find_inputs

from support import examples, posix, servers
from support.records import frame

DATA = random.Random(0).randbytes(5_000_000)


def contents(paths, **options):
    return [shard.file.read() for shard in find_inputs(paths, **options).shards]


def test_file_reads_whole_from_an_offset_and_in_ranges(any_store):
    any_store.put("data", DATA)
    file = locate_file(any_store.url("data"))
    assert (file.size, file.name, file.path) == (len(DATA), "data", any_store.url("data"))
    file.prefetch()
    assert pickle.loads(pickle.dumps(file)).read() == file.read() == DATA
    assert file.read_range(len(DATA) - 3, 10) == DATA[-3:]
    assert file.read_range(len(DATA), 10) == b""
    buffer = memoryview(bytearray(100))
    with file.open(4_000_000) as stream:
        assert buffer[: stream.readinto(buffer)] == DATA[4_000_000:4_000_100]


def test_folders_globs_and_shard_sets_find_the_same_shards(any_store):
    shards = [frame(b"a"), b"", frame(b"c")]
    for index, data in enumerate(shards):
        any_store.put(f"job 1/day=1/x-0000{index}-of-00003", data)
    any_store.put("job 1/_SUCCESS", b"")
    for name in ["job 1", "job 1/", "job 1/*/x-*", "**/x-0000[0-2]*", "job 1/day=1/x@3"]:
        assert contents(any_store.url(name)) == shards


def test_what_is_missing_is_named(any_store):
    any_store.put("set/x-00000-of-00002", frame(b"a"))
    for name, words in [
        ("set", "x-00001-of-00002: this shard is missing"),
        ("set/x@2", "x-00001-of-00002: this shard is missing"),
        ("set/y*", "no data files match"),
        ("nothing", "nothing: not found"),
    ]:
        with pytest.raises(StorageError, match=words):
            find_inputs(any_store.url(name))
    file = locate_file(any_store.url("set/x-00000-of-00002"))
    assert file.sibling(".x.idx") is None
    assert file.sibling(file.name).read() == frame(b"a")


def test_tfds_folder_is_found_below_the_folder_given(any_store):
    info = {"name": "d", "splits": [{"name": "train", "shardLengths": ["1"]}]}
    any_store.put("d/1.0.0/dataset_info.json", json.dumps(info).encode())
    any_store.put("d/1.0.0/d-train.tfrecord-00000-of-00001", frame(b"a"))
    any_store.put("d/1.0.0/features.json", b"{}")
    inputs = find_inputs(any_store.url("d"), split="train")
    assert [shard.file.read() for shard in inputs.shards] == [frame(b"a")]
    assert (inputs.tfds.read("features.json"), inputs.tfds.read("none.txt")) == (b"{}", None)


def test_random_access_fetches_only_its_range(http_store):
    http_store.put("data", DATA)
    assert locate_file(http_store.url("data")).read_range(3_000_000, 9) == DATA[3_000_000:][:9]
    assert http_store.proxy.received < 10_000


def test_prefetched_file_needs_no_further_request(http_store):
    http_store.put("data", DATA[:100_000])
    file = locate_file(http_store.url("data"))
    file.prefetch()
    file.prefetch()
    assert file.read() == DATA[:100_000]
    assert http_store.proxy.received < 110_000


@posix.forks
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_child_reads_a_file_that_its_parent_has_used(any_store):
    any_store.put("data", b"some bytes")
    file = locate_file(any_store.url("data"))
    assert file.read_range(0, 4) == b"some"
    file.prefetch()
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe()
    child = context.Process(target=lambda: sender.send(file.read()), daemon=True)
    child.start()
    assert receiver.poll(60)
    assert receiver.recv() == b"some bytes"
    child.join()


def test_folder_markers_hide_no_shard(s3):
    for name, data in {"d": b"", "d/": b"", "d/a": b"1", "d/a/b": b"2", "d/e/": b""}.items():
        s3.put(name, data)
    assert sorted(contents(s3.url("d"))) == [b"1", b"2"]


def test_public_bucket_opens_without_credentials(s3, monkeypatch):
    s3.put("public", b"open", ACL="public-read")
    s3.put("private", b"shut")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert contents(s3.url("public")) == [b"open"]
    with pytest.raises(StorageError, match="no credentials were found.*AWS_PROFILE"):
        contents(s3.url("private"))
    options = {"key": "test-key", "secret": "test-secret"}
    assert contents(s3.url("private"), storage_options=options) == [b"shut"]


@pytest.mark.parametrize("start", ["hdfs:", "hdfs://"])
def test_hdfs_path_without_a_host_is_on_the_default_file_system(hdfs, monkeypatch, start):
    monkeypatch.setenv("HADOOP_CONF_DIR", str(servers.hdfs().settings))
    hdfs.put("in/x", frame(b"a"))
    assert contents(f"{start}{hdfs.folder}in") == contents(f"{start}{hdfs.folder}*/x")
    tfrkit.reshard(f"{start}{hdfs.folder}in", f"{start}{hdfs.folder}out/y")
    assert hdfs.get("out/y") == frame(b"a")


@pytest.mark.parametrize("start", ["file:", "file://", "file://localhost"])
def test_file_url_is_a_local_path(tmp_path, start):
    (tmp_path / "x").write_bytes(b"data")
    assert contents(f"{start}{tmp_path.as_uri().removeprefix('file://')}/x") == [b"data"]


def assert_replacement_is_noticed(put, url):
    put(frame(examples.example({"n": [1]})) * 2)
    file, records = locate_file(url), tfrkit.open(url).indexed()
    assert records[0]["n"].tolist() == [1]
    put(frame(examples.example({"n": [2]})) * 2)
    for read in (lambda: records[1], lambda: file.read_range(12, 3)):
        with pytest.raises(StorageError, match="replaced"):
            read()


def test_file_replaced_after_indexing_is_an_error(any_store):
    assert_replacement_is_noticed(partial(any_store.put, "x"), any_store.url("x"))


def test_webhdfs_file_replaced_after_indexing_is_an_error(webhdfs):
    assert_replacement_is_noticed(partial(webhdfs.put, "x"), webhdfs.url("x"))


def test_file_replaced_on_any_other_store_is_an_error(tmp_path):
    url = f"memory://{tmp_path.name}/x"
    assert_replacement_is_noticed(partial(fsspec.filesystem("memory").pipe_file, url), url)


FORKED_UNDER_A_STREAM = """
import os, signal, sys
from tfrkit._storage.files import locate_file

file, buffer = locate_file(sys.argv[1]), memoryview(bytearray(1 << 23))
stream = file.open()
count = stream.readinto(buffer)
if not os.fork():
    signal.alarm(30)
    try:
        stream.readinto(buffer)
    except OSError as error:
        print(error)
    sys.exit()
assert os.wait()[1] == 0
while more := stream.readinto(buffer):
    count += more
print(count)
"""


@posix.forks
def test_stream_stays_with_the_process_that_opened_it(any_store):
    any_store.put("data", DATA)
    command = [sys.executable, "-c", FORKED_UNDER_A_STREAM, any_store.url("data")]
    child, parent = subprocess.check_output(command, text=True).splitlines()
    assert "before this process was forked" in child
    assert int(parent) == len(DATA)


def test_metadata_server_is_not_asked_when_that_is_turned_off(gcs, monkeypatch):
    asked = []
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setattr(
        "google.auth.compute_engine.Credentials.refresh", lambda *call: asked.append(call)
    )
    gcs.put("data", b"open")
    assert (contents(gcs.url("data")), asked) == ([b"open"], [])
