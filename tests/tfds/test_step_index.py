import json
import struct

import numpy as np
import pytest

import tfrkit
from tfrkit._storage.local import LocalFile

from support import tfds
from support.examples import example
from support.in_process import tfr
from support.index_checksums import mend_step_index
from support.numbered import flip, index_text
from support.records import write_records
from support.tfds import plain, write_tfds

IMAGE = "steps/observation/image"
KEYS = {IMAGE: 0, "steps/action": range(4)}
pytestmark = pytest.mark.filterwarnings("error")


def noisy_row(episode, length=30):
    noise = np.random.default_rng(episode).integers(256, size=(length, 8, 8, 3), dtype=np.uint8)
    return tfds.robot_row(episode, length) | {IMAGE: list(map(tfds.encoded, noise))}


ROWS = [noisy_row(episode) for episode in range(20)]


@pytest.fixture
def shard(tmp_path):
    (path,) = write_tfds(tmp_path, tfds.ROBOT, ROWS).glob("*.tfrecord-*")
    assert tfr("index", tmp_path).status == 0
    return path


@pytest.fixture
def read(monkeypatch):
    """The bytes that are read of shards, by range or in order."""
    sizes, read_range, opening = [], LocalFile.read_range, LocalFile.open

    def noted(file, size):
        sizes.append(size if not file.name.endswith(("idx", "json")) else 0)

    monkeypatch.setattr(
        LocalFile, "read_range", lambda *all: noted(all[0], all[2]) or read_range(*all)
    )
    monkeypatch.setattr(LocalFile, "open", lambda *all: noted(all[0], all[0].size) or opening(*all))
    return sizes


def test_sample_reads_only_its_frame_and_its_small_features(shard, read):
    samples = tfrkit.tfds.open(shard.parent).samples(KEYS)
    assert len(samples) == 600
    assert samples[95]["action"][0].tolist() == [3, 5]
    assert sum(read) < len(ROWS[3][IMAGE][5]) + 30 * 8 + 100


def test_encoded_tensors_of_an_episode_take_one_read(shard, read):
    assert tfrkit.tfds.open(shard.parent).statistics("steps/observation/state").count == 600
    assert sum(size > 4 for size in read) == len(ROWS)


def test_both_indexes_come_from_one_pass(tmp_path, read):
    (shard,) = write_tfds(tmp_path, tfds.ROBOT, ROWS).glob("*.tfrecord-*")
    assert tfr("index", tmp_path, "-o", tmp_path / ".indexes").status == 0
    assert sum(read) < 1.1 * shard.stat().st_size
    assert (tmp_path / f".indexes/{shard.name}.idx").read_text() == index_text(shard)
    read.clear()
    assert (
        len(tfrkit.tfds.open(tmp_path, "train[2:5]", index_dir=tmp_path / ".indexes").steps()) == 90
    )
    assert sum(read) < 100


def test_stored_index_gives_what_a_pass_gives(shard):
    steps = tfrkit.tfds.open(shard.parent, "train[17:]+train[:1]").steps()
    assert plain(list(steps[:])) == plain(list(steps))


def test_damaged_frame_is_named_and_costs_no_other(shard):
    flip(shard, shard.read_bytes().index(ROWS[3][IMAGE][5]) + 100)
    samples = tfrkit.tfds.open(shard.parent).samples(KEYS)
    assert samples[94]["action"][0].tolist() == [3, 4]
    with pytest.raises(tfrkit.Error, match="record 3 at byte .*checksum mismatch"):
        samples[95]


def rewrite(shard, change):
    rows = [dict(row) for row in ROWS]
    for row in change(rows):
        row["steps/action"] = [value + 0.5 for value in row["steps/action"]]
    write_records(shard, map(example, rows))


def test_shard_rewritten_to_the_same_size_is_indexed_anew(shard):
    rewrite(shard, list)
    with pytest.warns(UserWarning, match="steps.idx is stale"):
        assert tfrkit.tfds.open(shard.parent).steps()[0]["action"].tolist() == [0.5, 0.5]


def test_one_changed_episode_is_noticed_when_it_is_read(shard):
    rewrite(shard, lambda rows: rows[1:2])
    with pytest.raises(tfrkit.Error, match="stale: record 1 has another checksum"):
        tfrkit.tfds.open(shard.parent).samples({IMAGE: 0})[30]


