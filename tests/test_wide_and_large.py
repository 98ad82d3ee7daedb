import gzip
import random
import threading
import zlib

import pytest

import tfrkit
from tfrkit import _writer
from tfrkit._tables import layout
from tfrkit._threads import ordered_map

from support.examples import write_examples
from support.tables import rows_from, write_text


def test_a_table_of_nearly_all_empty_cells_is_refused_at_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "_ANY_CELLS", 100)
    monkeypatch.setattr(layout, "_MOST_CELLS_A_VALUE", 20)
    source = write_examples(tmp_path / "in", [{f"k{n}": [n]} for n in range(21)])
    with pytest.raises(tfrkit.Error, match="21 columns, and a value in only 1 of 21 cells"):
        tfrkit.convert(source, tmp_path / "t.parquet")
    assert tfrkit.convert(source, tmp_path / "t.parquet", limit=20).records == 20


def test_lines_that_each_have_their_own_key_are_read(tmp_path):
    path = write_text(tmp_path / "t.jsonl", "".join(f'{{"k{n}": {n}}}\n' for n in range(2500)))
    assert rows_from(path) == ([{f"k{n}": [n]} for n in range(2500)], [])


def test_nothing_is_read_past_a_large_item_until_its_result_is_done_with():
    used, used_when_read = [], []

    def items():
        for n in range(200):
            used_when_read.append(len(used))
            yield n

    for result in ordered_map(abs, items(), threads=3, is_large=lambda n: n % 5 == 0):
        used.append(result)
    assert used == list(range(200))
    assert used_when_read[1::5] == list(range(1, 200, 5))


def test_stopping_at_a_large_item_closes_the_source():
    closed = threading.Event()

    def items():
        try:
            yield from range(9)
        finally:
            closed.set()

    results = ordered_map(abs, items(), threads=3, is_large=lambda _: True)
    assert (next(results), next(results)) == (0, 1)
    results.close()
    assert closed.wait(30)


@pytest.mark.parametrize(
    ("codec", "inflate"), [("gzip", gzip.decompress), ("zlib", zlib.decompress)]
)
@pytest.mark.parametrize("count", [1, 300])
def test_shards_that_share_no_compressor_are_whole_streams(
    tmp_path, monkeypatch, codec, inflate, count
):
    monkeypatch.setattr(_writer, "_MOST_COMPRESSORS", 1)
    rng = random.Random(0)
    payloads = [rng.randbytes(100) * rng.randrange(9) for _ in range(count)]
    for name, compression in (("plain", "none"), ("packed", codec)):
        with tfrkit.Writer(tmp_path / f"{name}@2", compression=compression) as writer:
            for payload in payloads:
                writer.write_payload(payload)
    plain, packed = (sorted(tmp_path.glob(f"{name}-*")) for name in ("plain", "packed"))
    assert [inflate(each.read_bytes()) for each in packed] == [each.read_bytes() for each in plain]
    assert list(tfrkit.open(packed[0]).payloads()) == payloads[::2]


def test_with_no_threads_nothing_is_read_ahead():
    taken = []
    results = ordered_map(lambda n: taken.append(n) or threading.get_ident(), range(9), threads=0)
    assert [next(results) for _ in range(3)] == [threading.get_ident()] * 3
    assert taken == [0, 1, 2]
    assert len(list(results)) == 6
