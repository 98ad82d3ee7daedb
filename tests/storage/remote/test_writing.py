import pickle
import random

import pytest

from tfrkit._errors import StorageError, UsageError
from tfrkit._storage.files import locate_file
from tfrkit._storage.outputs import Output, OutputFolder


def write(url, *shards, **options):
    with Output(url, **options) as output:
        for index, data in enumerate(shards):
            output.open(index).write(data)
    return output.paths


def test_file_of_several_parts_arrives_whole(writable_store):
    data = random.Random(0).randbytes(18_000_000)
    assert write(writable_store.url("a/b c"), data) == (writable_store.url("a/b c"),)
    assert writable_store.names() == ["a/b c"]
    assert writable_store.get("a/b c") == data


def test_overwrite_replaces_the_whole_set_and_its_indexes(writable_store):
    write(writable_store.url("x@3"), b"a", b"b", b"c")
    writable_store.put(".x-00002-of-00003.idx", b"0 1\n")
    with pytest.raises(UsageError, match="--force"):
        write(writable_store.url("x@2"), b"d")
    write(writable_store.url("x@2"), b"d", overwrite=True)
    found = {name: writable_store.get(name) for name in writable_store.names()}
    assert found == {"x-00000-of-00002": b"d", "x-00001-of-00002": b""}


def test_input_is_never_an_output(writable_store):
    writable_store.put("x", b"old")
    inputs = [locate_file(writable_store.url("x"))]
    with pytest.raises(UsageError, match="also an input"):
        write(writable_store.url("x"), b"new", overwrite=True, inputs=inputs)


def test_abandoned_output_leaves_only_the_old_file(writable_store):
    writable_store.put("x", b"old")
    with pytest.raises(KeyError), Output(writable_store.url("x"), overwrite=True) as output:
        with output.open() as file:
            file.write(b"new")
        raise KeyError
    assert (writable_store.names(), writable_store.get("x")) == (["x"], b"old")


def test_folder_replaces_its_own_files_and_no_others(writable_store):
    for data, name in [(b"old", "kept"), (b"new", "added")]:
        with OutputFolder(writable_store.url("out"), overwrite=True) as folder:
            folder.open("in/both").write(data)
            folder.open(name).write(data)
    found = {name: writable_store.get(name) for name in writable_store.names()}
    assert found == {"out/added": b"new", "out/in/both": b"new", "out/kept": b"old"}


def test_shard_written_through_a_pickled_store_is_adopted(writable_store):
    with Output(writable_store.url("x@1")) as output:
        with pickle.loads(pickle.dumps(output.store)).create(writable_store.url(".task")) as file:
            file.write(b"data")
        output.adopt(0, writable_store.url(".task"))
    assert writable_store.names() == ["x-00000-of-00001"]
    assert writable_store.get("x-00000-of-00001") == b"data"


def test_write_outlasts_a_few_failures(writable_store, impatient):
    with Output(writable_store.url("x@2")) as output:
        output.open(1).write(b"data")
        writable_store.proxy.drop(times=3)
    assert writable_store.proxy.faults == 3
    assert [writable_store.get(name) for name in writable_store.names()] == [b"", b"data"]


def test_failed_write_leaves_nothing_under_the_final_name(writable_store, impatient):
    output = Output(writable_store.url("x"))
    output.open().write(b"data")
    writable_store.proxy.drop()
    with pytest.raises(StorageError, match="/x: gave up"):
        output.commit()
    assert "x" not in writable_store.names()


def test_failed_commit_puts_the_old_set_back(s3, impatient):
    write(s3.url("x@2"), b"a", b"b")
    s3.proxy.answer(403, to=b"/x-00002-of-00003 HTTP")
    with pytest.raises(StorageError, match="access denied"):
        write(s3.url("x@3"), b"c", b"d", b"e", overwrite=True)
    assert [s3.get(name) for name in s3.names()] == [b"a", b"b"]


def test_missing_bucket_is_not_found(bucket):
    with pytest.raises(StorageError, match="not found"):
        write(bucket.url().rstrip("/") + "-other/x", b"data")


def test_web_address_cannot_be_written(web):
    with pytest.raises(UsageError, match="not written"):
        Output(web.url("x"))


def test_any_other_fsspec_store_is_read_and_written(tmp_path):
    (path,) = write(f"memory://{tmp_path.name}/x", b"data")
    assert locate_file(path).read() == b"data"
