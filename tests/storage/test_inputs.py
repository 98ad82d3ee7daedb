import gzip
import json
import subprocess
import sys

import pytest

from tfrkit._errors import StorageError, UsageError
from tfrkit._storage.inputs import find_inputs
from tfrkit._storage.local import LocalFile

from support import posix
from support.records import frame, write_bytes

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*names, data=b"text that is no record"):
    for name in names:
        write_bytes(name, data)


def found(paths, **options):
    return [shard.file.path for shard in find_inputs(paths, **options).shards]


def make_tfds(folder, **splits):
    listed = [{"name": name, "shardLengths": lengths} for name, lengths in splits.items()]
    make(f"{folder}/dataset_info.json", data=json.dumps({"name": "d", "splits": listed}).encode())
    for name, lengths in splits.items():
        count = len(lengths)
        make(*(f"{folder}/d-{name}.tfrecord-{i:05}-of-{count:05}" for i in range(count)))


def test_folder_is_read_recursively_with_numbers_by_value():
    make("d/part-10", "d/part-2", "d/day=9/a", "d/day=10/a")
    shards = find_inputs("d").shards
    assert [shard.relative for shard in shards] == ["day=9/a", "day=10/a", "part-2", "part-10"]


@pytest.mark.parametrize("path", ["d", "d/", "d/*", "d/**", "**/part*"])
def test_companions_are_passed_over(path):
    make("d/part-0", "d/_SUCCESS", "d/.part-0.crc", "d/x.idx", "d/README.md", "d/_logs/part-1")
    assert found(path) == ["d/part-0"]


@pytest.mark.parametrize("data", [frame(b"a"), gzip.compress(frame(b"a"))], ids=["plain", "gzip"])
@pytest.mark.parametrize("name", ["d/_extra", "d/x.txt", "d/_more/x"])
def test_companion_that_holds_records_is_named(name, data):
    make("d/a")
    make(name, data=data)
    with pytest.warns(UserWarning, match=f"{name.removesuffix('/x')}: passed over"):
        assert found("d") == ["d/a"]
    assert found(name) == [name]


@pytest.mark.parametrize("path", ["d", "d/x@4", "*/x@4"])
def test_missing_shard_is_named(path):
    make(*(f"d/x-0000{index}-of-00004" for index in (0, 1, 3)))
    with pytest.raises(StorageError, match="d/x-00002-of-00004: this shard is missing"):
        find_inputs(path)
    inputs = find_inputs(path, allow_missing=True)
    assert (len(inputs.shards), inputs.missing) == (3, ("d/x-00002-of-00004",))
    assert len(found("d/x-*")) == 3


@pytest.mark.parametrize(
    ("names", "missing"),
    [
        (["x-1-of-2", "x-2-of-2"], []),
        (["x-0-of-2-ab12", "x-1-of-2-cd34"], []),
        (["x-0-of-2.a", "x-1-of-2.a", "x-0-of-2.b"], ["x-1-of-2.b"]),
        (["x-0-of-99999999999"], []),
    ],
)
def test_other_writers_sets_are_checked_by_their_own_numbering(names, missing):
    make(*names)
    assert find_inputs(".", allow_missing=True).missing == tuple(f"./{name}" for name in missing)


def test_shard_set_puts_its_suffix_last():
    make("x-00000-of-00001.gz")
    assert found("x@1.gz") == ["x-00000-of-00001.gz"]


def test_real_name_wins_over_a_set_or_pattern():
    make("x@2", "y[1]", "y1", "a@2/b", "z[1]/c")
    assert found(["x@2", "y[1]", "a@2/b", "z[1]/*"]) == ["x@2", "y[1]", "a@2/b", "z[1]/c"]


@pytest.mark.parametrize(
    ("path", "words"), [("none", "no such file"), ("n*", "no data files match"), ("d", "no data")]
)
def test_finding_nothing_is_an_error(path, words):
    make("d/_SUCCESS")
    with pytest.raises(StorageError, match=words):
        find_inputs(path)


@pytest.mark.parametrize("paths", [[], "", "x@0", "x@99999999999", ["-", "-"]])
def test_senseless_paths_are_wrong_usage(paths):
    with pytest.raises(UsageError):
        find_inputs(paths)


@posix.links
def test_link_loop_ends_and_broken_link_is_kept(tmp_path):
    make("d/a")
    (tmp_path / "d/loop").symlink_to(".")
    (tmp_path / "d/b").symlink_to("gone")
    with pytest.warns(UserWarning, match="the same folder as d"):
        assert found("d") == ["d/a", "d/b"]
    assert found("d/**/a") == ["d/a"]


def test_renamed_tfds_folder_gives_windows_of_its_listed_shards():
    make_tfds("renamed", train=[3, 4], test=[1])
    make("renamed/stray")
    inputs = find_inputs("renamed", split="train[2:5]")
    assert [(s.start, s.stop, s.expected, s.split) for s in inputs.shards] == [
        (2, None, 3, "train"),
        (0, 2, 4, "train"),
    ]
    assert (inputs.tfds.splits, inputs.tfds.read("features.json")) == (("train",), None)


