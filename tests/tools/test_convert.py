import gzip
import io
import json
import os
import subprocess
import sys
import threading
import zlib

import pyarrow.parquet as pq
import pytest

import tfrkit
from tfrkit._storage.local import LocalFile

from support import command, needs, posix
from support.examples import example, write_examples
from support.in_process import tfr
from support.records import frame, unframe, write_records
from support.tables import converted, rows_from, rows_in, write_text

ROWS = [{"id": [i], "pad": [b"x" * 3000]} | ({"odd": [1]} if i % 2 else {}) for i in range(1000)]
FORMATS = ["tfrecord", "parquet", "arrow", "jsonl", "csv"]


@pytest.fixture
def source(tmp_path):
    return write_examples(tmp_path / "in", ROWS)


def ids(source, **options):
    return [row["id"][0] for row in rows_from(source, **options)[0]]


@pytest.mark.parametrize(
    ("name", "compression", "inflate"),
    [("out", "auto", bytes), ("out.gz", "auto", gzip.decompress), ("out", "zlib", zlib.decompress)],
)
def test_any_payloads_are_untouched_between_tfrecords(tmp_path, name, compression, inflate):
    payloads = [example({"b": [1]}) + example({"a": [2]}), b"\xff", b""]
    out, messages = converted(
        write_records(tmp_path / "in", payloads), name, compression=compression
    )
    assert (unframe(inflate(out.read_bytes())), messages) == (payloads, [])


def test_select_rewrites_only_the_records_that_lose_a_feature(tmp_path):
    kept = example({"b": [1]}) + example({"a": [2]})
    source = write_records(tmp_path / "in", [kept, example({"a": [3], "c": [4]})])
    out, _ = converted(source, "out", select=["a", "b"])
    assert unframe(out.read_bytes()) == [kept, example({"a": [3]})]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"skip": 400, "limit": 3}, [400, 401, 402]),
        ({"limit": 0}, []),
        ({"where": "id >= 998 OR id = 5"}, [5, 998, 999]),
        ({"where": "odd = 1", "skip": 500, "limit": 2, "select": "id"}, [501, 503]),
        ({"where": "odd = 1", "invert": True}, list(range(0, 1000, 2))),
        ({"limit": 998, "invert": True}, [998, 999]),
        ({"sample": 1}, list(range(1000))),
        ({"sample": 0}, []),
    ],
)
@pytest.mark.parametrize("form", ["tfrecord", "parquet"])
def test_a_subset_keeps_the_right_records(source, form, options, expected):
    needs.module("duckdb")
    assert ids(converted(source, f"whole.{form}")[0], **options) == expected


def test_a_sample_and_its_inverse_split_the_dataset(source):
    some, rest = (ids(source, sample="20%", seed=3, invert=invert) for invert in (False, True))
    assert sorted(some + rest) == list(range(1000))
    assert 150 < len(some) < 250
    assert some != ids(source, sample="20%", seed=4)


def test_a_sample_does_not_depend_on_format_or_sharding(source, tmp_path):
    tfrkit.convert(source, tmp_path / "shards/part@7.parquet")
    assert ids(tmp_path / "shards", sample=0.1) == ids(source, sample=0.1)


@pytest.mark.parametrize("form", [*FORMATS, "jsonl.gz", "csv.gz"])
@pytest.mark.parametrize(("limit", "sizes"), [(1000, [334, 333, 333]), (1, [1, 0, 0])])
def test_shards_are_even_and_in_order(source, tmp_path, form, limit, sizes):
    report = tfrkit.convert(source, tmp_path / f"out/part@3.{form}", limit=limit)
    shards = [rows_from(tmp_path / path)[0] for path in report.paths]
    assert [len(rows) for rows in shards] == sizes
    assert ([row for rows in shards for row in rows], report.records) == (ROWS[:limit], limit)


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_passes_through_pipes(source, form):
    there = tfr("convert", source, "--to", form, "-o", "-")
    back = command.tfr("convert", "-o", "-", stdin=there.data)
    assert (there.status, back.status, there.err + back.err) == (0, 0, "")
    assert back.data == source.read_bytes()


