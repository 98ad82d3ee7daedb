import pytest

import tfrkit
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import open_reader
from tfrkit._dataset.splitting import split_parts

from support.examples import example
from support.numbered import flip, payloads, places, write_index, write_numbered
from support.records import frame, write_records
from support.tfds import write_tfds


def read_apart(path, size, **options):
    """The payloads of each part."""
    reader = open_reader(path, Options(**options))
    readers = [reader.over([part]) for part in split_parts(reader, size)]
    return [[item for chunk in each.chunks() for item in chunk.payloads()] for each in readers]


def joined(parts):
    return [payload for part in parts for payload in part]


@pytest.mark.parametrize("size", [1, 100, 1000, 10**6])
@pytest.mark.parametrize("indexed", [False, True])
def test_parts_hold_each_record_once_and_are_near_the_size(tmp_path, size, indexed):
    path = write_numbered(tmp_path / "data", range(100))
    if indexed:
        write_index(path)
    parts = read_apart(path, size)
    assert joined(parts) == payloads(range(100))
    assert all(0 < len(frame(*part)) < size + 80 for part in parts)


def test_records_inside_a_payload_are_never_a_boundary(tmp_path):
    outer = [frame(*payloads(range(20)))] * 5
    assert read_apart(write_records(tmp_path / "data", outer), 100) == [[item] for item in outer]


def test_stale_index_does_not_place_a_cut(tmp_path):
    path, order = write_numbered(tmp_path / "data", range(300)), [0, 2, 1, *range(3, 300)]
    write_index(path)
    with pytest.warns(UserWarning, match="stale"):
        assert joined(read_apart(write_numbered(path, order), 1)) == payloads(order)


def test_compressed_file_stays_whole(tmp_path):
    path = write_numbered(tmp_path / "data", range(100), compress=True)
    assert read_apart(path, 10) == [payloads(range(100))]


@pytest.mark.parametrize("damaged", [0, 50, 99])
@pytest.mark.parametrize("within", [1, 14])
def test_damage_costs_the_same_records_as_in_one_pass(tmp_path, damaged, within):
    path = write_numbered(tmp_path / "data", range(100))
    flip(path, places(path)[damaged][0] + within)
    with pytest.warns(tfrkit.DamageWarning):
        parts = read_apart(path, 100, on_damage="skip")
    assert joined(parts) == payloads(number for number in range(100) if number != damaged)


def test_parts_keep_to_a_tfds_slice(tmp_path):
    rows = [{"id": [number]} for number in range(60)]
    parts = read_apart(write_tfds(tmp_path, None, rows, shards=2), 100, split="train[7:41]")
    assert joined(parts) == [example(row) for row in rows[7:41]]
    assert all(parts)
