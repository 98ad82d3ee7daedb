import gzip
import pickle
import random

import fsspec
import pytest

import tfrkit
from tfrkit._framing.array_record import ArrayRecordFile
from tfrkit._native import Chunk
from tfrkit._storage.files import locate_file

from support.command import tfr
from support.examples import example
from support.tfds import write_array_record

PAYLOADS = [random.Random(seed).randbytes(500) for seed in range(60)]


@pytest.fixture
def path(tmp_path):
    return write_array_record(tmp_path / "shard", PAYLOADS)


def damage(path, payload):
    data = bytearray(path.read_bytes())
    data[data.index(payload) + 9] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("group_size", [1, 7, 65536])
@pytest.mark.parametrize("count", [0, 60])
def test_every_record_comes_in_order(tmp_path, group_size, count):
    path = write_array_record(tmp_path / "shard", PAYLOADS[:count], group_size)
    assert list(tfrkit.open(path).payloads()) == PAYLOADS[:count]


def test_command_prints_examples(tmp_path):
    path = write_array_record(tmp_path / "shard", [example({"a": [n]}) for n in range(3)])
    assert tfr("-f", path).lines == [{"a": [0]}, {"a": [1]}, {"a": [2]}]


def test_pickled_file_gives_records_by_number_with_their_places(path):
    file = pickle.loads(pickle.dumps(ArrayRecordFile(locate_file(path))))
    chunk = Chunk.join([file.read(number, number + 1) for number in (41, 3, 41)])
    assert len(file) == 60
    assert chunk.payloads() == [PAYLOADS[41], PAYLOADS[3], PAYLOADS[41]]
    assert [chunk.place(at)[1] for at in range(len(chunk))] == [41, 3, 41]


def test_remote_file_is_read(path):
    fsspec.filesystem("memory").pipe("/array-record/shard", path.read_bytes())
    assert list(tfrkit.open("memory://array-record/shard").payloads()) == PAYLOADS


@pytest.mark.parametrize(("group_size", "first", "stop"), [(1, 22, 23), (5, 20, 25)])
def test_damage_costs_only_its_group(tmp_path, group_size, first, stop):
    path = write_array_record(tmp_path / "shard", PAYLOADS, group_size)
    damage(path, PAYLOADS[22])
    dataset = tfrkit.open(path, on_damage="skip")
    with pytest.warns(tfrkit.DamageWarning):
        assert list(dataset.payloads()) == PAYLOADS[:first] + PAYLOADS[stop:]
    (fault,) = dataset.damage
    assert fault.record == first
    assert fault.length >= 500 * group_size


def test_damaged_record_asked_for_by_number_is_named_and_others_still_read(path):
    damage(path, PAYLOADS[22])
    file = ArrayRecordFile(locate_file(path))
    with pytest.raises(tfrkit.Error, match="shard: record 22"):
        file.read(21, 24)
    assert file.read(23, 24).payloads() == [PAYLOADS[23]]


def test_truncated_file_is_an_error_and_not_an_empty_file(path):
    path.write_bytes(path.read_bytes()[:70_000])
    result = tfr("count", path)
    assert result.status == 1
    assert "truncated" in result.err


def test_piped_or_compressed_file_is_refused_with_the_cause(path):
    assert "cannot be piped" in tfr("count", stdin=path.read_bytes()).err
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert "from gzip" in tfr("count", path).err
