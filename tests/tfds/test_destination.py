import gc
import json
import os
import subprocess
import sys
import threading
import time

import pytest

import tfrkit
from tfrkit._errors import StorageError
from tfrkit._storage import turns
from tfrkit._storage.local import LocalStore
from tfrkit.tfds import TensorInfo, Writer
from tfrkit.tfds._destination import Destination, FinishedShard
from tfrkit.tfds._inference import declare

from support.examples import example
from support.records import write_records
from support.stores import writable_store  # noqa: F401


def write(folder, numbers, **options):
    with Writer(folder, **{"name": "toy", **options}) as writer:
        for number in numbers:
            writer.write({"n": number})


def read(folder, split=None):
    return [item["n"] for item in tfrkit.tfds.open(folder, split)]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_shards_are_cut_by_size_and_counted(tmp_path):
    write(tmp_path, range(5), max_shard_size=64)
    (split,) = json.loads((tmp_path / "dataset_info.json").read_text())["splits"]
    assert split["shardLengths"] == ["2", "2", "1"]
    assert int(split["numBytes"]) == sum(map(len, tfrkit.open(tmp_path).payloads()))
    assert read(tmp_path, "train[1shard:]") == [2, 3, 4]


def test_overwriting_replaces_one_split_and_leaves_the_other(tmp_path):
    write(tmp_path, range(5), max_shard_size=64)
    write(tmp_path, [7], split="val")
    with pytest.raises(tfrkit.Error, match="the split 'train' already exists"):
        Writer(tmp_path, name="toy")
    write(tmp_path, (n + 1 for n in read(tmp_path, "train")), overwrite=True)
    assert (read(tmp_path, "train"), read(tmp_path, "val")) == ([1, 2, 3, 4, 5], [7])
    assert len(contents(tmp_path)) == 4


def test_splits_are_added_and_replaced_on_a_store(writable_store):  # noqa: F811
    folder = writable_store.url("toy/1.0.0")
    write(folder, range(5), max_shard_size=64)
    write(folder, [7], split="val")
    write(folder, [8], overwrite=True)
    assert (read(folder, "train"), read(folder, "val")) == ([8], [7])
    assert not [name for name in writable_store.names() if "/." in name]


def test_only_split_may_be_replaced_by_one_of_other_features(tmp_path):
    write(tmp_path, [1])
    write(tmp_path, ["a"], name="other", overwrite=True)
    assert read(tmp_path) == [b"a"]
    assert len(contents(tmp_path)) == 3


def test_new_split_takes_the_features_of_the_others(tmp_path):
    write(tmp_path, [0.5])
    write(tmp_path, [2], split="val")
    assert read(tmp_path, "val")[0].dtype == "float64"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"features": {"n": TensorInfo((), "int8")}}, "declare 'n' differently"),
        ({"name": "other"}, "holds toy 1.0.0"),
        ({"version": "2.0.0"}, "holds toy 1.0.0"),
        ({"version": "1"}, "version must be"),
        ({"name": "../toy"}, "name must be"),
        ({"split": "all"}, "split must be"),
        ({"split": "val[:1]"}, "split must be"),
    ],
)
def test_split_that_does_not_belong_changes_nothing(tmp_path, options, words):
    write(tmp_path, [1])
    before = contents(tmp_path)
    with pytest.raises(tfrkit.Error, match=words):
        write(tmp_path, [2], **{"split": "val", **options})
    assert contents(tmp_path) == before


def test_writer_that_finishes_second_is_checked_against_the_first(tmp_path):
    same, other = Writer(tmp_path, name="toy"), Writer(tmp_path, name="toy", split="val")
    same.write({"n": 2})
    other.write({"n": "text"})
    write(tmp_path, [1])
    for writer, words in [(same, "already exists"), (other, "differently")]:
        with pytest.raises(tfrkit.Error, match=words):
            writer.close()
    assert (read(tmp_path), len(contents(tmp_path))) == ([1], 3)


def test_another_tools_info_file_is_never_replaced(tmp_path):
    (tmp_path / "dataset_info.json").write_text('{"splits": {}}')
    with pytest.raises(tfrkit.Error, match="not that of TFDS"):
        write(tmp_path, [1], overwrite=True)