def test_json_lines_streams_from_a_pipe_that_stays_open():
    arguments = [command.TFR, "convert", "--to", "jsonl", "-o", "-"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(frame(example({"a": [1]})))
        process.stdin.flush()
        assert process.stdout.readline() == b'{"a":[1]}\n'


def test_a_closed_pipe_ends_quietly(source):
    arguments = [command.TFR, "convert", source, "--to", "parquet", "-o", "-"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_schema_file_fixes_the_columns(source, tmp_path):
    schema = write_text(tmp_path / "schema.json", tfr("schema", "--json", source).data)
    result = tfr("convert", source, "-n", 1, "--schema", schema, "--to", "parquet", "-o", "-")
    assert pq.read_table(io.BytesIO(result.data)).column_names == ["id", "odd", "pad"]


@pytest.mark.parametrize(("flags", "status"), [([], 1), (["--skip-damaged"], 3)])
def test_damage_stops_the_conversion_or_is_told_once(source, tmp_path, flags, status):
    source.write_bytes(source.read_bytes()[:-1])
    result = tfr("convert", source, "-o", tmp_path / "out.parquet", *flags)
    assert (result.status, result.err.count("record 999")) == (status, 1)
    assert len(list(tmp_path.iterdir())) == 1 + len(flags)


def test_the_report_lists_the_faults_that_were_skipped(source, tmp_path):
    source.write_bytes(source.read_bytes()[:-1])
    with pytest.warns(tfrkit.DamageWarning):
        report = tfrkit.convert(source, tmp_path / "out", on_damage="skip")
    assert (report.records, [fault.record for fault in report.faults]) == (999, [999])


def test_a_condition_holds_across_the_pieces_of_a_sparse_chunk(tmp_path):
    needs.module("duckdb")
    rows = [{"id": [i], f"k{i % 400}": [1]} for i in range(6000)]
    assert ids(write_examples(tmp_path / "in", rows), where="k7 = 1") == [*range(7, 6000, 400)]


def test_a_wide_parquet_file_has_few_row_groups(tmp_path):
    row = example({f"k{i}": [b"x" * 6000] for i in range(800)})
    out, _ = converted(write_records(tmp_path / "in", [row] * 5), "t.parquet")
    assert pq.read_metadata(out).num_row_groups == 1


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("out", {"invert": True}, "--invert needs"),
        ("out", {"sample": 2}, "sample must be a share"),
        ("out", {"to": "xml"}, "to must be one of"),
        ("out", {"where": "nothing > 1"}, "nothing"),
        ("out", {"where": "count(*) > 1"}, "aggregate"),
        ("out.xlsx", {}, "cannot be written"),
        ("out.snappy", {}, "cannot be written"),
        ("out.arrow.gz", {}, "gzip"),
        ("in", {"overwrite": True}, "input"),
    ],
)
def test_wrong_usage_writes_nothing(source, tmp_path, name, options, cause):
    needs.module("duckdb")
    with pytest.raises(tfrkit.Error, match=cause):
        tfrkit.convert(source, tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == [source]


def test_tables_of_two_formats_are_refused(source, tmp_path):
    with pytest.raises(tfrkit.Error, match="in: it is not in the format of"):
        tfrkit.convert([converted(source, "t.parquet")[0], source], tmp_path / "out")


def test_paddle_samples_become_examples_and_columns(corpus, tmp_path):
    path = corpus / "paddle/data_bin_part"
    tfrkit.convert(path, tmp_path / "direct")
    tfrkit.convert(path, tmp_path / "t.parquet")
    rows = rows_in(tmp_path / "direct")
    assert rows[0]["slot_0"] == next(iter(tfrkit.open(path)))["slot_0"].tolist()
    assert rows_from(tmp_path / "t.parquet")[0] == rows


def test_events_convert_with_the_columns_of_their_definition(corpus, tmp_path):
    path = corpus / "events/lingvo/events.out.tfevents.test"
    for form in ("parquet", "jsonl", "csv"):
        tfrkit.convert(path, tmp_path / f"t.{form}")
    times = [row["wall_time"] for row in tfrkit.open(path)]
    lines = (tmp_path / "t.jsonl").read_text().splitlines()
    assert pq.read_table(tmp_path / "t.parquet")["wall_time"].to_pylist() == times
    assert [json.loads(line)["wall_time"] for line in lines] == times


def peak_megabytes(*arguments):
    """Of a grandchild, since a child starts with the peak of the process that forked it."""
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", measure, command.TFR, *arguments]))
    return peak >> (20 if sys.platform == "darwin" else 10)


@posix.only("Windows has no getrusage")
def test_memory_is_the_same_at_ten_times_the_size(source, tmp_path):
    def peaks(copies):
        table = tmp_path / f"{copies}.parquet"
        there = peak_megabytes("convert", *[source] * copies, "-o", table)
        return there, peak_megabytes("convert", table, "-o", "/dev/null")

    for small, large in zip(peaks(15), peaks(150), strict=True):
        assert large < small + 60


def test_parquet_is_written_by_a_thread_that_outlives_the_main_one(source, tmp_path):
    program = (
        "import sys, threading, tfrkit; convert = tfrkit.convert;"
        "job = lambda: (threading.main_thread().join(), convert(*sys.argv[1:]));"
        "threading.Thread(target=job).start()"
    )
    subprocess.run([sys.executable, "-c", program, source, tmp_path / "t.parquet"], check=True)
    assert pq.read_table(tmp_path / "t.parquet").num_rows == len(ROWS)


@posix.names
@pytest.mark.parametrize("form", ["arrow", "parquet"])
def test_no_thread_of_pyarrow_calls_back_into_python(source, tmp_path, monkeypatch, form):
    """One that does so as Python exits aborts the process, about once in a hundred runs."""
    table, readers = tmp_path / os.fsdecode(b"not UTF-8: \xff"), set()
    tfrkit.convert(source, table, to=form)
    read_range = LocalFile.read_range

    def noting(*arguments):
        readers.add(threading.get_ident())
        return read_range(*arguments)

    monkeypatch.setattr(LocalFile, "read_range", noting)
    assert tfrkit.convert(table, tmp_path / "back").records == len(ROWS)
    assert readers == {threading.get_ident()}
