"""The commands and the Python calls, end to end on each store."""

import gzip
import io
import json

import pyarrow.parquet as pq
import pytest

import tfrkit

from support import examples, in_process, needs
from support.command import tfr
from support.media import picture
from support.records import field, frame, unframe, varint


def example(number, padding=0):
    def feature(name, kind, values):
        return field(1, field(1, name) + field(2, field(kind, field(1, values))))

    return field(1, feature(b"n", 3, varint(number)) + feature(b"pad", 1, bytes(padding)))


PAYLOADS = [example(number) for number in range(30)]


def fill(place):
    place.put("in/x-00000-of-00002", frame(*PAYLOADS[:20]))
    place.put("in/x-00001-of-00002", gzip.compress(frame(*PAYLOADS[20:])))
    return place.url("in")


def test_first_record_fetches_only_the_start(any_store):
    any_store.put("large", frame(example(7, 100_000)) * 200)
    result = tfr("-f", "-n", 1, "--select", "n", any_store.url("large"))
    assert (result.status, result.lines, result.err) == (0, [{"n": [7]}], "")
    assert any_store.proxy.received < 4_000_000


def test_dataset_reads_rows_batches_and_by_number(any_store):
    dataset = tfrkit.open(fill(any_store))
    assert list(dataset.payloads()) == PAYLOADS
    assert sum(batch.num_rows for batch in dataset.batches()) == 30
    assert tfrkit.open(any_store.url("in/x-00000-*")).indexed()[13]["n"].tolist() == [13]


def test_writer_reshard_diff_and_convert_work_within_a_store(writable_store):
    url = writable_store.url
    with tfrkit.Writer(url("a@2")) as writer:
        for payload in PAYLOADS:
            writer.write_payload(payload)
    assert unframe(writable_store.get("a-00001-of-00002")) == PAYLOADS[1::2]
    tfrkit.reshard(fill(writable_store), url("b@3"))
    assert unframe(writable_store.get("b-00001-of-00003")) == PAYLOADS[10:20]
    assert tfr("diff", url("in"), url("b@3")).status == 0
    tfrkit.convert(url("b@3"), url("c.parquet"))
    assert pq.read_table(io.BytesIO(writable_store.get("c.parquet")))["n"].to_pylist() == [
        *range(30)
    ]
    tfrkit.convert(url("c.parquet"), url("d.tfrecord"))
    assert [row["n"][0] for row in tfrkit.open(url("d.tfrecord"))] == [*range(30)]


def test_schema_stats_show_sql_and_extract_work_within_a_store(writable_store):
    needs.module("duckdb")
    source, images = writable_store.url("in"), [picture(shade=shade) for shade in range(3)]
    rows = [examples.example({"n": [n], "image": [image]}) for n, image in enumerate(images)]
    writable_store.put("in/a", frame(*rows[:2]))
    writable_store.put("in/b", gzip.compress(frame(rows[2])))

    def run(*arguments):
        result = in_process.tfr(*arguments, source)
        assert result.status == 0, result.err
        return result.out

    assert sorted(json.loads(run("schema", "--json"))["features"]) == ["image", "n"]
    assert json.loads(run("stats", "--json"))["features"]["n"]["mean"] == 1
    assert "PNG 30x20" in run("show", "-i", 2)
    assert "3003" in run("sql", "select sum(n + 1000) from records")
    run("extract", "--by", "n", "-o", writable_store.url("out"))
    names = [f"out/{n}/00000{n}-image.png" for n in range(3)]
    assert writable_store.names() == ["in/a", "in/b", *names, "out/metadata.jsonl"]
    assert list(map(writable_store.get, names)) == images
    assert len(writable_store.get("out/metadata.jsonl").splitlines()) == 3


@pytest.mark.filterwarnings("ignore:.*truncated")
def test_damage_is_found_repaired_and_indexed_within_a_store(writable_store):
    url = writable_store.url
    writable_store.put("in/x", frame(*PAYLOADS)[:-1])
    assert "truncated" in str(tfrkit.verify(url("in")))
    tfrkit.repair(url("in"), url("out"))
    assert unframe(writable_store.get("out/x")) == PAYLOADS[:-1]
    assert tfr("index", url("out")).status == 0
    assert len(writable_store.get("out/.x.idx").splitlines()) == 29


def test_dropped_connection_is_never_damage_or_the_end(http_store, impatient):
    http_store.put("x", frame(example(7, 10_000)) * 100)
    http_store.proxy.drop(after=30_000)
    assert tfrkit.open(http_store.url("x")).count() == 100
    dataset = tfrkit.open(http_store.url("x"), on_damage="skip")
    http_store.proxy.drop()
    with pytest.raises(OSError, match="gave up"):
        dataset.count()
    assert dataset.damage == []


def test_failing_store_is_one_line_and_status_4(http_store, impatient):
    http_store.proxy.answer(503)
    result = tfr("count", "--skip-damaged", http_store.url("x"))
    assert (result.status, result.out, len(result.err.splitlines())) == (4, "", 1)
    assert "503" in result.err