def test_exception_in_the_block_leaves_no_folder(tmp_path):
    with pytest.raises(ZeroDivisionError):
        write(tmp_path / "toy/1.0.0", (1 // n for n in (1, 0)))
    assert not list(tmp_path.iterdir())


def test_no_items_make_an_empty_split_only_if_features_are_known(tmp_path):
    with pytest.raises(tfrkit.Error, match="no items, and no features"):
        write(tmp_path, [])
    write(tmp_path, [], features={"n": TensorInfo((), "int8")})
    assert read(tmp_path) == []


@pytest.mark.parametrize("failing", range(7))
def test_failed_rename_leaves_the_folder_as_it_was(tmp_path, monkeypatch, failing):
    write(tmp_path, range(4), max_shard_size=64)
    before, rename, calls = contents(tmp_path), LocalStore.rename, iter(range(100))

    def rename_or_fail(store, source, target):
        if next(calls) == failing:
            raise StorageError("the disk is full")
        rename(store, source, target)

    monkeypatch.setattr(LocalStore, "rename", rename_or_fail)
    with pytest.raises(StorageError):
        write(tmp_path, [9], overwrite=True)
    assert contents(tmp_path) == before


def test_shards_that_others_finished_become_a_split(tmp_path):
    shards = [
        FinishedShard(str(write_records(tmp_path / f".{n}", [example({"n": [n]})] * n)), n)
        for n in (2, 1)
    ]
    destination = Destination(LocalStore(), str(tmp_path), "toy", "1.0.0", ("train",), False)
    destination.commit(declare({}, {"n": 0}), {"train": shards})
    assert read(tmp_path) == [2, 2, 1]


SCRIPT = """
import sys, tfrkit
writers = [tfrkit.tfds.Writer(sys.argv[1], name="toy", split=f"{sys.argv[2]}{n}") for n in range(8)]
for n, writer in enumerate(writers):
    writer.write({"n": n})
print(flush=True)
input()
for writer in writers:
    writer.close()
"""


def test_processes_that_commit_at_once_lose_no_split(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    workers = [
        subprocess.Popen([sys.executable, "-c", SCRIPT, tmp_path, s], **pipes) for s in "abc"
    ]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.write(b"\n")
    for worker in workers:
        worker.communicate()
    assert sorted(read(tmp_path, "all")) == sorted([*range(8)] * 3)
    assert len(contents(tmp_path)) == 26


def test_turn_of_a_killed_process_is_taken_over(tmp_path, monkeypatch):
    monkeypatch.setattr(turns, "_ABANDONED_SECONDS", 0.05)
    (tmp_path / ".tfrkit-turn.0").touch()
    write(tmp_path, [1])
    assert len(contents(tmp_path)) == 3


def test_long_turn_is_not_taken_for_abandoned(tmp_path, monkeypatch):
    monkeypatch.setattr(turns, "_RENEWAL_SECONDS", 0.02)
    monkeypatch.setattr(turns, "_ABANDONED_SECONDS", 0.6)
    waiting = threading.Thread(target=write, args=(tmp_path, [1]))
    with turns.turn_at(LocalStore(), str(tmp_path)):
        waiting.start()
        time.sleep(1.5)
        assert not (tmp_path / "dataset_info.json").exists()
    waiting.join()
    assert read(tmp_path) == [1]


def test_other_process_is_refused(tmp_path, monkeypatch):
    with Writer(tmp_path, name="toy") as writer:
        writer.write({"n": 1})
        with monkeypatch.context() as patch:
            patch.setattr(os, "getpid", lambda: -1)
            with pytest.raises(tfrkit.Error, match="only the process that opened it"):
                writer.write({"n": 2})
    assert read(tmp_path) == [1]


def test_forgotten_writer_says_so_and_leaves_nothing(tmp_path):
    with pytest.warns(UserWarning, match="never closed"):
        Writer(tmp_path, name="toy").write({"n": 1})
        gc.collect()
    assert not list(tmp_path.iterdir())
