import gzip
import pickle
import random
import struct
import zlib

import pytest
from isal import igzip

import tfrkit
from tfrkit._dataset.options import Options
from tfrkit._framing.index import load_index
from tfrkit._framing.inflater import Inflater
from tfrkit._framing.parts import Framing
from tfrkit._storage.inputs import find_inputs

from support import needs
from support.examples import example
from support.in_process import tfr
from support.index_checksums import mend_gzip_index
from support.numbered import flip, ids
from support.records import frame, write_bytes

COUNT = 1500
pytestmark = pytest.mark.filterwarnings("error")


def records(seed=0):
    """Text that refers back to earlier records, and noise that deflate stores as it is."""
    rng = random.Random(seed)
    words = [rng.randbytes(40).hex() for _ in range(200)]
    texts = (" ".join(rng.choices(words, k=90)).encode() for _ in range(COUNT))
    blobs = (rng.randbytes(60_000) if at % 50 == 7 else text for at, text in enumerate(texts))
    return frame(*(example({"id": [at], "blob": [blob]}) for at, blob in enumerate(blobs)))


PLAIN = records()
WRITERS = {
    "zlib": lambda data: gzip.compress(data, 1),
    "isal": igzip.compress,
    "stored": lambda data: gzip.compress(data, 0),
    "members": lambda data: b"".join(
        gzip.compress(data[at : at + 1_700_000], 1) for at in range(0, len(data), 1_700_000)
    ),
    "small members": lambda data: b"".join(
        gzip.compress(data[at : at + 65_280], 1) for at in range(0, len(data), 65_280)
    ),
}


def indexed_file(folder, data):
    path = write_bytes(folder / "data.gz", data)
    assert tfr("index", path).status == 0
    return path


@pytest.fixture
def path(tmp_path):
    return indexed_file(tmp_path, WRITERS["zlib"](PLAIN))


@pytest.fixture
def inflated(monkeypatch):
    """The size of each read of inflated bytes."""
    sizes, readinto = [], Inflater.readinto
    monkeypatch.setattr(
        Inflater, "readinto", lambda *both: sizes.append(readinto(*both)) or sizes[-1]
    )
    return sizes


@pytest.mark.parametrize("writer", WRITERS)
def test_every_part_of_the_file_is_read_from_near_it(tmp_path, inflated, writer):
    path = indexed_file(tmp_path, WRITERS[writer](PLAIN))
    rows = pickle.loads(pickle.dumps(tfrkit.open(path).indexed()))
    assert len(rows) == COUNT
    for number in [*range(0, COUNT, 67), COUNT - 1]:
        inflated.clear()
        assert ids([rows[number]]) == [number]
        assert sum(inflated) <= 3 << 20
    assert ids(rows[1100:]) == list(range(1100, COUNT))
    assert path.with_name(".data.gz.idx").stat().st_size < 0.05 * len(PLAIN)


def test_inflating_starts_at_any_bit(tmp_path):
    bits = set()
    for level in range(1, 7):
        (tmp_path / str(level)).mkdir()
        path = indexed_file(tmp_path / str(level), gzip.compress(PLAIN, level))
        index = load_index(find_inputs(path).shards[0], Framing())
        for place in index.places:
            assert (
                index.read(int(place["record"]), int(place["record"]) + 1).place(0)[2]
                == place["record_offset"]
            )
            bits.add(int(place["bits"]))
    assert bits == set(range(8))


def test_skip_does_not_inflate_what_it_passes(path, inflated):
    assert [line["id"] for line in tfr("-f", "--select", "id", "--skip", 1497, path).lines] == [
        [1497],
        [1498],
        [1499],
    ]
    assert sum(inflated) < len(PLAIN) / 2


def test_ranks_do_not_inflate_each_others_part(path, inflated):
    needs.module("torch")
    seen = []
    for rank in range(3):
        stream = tfrkit.torch.RecordStream(path, rank=rank, world_size=3)
        inflated.clear()
        seen += ids(stream)
        assert sum(inflated) < 0.7 * len(PLAIN)
    assert seen == list(range(COUNT))