def test_episodes_that_have_moved_blame_the_index(tmp_path):
    rows = [noisy_row(0, 2), noisy_row(1, 5), *(noisy_row(at, 2) for at in range(2, 30))]
    (shard,) = write_tfds(tmp_path, tfds.ROBOT, rows).glob("*.tfrecord-*")
    tfr("index", tmp_path)
    write_records(shard, map(example, [rows[0], rows[2], rows[1], *rows[3:]]))
    with pytest.raises(tfrkit.Error, match="steps.idx is stale"):
        tfrkit.tfds.open(tmp_path).steps()[3]


def test_other_declared_steps_make_the_index_stale(shard):
    declared = {"steps": tfds.dataset({"action": tfds.tensor("float32")})}
    (shard.parent / "features.json").write_text(json.dumps(tfds.features(declared)))
    with pytest.warns(UserWarning, match="stale"):
        assert len(tfrkit.tfds.open(shard.parent).steps()) == 1200


def test_any_damage_to_the_index_gives_right_values_or_is_told(shard):
    index, expected = shard.with_name(f".{shard.name}.steps.idx"), None
    sound = index.read_bytes()
    for position in [None, *range(0, 2600, 53)]:
        index.write_bytes(sound)
        if position is not None:
            flip(index, position)
        try:
            found = plain(list(tfrkit.tfds.open(shard.parent).steps()[:60:7]))
        except (UserWarning, tfrkit.Error) as told:
            assert "stale" in str(told)
        else:
            assert found == (expected := expected or found)


IMPOSSIBLE = {
    "more records than bytes": ("header", 20, struct.pack("<Q", 2**40)),
    "names that are not JSON": ("header", 42, b"\n"),
    "names that are not UTF-8": ("header", 42, b"\xb8"),
    "half a character": ("header", 42, rb"\ud800"),
    "negative offset": ("table", 0, struct.pack("<q", -(2**62))),
    "negative listing": ("table", 8, struct.pack("<q", -(2**62))),
    "record of no size": ("table", 16, bytes(4)),
    "more features than bytes": ("table", 28, struct.pack("<I", 2**30)),
    "no such name": ("listing", 0, b"\x63"),
    "no such kind": ("listing", 4, b"\x63"),
    "more frames than bytes": ("listing", 24, struct.pack("<I", 2**24)),
}


@pytest.mark.parametrize(("part", "offset", "new"), IMPOSSIBLE.values(), ids=IMPOSSIBLE)
def test_impossible_index_with_right_checksums_is_told_as_damaged(shard, part, offset, new):
    index = shard.with_name(f".{shard.name}.steps.idx")
    data = bytearray(index.read_bytes())
    table = 40 + struct.unpack_from("<I", data, 32)[0]
    offset += {"header": 0, "table": table, "listing": table + 36 * len(ROWS)}[part]
    data[offset : offset + len(new)] = new
    mend_step_index(data)
    index.write_bytes(data)
    with pytest.raises((UserWarning, tfrkit.Error), match="stale: it is damaged"):
        tfrkit.tfds.open(shard.parent).steps()[0]


def test_unchecked_piece_that_cannot_be_decoded_names_its_record(tmp_path):
    declared = {"steps": tfds.dataset({"a": tfds.tensor("int64")})}
    (shard,) = write_tfds(tmp_path, declared, [{"steps/a": [1, 2, 3]}]).glob("*.tfrecord-*")
    assert tfr("index", tmp_path).status == 0
    flip(shard, shard.read_bytes().index(b"\1\2\3") + 2)
    with pytest.raises(tfrkit.Error, match=f"{shard.name}: record 0"):
        tfrkit.tfds.open(tmp_path, check_crc=False).steps()[0]


def test_record_whose_values_are_in_several_pieces_is_read_whole(tmp_path):
    declared = {"steps": tfds.dataset({"a": tfds.tensor("int64")})}
    (shard,) = write_tfds(tmp_path, declared, [{}]).glob("*.tfrecord-*")
    write_records(
        shard, [bytes.fromhex("0a150a130a07" + b"steps/a".hex() + "12081a060a01010a0102")]
    )
    assert tfr("index", tmp_path).status == 0
    assert tfrkit.tfds.open(tmp_path).steps()[1]["a"] == 2


def test_episodes_that_do_not_fit_get_only_the_index_of_records(tmp_path):
    write_tfds(tmp_path, tfds.ROBOT, [ROWS[0] | {"steps/action": [0.0]}])
    result = tfr("index", tmp_path)
    assert (result.status, len(list(tmp_path.glob(".*.idx")))) == (0, 1)
    assert "no step index" in result.err


def test_array_record_shards_are_sampled(tmp_path):
    dataset = tfrkit.tfds.open(write_tfds(tmp_path, tfds.ROBOT, ROWS[:3], format="array_record"))
    assert dataset.samples(KEYS)[65]["action"][0].tolist() == [2, 5]
