import gzip
import pickle
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfrkit
from tfrkit._dataset.indexed import IndexedRecords
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import open_reader
from tfrkit._storage.local import LocalFile

from support import needs, posix
from support.examples import example, plain_row, read_example
from support.numbered import flip, ids, payloads, places, write_index, write_numbered, write_shards
from support.records import frame, header, unframe, varint, write_bytes, write_records
from support.tfds import write_tfds

ROWS = [{"id": [number]} for number in range(12)]


def records_of(path, **options):
    return IndexedRecords(open_reader(path, Options(**options)))


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return tfrkit.open(write_shards(tmp_path_factory.mktemp("set"), [0, 7, 1, 0, 22])).indexed()


@pytest.fixture
def reads(monkeypatch):
    """The length of each ranged read."""
    lengths, read_range = [], LocalFile.read_range

    def recorded(file, offset, length):
        lengths.append(length)
        return read_range(file, offset, length)

    monkeypatch.setattr(LocalFile, "read_range", recorded)
    return lengths


def test_rows_are_numbered_across_shards(rows):
    assert isinstance(rows, Sequence)
    assert ids(rows) == ids(rows[number] for number in range(len(rows))) == list(range(30))
    assert ids([rows[-1], rows[np.int64(8)]]) == [29, 8]


@pytest.mark.parametrize("index", [30, -31, 10**30])
def test_index_out_of_range_is_an_index_error(rows, index):
    with pytest.raises(IndexError, match="30 records"):
        rows[index]


@given(st.slices(30), st.slices(10))
def test_slices_are_those_of_a_list(rows, outer, inner):
    assert ids(rows[outer][inner]) == list(range(30))[outer][inner]


@given(st.lists(st.integers(-30, 29)))
def test_several_rows_come_in_the_order_asked_for(rows, indices):
    assert ids(rows.__getitems__(indices)) == [index % 30 for index in indices]


def test_rows_survive_pickling_and_threads(rows):
    with ThreadPoolExecutor(4) as pool:
        assert ids(pool.map(pickle.loads(pickle.dumps(rows[5:])).__getitem__, range(25))) == [
            *range(5, 30)
        ]


def test_rows_of_the_taxi_file_are_those_protobuf_reads(taxi):
    expected, rows = unframe(taxi.read_bytes()), tfrkit.open(taxi).indexed()
    assert len(rows) == 3750
    for number in range(0, 3750, 97):
        assert plain_row(rows[number]) == read_example(expected[number])


def test_select_that_matches_nothing_is_reported(tmp_path):
    path = write_numbered(tmp_path / "data", range(3))
    with pytest.warns(UserWarning, match="'typo' matched nothing"):
        assert tfrkit.open(path, select="typo").indexed()[1] == {}
    with pytest.warns(UserWarning, match="'typo' matched nothing"):
        assert ids(tfrkit.open(path, select=["id", "typo"]).indexed()) == [0, 1, 2]


def test_empty_dataset_is_an_empty_sequence(tmp_path):
    assert list(tfrkit.open(write_bytes(tmp_path / "data", b"")).indexed()) == []


@pytest.mark.parametrize("count", [100, 1000])
def test_a_row_costs_one_read_of_its_own_bytes_at_any_size(tmp_path, reads, count):
    path = write_numbered(tmp_path / "data", range(count))
    rows = tfrkit.open(path).indexed()
    reads.clear()
    rows[57]
    rows.__getitems__([11, 10, 12])
    sizes = [size for _, size in places(path)]
    assert reads == [sizes[57], sum(sizes[10:13])]


def test_an_index_saves_the_walk(tmp_path, reads):
    path = write_numbered(tmp_path / "data", range(1000))
    write_index(path)
    assert len(records_of(path)) == 1000
    assert sum(reads) < 1000


def test_offsets_past_4_gib_work(tmp_path):
    gap, last = (1 << 31) - 100, example({"id": [7]})
    with (tmp_path / "data").open("wb") as file:
        file.write(frame(last))
        for _ in range(3):
            file.write(header(gap))
            file.seek(gap + 4, 1)
        file.write(frame(last))
    chunk = records_of(tmp_path / "data").chunk([4])
    assert (chunk.payload(0), chunk.place(0)[2]) == (last, len(last) + 16 + 3 * (gap + 16))


def test_index_older_than_its_file_is_not_trusted(tmp_path):
    path = write_numbered(tmp_path / "data", range(5))
    write_index(path)
    write_numbered(path, range(8))
    with pytest.warns(UserWarning, match="stale"):
        assert ids(tfrkit.open(path).indexed()) == list(range(8))


def test_index_found_stale_while_reading_is_replaced(tmp_path):
    path, order = write_numbered(tmp_path / "data", range(1000)), [0, 2, 1, *range(3, 1000)]
    write_index(path)
    rows = tfrkit.open(write_numbered(path, order)).indexed()
    with pytest.warns(UserWarning, match="stale"):
        assert ids([rows[2], rows[1]]) == [1, 2]