def test_several_splits_need_a_choice_and_only_tfds_has_one():
    make_tfds("d", train=[1], test=[1])
    with pytest.raises(UsageError, match="train, test"):
        find_inputs("d")
    assert len(found("d", every_split=True)) == len(found("d", split="all")) == 2
    with pytest.raises(UsageError, match="only from a TFDS folder"):
        find_inputs("d/d-train*", split="train")


def test_missing_tfds_shard_is_named(tmp_path):
    make_tfds("d", train=[1, 1])
    (tmp_path / "d/d-train.tfrecord-00001-of-00002").unlink()
    with pytest.raises(StorageError, match="00001-of-00002: this shard is missing"):
        find_inputs("d")


def test_newest_finished_version_is_read():
    make_tfds("d/1.9.0", train=[1])
    make_tfds("d/1.10.0", train=[1])
    make("d/incomplete.AB12_2.0.0/shard")
    with pytest.warns(UserWarning, match="several versions|never finished"):
        assert find_inputs("d").tfds.path == "d/1.10.0"


def test_several_configs_are_listed():
    make_tfds("d/en/1.0.0", train=[1])
    make_tfds("d/fr/1.0.0", train=[1])
    with pytest.raises(UsageError, match="d/en/1.0.0\n  d/fr/1.0.0"):
        find_inputs("d")


def test_local_file_imports_nothing_slow():
    make("a")
    code = "import sys; from tfrkit._storage.inputs import *; find_inputs('a'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"fsspec", "json", "asyncio", "numpy"} & set(modules)


@pytest.mark.parametrize("path", ["run", "run/*"])
def test_training_run_gives_its_event_files(path):
    events = ["run/events.out.tfevents.1.host.local", "run/val/events.out.tfevents.2.h.7.0.v2"]
    make(*events, "run/events.out.tfevents.3.host.profile-empty", data=frame(b"a"))
    make("run/hparams.yaml", "run/checkpoints/last.ckpt", "run/plugins/profile/1/h.trace.json.gz")
    make("run/checkpoint", "run/stdout", "run/model.bin", "run/ckpt-1.data-00000-of-00002")
    with pytest.warns(UserWarning, match="passed over"):
        assert found(path) == events


@pytest.mark.parametrize("path", ["d", "d/*"])
@pytest.mark.parametrize("shard", ["t.tfrecord", "t-00000-of-00001", "t", "t.own", "t.own.gz"])
def test_side_files_are_named_in_one_line(shard, path):
    make(f"d/{shard}", data=frame(b"a"))
    make("d/train.index", "d/label_map.pbtxt", "d/LICENSE", "d/t-00000-of-00002.index")
    with pytest.warns(UserWarning, match="label_map.pbtxt.*train.index") as told:
        assert found(path) == [f"d/{shard}"]
    assert len(told) == 1


@pytest.mark.parametrize(
    "names",
    [
        ["a.tfrecord", "b.tfrecords.gz", "c", "d.zst"],
        ["part-0.own", "part-1.own"],
        ["x.a-00000-of-00001", "x.b-00000-of-00001"],
    ],
)
def test_file_named_like_the_shards_is_data_whatever_it_holds(names):
    make(*names, data=b"<html>")
    make(names[0], data=frame(b"a"))
    assert found(".") == [f"./{name}" for name in names]


@pytest.mark.parametrize("data", [frame(b"a"), b"?" + frame(b"a")[1:] + frame(b"b")])
def test_records_under_an_odd_name_are_data_even_if_damaged(data):
    make("d/a.tfrecord", "d/b.odd", data=data)
    assert found("d") == ["d/a.tfrecord", "d/b.odd"]


@pytest.mark.parametrize(
    "names",
    [["a.parquet-00000-of-00001", "b.pq"], ["a.csv", "b.csv.gz", "c"], ["cat/a.jpg", "dog/b.png"]],
)
def test_folder_without_records_has_no_side_files(names):
    make(*names)
    assert found(".") == [f"./{name}" for name in names]


@pytest.mark.parametrize("name", ["labels.txt.gz", "vocab.pkl.gz"])
def test_a_compressed_side_file_is_passed_over(name):
    make("d/train.tfrecord", f"d/{name}")
    with pytest.warns(UserWarning, match=name):
        assert found("d") == ["d/train.tfrecord"]


def test_side_files_cost_a_few_reads_however_many_there_are(monkeypatch):
    make(*(f"d/{number}.{suffix}" for number in range(200) for suffix in ("tfrecord", "index")))
    read = set()
    monkeypatch.setattr(LocalFile, "read_range", lambda file, *_: read.add(file.name) or b"")
    with pytest.warns(UserWarning, match="4.index and 195 more"):
        assert len(found("d")) == 200
    assert len(read) <= 8


@pytest.mark.parametrize("path", ["run[1]/t@1", "run[1]/t-*", "run[1]/**/t*"])
def test_folder_that_exists_is_never_a_pattern(path):
    make("run[1]/t-00000-of-00001", "run1/t-00000-of-00001")
    assert found(path) == ["run[1]/t-00000-of-00001"]


def test_missing_shards_offer_to_read_the_rest_if_there_is_one():
    make("x-00000-of-01024", "x-00007-of-01024")
    with pytest.raises(StorageError, match="1,016 more.\nUse --skip-damaged to read the 2 shards"):
        find_inputs(".")
    with pytest.raises(StorageError, match=r"missing\.$"):
        find_inputs("y@1")