def test_viewer_reads_a_late_record_from_near_it(path, inflated):
    served = needs.module("tfrkit._view.served").ServedDataset([str(path)], Options())
    split = served.split(None)
    split.totals.count(must_stop=lambda: False)
    inflated.clear()
    assert next(split.chunks_from(1400)).place(0)[1] == 1400
    assert sum(inflated) <= 3 << 20


def test_skipping_damage_uses_the_index_of_a_sound_file(path):
    assert ids([tfrkit.open(path, on_damage="skip").indexed()[1234]]) == [1234]


@pytest.mark.parametrize("change", ["file", "table", "version"])
def test_index_that_does_not_describe_the_file_is_not_used(path, change):
    if change == "file":
        path.write_bytes(gzip.compress(records(seed=1), 1))
    else:
        flip(path.with_name(".data.gz.idx"), 60 if change == "table" else 1)
    with pytest.warns(UserWarning, match="stale"), pytest.raises(tfrkit.Error, match="tfr index"):
        tfrkit.open(path).indexed()
    assert "stale" in tfrkit.verify(path).faults[0].cause


SECOND_PLACE = 44 + 50
IMPOSSIBLE = {
    "more records than could fit": (20, "Q", 2**63),
    "fewer records than places": (20, "Q", 1),
    "no places": (28, "Q", 0),
    "more places than bytes": (28, "Q", 2**40),
    "no first record": (44, "q", 1),
    "records out of order": (SECOND_PLACE, "q", 0),
    "record before its place": (SECOND_PLACE + 8, "q", 5),
    "record past the end": (SECOND_PLACE + 8, "q", 2**63 - 1),
    "negative offset": (SECOND_PLACE + 16, "q", -1),
    "place past the end": (SECOND_PLACE + 24, "q", 2**62),
    "negative window": (SECOND_PLACE + 32, "q", -1),
    "too many bits": (SECOND_PLACE + 48, "B", 9),
}


def test_impossible_index_with_a_right_checksum_is_told_as_damaged(path):
    index = path.with_name(".data.gz.idx")
    sound = index.read_bytes()
    for name, (offset, form, value) in IMPOSSIBLE.items():
        struct.pack_into(f"<{form}", data := bytearray(sound), offset, value)
        mend_gzip_index(data)
        index.write_bytes(data)
        assert "stale: it is damaged" in tfrkit.verify(path).faults[0].cause, name


def test_window_larger_than_deflates_is_refused(path):
    index, window = path.with_name(".data.gz.idx"), zlib.compress(bytes(32769))
    data = bytearray(index.read_bytes())
    struct.pack_into("<qI", data, SECOND_PLACE + 32, len(data), len(window))
    mend_gzip_index(data)
    index.write_bytes(data + window)
    with pytest.raises(tfrkit.Error, match="stale: it is damaged"):
        tfrkit.open(path).indexed()[struct.unpack_from("<q", data, SECOND_PLACE)[0]]


def test_member_rewritten_to_the_same_size_is_noticed(tmp_path):
    first, last = gzip.compress(PLAIN, 0), gzip.compress(frame(example({"id": [COUNT]})) * 99, 0)
    path = indexed_file(tmp_path, first + last)
    moved = PLAIN[-5_000_000:] + PLAIN[:-5_000_000]
    path.write_bytes(gzip.compress(moved, 0) + last)
    with pytest.warns(UserWarning, match="stale"):
        assert load_index(find_inputs(path).shards[0], Framing()) is None


def test_damage_after_indexing_costs_only_the_rows_near_it(path):
    flip(path, path.stat().st_size // 2)
    rows = tfrkit.open(path).indexed()
    assert ids([rows[0], rows[-1]]) == [0, COUNT - 1]
    with pytest.raises(tfrkit.Error, match="data.gz: record"):
        list(rows)


def test_empty_file_has_an_index(tmp_path):
    assert len(tfrkit.open(indexed_file(tmp_path, gzip.compress(b""))).indexed()) == 0


def test_gzip_file_that_goes_on_as_zlib_is_refused(tmp_path):
    path = write_bytes(
        tmp_path / "data.gz", gzip.compress(PLAIN[:99]) + zlib.compress(PLAIN[99:], 1)
    )
    result = tfr("index", path)
    assert (result.status, "not all gzip" in result.err) == (1, True)