@pytest.mark.filterwarnings("ignore:.*stale")
def test_index_found_to_miscount_while_reading_is_an_error(tmp_path):
    path = write_records(tmp_path / "data", [b"1234"] * 1000)
    write_index(path)
    records = records_of(write_records(path, [b"1234", bytes(24), *[b"1234"] * 997]))
    with pytest.raises(tfrkit.Error, match="lists 1,000 records, and the file holds 999"):
        records.chunk([1])


def test_file_changed_after_numbering_is_an_error(tmp_path):
    rows = tfrkit.open(write_numbered(tmp_path / "data", range(9))).indexed()
    write_numbered(tmp_path / "data", range(4))
    with pytest.raises(tfrkit.Error, match="has changed"):
        rows[7]


def test_flipped_payload_bit_costs_only_that_row(tmp_path):
    path = write_numbered(tmp_path / "data", range(9))
    offset = places(path)[4][0]
    flip(path, offset + 14)
    rows = tfrkit.open(path).indexed()
    assert ids([rows[3], rows[5], rows[-1]]) == [3, 5, 8]
    with pytest.raises(tfrkit.Error, match="checksum") as raised:
        rows[4]
    assert (raised.value.path, raised.value.record, raised.value.offset) == (
        path.as_posix(),
        4,
        offset,
    )


def test_truncated_file_is_an_error(tmp_path):
    path = write_bytes(tmp_path / "data", frame(*payloads(range(5)))[:-3])
    with pytest.raises(tfrkit.Error, match="record 4 .*truncated"):
        tfrkit.open(path).indexed()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_skipping_damage_numbers_intact_records_and_keeps_their_places(tmp_path, pack):
    path = write_numbered(tmp_path / "data", range(9))
    offsets = [offset for offset, _ in places(path)]
    flip(path, offsets[2] + 14)
    flip(path, offsets[6] + 1)
    path.write_bytes(pack(path.read_bytes()))
    with pytest.warns(tfrkit.DamageWarning):
        records = records_of([path, path], on_damage="skip")
    intact = [0, 1, 3, 4, 5, 7, 8] * 2
    chunk = records.chunk(range(len(records)))
    assert chunk.payloads() == payloads(intact)
    assert [chunk.place(at)[1] for at in range(len(chunk))] == intact
    assert chunk.offsets().tolist() == [offsets[number] for number in intact]


def test_compressed_file_is_refused_with_what_to_do(tmp_path):
    path = write_numbered(tmp_path / "data", range(3), compress=True)
    with pytest.raises(tfrkit.Error, match="gzip .*tfr convert"):
        tfrkit.open(path).indexed()


def test_delimited_file_has_random_access(tmp_path):
    data = b"".join(varint(len(payload)) + payload for payload in payloads(range(6)))
    rows = tfrkit.open(write_bytes(tmp_path / "data", data), container="delimited").indexed()
    assert ids(rows[::-1]) == [5, 4, 3, 2, 1, 0]


@pytest.mark.parametrize("format", ["tfrecord", "array_record"])
@pytest.mark.parametrize("on_damage", ["raise", "skip"])
def test_tfds_slices_select_their_records(tmp_path, format, on_damage):
    write_tfds(tmp_path, None, ROWS, shards=3, format=format)
    rows = tfrkit.open(tmp_path, split="train[3:9]+train[:2]", on_damage=on_damage).indexed()
    assert ids(pickle.loads(pickle.dumps(rows))) == [3, 4, 5, 6, 7, 8, 0, 1]


def test_tfds_records_are_counted_without_reading(tmp_path, reads):
    assert len(records_of(write_tfds(tmp_path, None, ROWS, shards=3))) == 12
    assert reads == []


def test_tfds_shard_shorter_than_listed_is_an_error(tmp_path):
    write_tfds(tmp_path, None, ROWS, shards=3)
    write_records(tmp_path / "toy-train.tfrecord-00002-of-00003", [example(ROWS[8])])
    with pytest.raises(tfrkit.Error, match="holds 1 record.* lists 4"):
        tfrkit.open(tmp_path).indexed()[8]


@posix.forks
def test_rows_are_a_map_style_dataset_in_forked_workers(rows):
    torch = needs.module("torch")
    order = list(range(29, -1, -1))
    loader = torch.utils.data.DataLoader(rows, 4, sampler=order, num_workers=2)
    assert ids(loader) == order


def test_rows_are_a_grain_source(rows):
    dataset = needs.module("grain").MapDataset.source(rows).shuffle(seed=1)
    seen = ids(dataset.to_iter_dataset())
    assert seen != sorted(seen) == list(range(30))


def test_pipe_has_random_access():
    program = "import tfrkit; rows = tfrkit.open('-').indexed(); print(len(rows), *rows[-2]['id'])"
    data = frame(*payloads(range(6)))
    done = subprocess.run([sys.executable, "-c", program], input=data, capture_output=True)
    assert done.stdout.split() == [b"6", b"4"], done.stderr
