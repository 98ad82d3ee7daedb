"""Extreme inputs, read under caps on memory and open files."""

import gzip
import signal
import subprocess
import sys

import pytest

from support import posix
from support.caps import needs_caps, run_capped
from support.command import TFR, hear_ctrl_c
from support.examples import example
from support.records import field, frame, header, write_bytes, write_records

pytestmark = needs_caps

MILLION = 1_000_000
BLOCK_BYTES = 8 << 20
# Enough blocks to inflate past the cap.
BLOCKS = 128

COUNT_ROWS = "import sys, tfrkit; print(sum(1 for _ in tfrkit.open(sys.argv[1])))"
COUNT_BATCHED = "import sys, tfrkit; print(sum(map(len, tfrkit.open(sys.argv[1]).batches())))"
READERS = {
    "cat": [TFR, "cat", "--flat"],
    "count": [TFR, "count"],
    "schema": [TFR, "schema"],
    "stats": [TFR, "stats"],
    "verify": [TFR, "verify"],
    "jsonl": [TFR, "convert", "--to", "jsonl", "-o", "-"],
    "rows": [sys.executable, "-c", COUNT_ROWS],
    "batches": [sys.executable, "-c", COUNT_BATCHED],
}


def capped(reader, path, *flags):
    return run_capped(*READERS[reader], *flags, path)


def assert_reads(reader, path, records):
    done = capped(reader, path)
    assert done.returncode == 0, done.stderr
    if reader in ("cat", "jsonl"):
        assert done.stdout.count("\n") == records
    else:
        assert str(records) in done.stdout.replace(",", "").replace(".", " ").split()


def entry(key, value=b"x"):
    return field(1, field(1, key) + field(2, field(1, field(1, value))))


def numbered_entries():
    template = entry(b"#######").replace(b"#######", b"%07d")
    return [template % number for number in range(MILLION)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("limits")


@pytest.fixture(scope="module")
def packed_zeros():
    return gzip.compress(bytes(BLOCK_BYTES)) * BLOCKS


@pytest.fixture(scope="module")
def keys_in_one_record(folder):
    return write_records(folder / "wide", [field(1, b"".join(numbered_entries()))])


@pytest.fixture(scope="module")
def key_for_each_record(folder):
    entries = numbered_entries()
    prefix = field(1, entries[0]).removesuffix(entries[0])
    return write_records(folder / "sparse", [prefix + each for each in entries])


@pytest.fixture(scope="module")
def many_shards(folder):
    record = frame(field(1, entry(b"a")))
    for index in range(10_000):
        write_bytes(folder / "shards" / f"part-{index:05}-of-10000", record)
    return folder / "shards"


@pytest.mark.parametrize("reader", ["cat", "schema"])
def test_a_gzip_of_zeros_is_named(reader, packed_zeros, tmp_path):
    done = capped(reader, write_bytes(tmp_path / "zeros", packed_zeros))
    assert done.returncode == 1
    assert "all zeros" in done.stderr


def test_skipping_a_gzip_of_zeros_does_not_hold_it(packed_zeros, tmp_path):
    record = gzip.compress(frame(b""))
    path = write_bytes(tmp_path / "gap", record + packed_zeros + record)
    done = capped("count", path, "--skip-damaged")
    assert (done.returncode, done.stdout) == (3, "2\n")
    assert f"{BLOCKS * BLOCK_BYTES:,} bytes lost" in done.stderr


def test_a_record_over_the_limit_is_refused_unread(packed_zeros, tmp_path):
    path = write_bytes(tmp_path / "huge", gzip.compress(header(3 << 30)) + packed_zeros)
    done = capped("cat", path)
    assert done.returncode == 1
    assert "limit of 2 GiB" in done.stderr


def test_a_length_reserves_no_memory(tmp_path):
    done = capped("cat", write_bytes(tmp_path / "cut", header(2_000_000_000) + bytes(100)))
    assert done.returncode == 1
    assert "truncated" in done.stderr


@pytest.mark.parametrize("reader", ["count", "rows"])
def test_a_gzip_of_more_records_than_memory_streams(reader, tmp_path):
    block = frame(field(1, entry(b"a", bytes(BLOCK_BYTES // 100)))) * 100
    path = write_bytes(tmp_path / "many", gzip.compress(block) * BLOCKS)
    assert_reads(reader, path, 100 * BLOCKS)


@pytest.mark.parametrize("reader", ["cat", "schema", "stats", "verify", "rows", "batches"])
def test_a_million_empty_records_are_read(reader, tmp_path):
    assert_reads(reader, write_bytes(tmp_path / "empty", frame(b"") * MILLION), MILLION)


def test_a_million_keys_in_one_record_are_printed(keys_in_one_record):
    done = capped("cat", keys_in_one_record)
    assert (done.returncode, done.stdout.count('["x"]')) == (0, MILLION)


@pytest.mark.parametrize("reader", ["cat", "verify", "rows"])
def test_a_million_records_with_a_key_each_are_read(reader, key_for_each_record):
    assert_reads(reader, key_for_each_record, MILLION)


def test_sparse_features_are_batched_in_bounded_memory(tmp_path):
    payloads = [field(1, entry(b"%04d" % number)) for number in range(5000)] * 8
    assert_reads("batches", write_records(tmp_path / "sparse", payloads), len(payloads))


@pytest.mark.parametrize("line", [b'{"%d":1}\n', b'{"in":{"%d":1}}\n'])
def test_sparse_json_keys_are_read_in_bounded_memory(line, tmp_path):
    lines = b"".join(line % (number // 40) for number in range(80_000))
    assert_reads("jsonl", write_bytes(tmp_path / "sparse", lines), 80_000)


@pytest.mark.parametrize("reader", ["cat", "schema", "verify"])
def test_ten_thousand_shards_need_few_handles(reader, many_shards):
    assert_reads(reader, many_shards, 10_000)


@posix.signals
@pytest.mark.parametrize("reader", ["cat", "count", "schema", "stats", "verify"])
def test_ctrl_c_ends_a_wait_for_input(reader):
    pipe = subprocess.PIPE
    with subprocess.Popen(
        READERS[reader],
        stdin=pipe,
        stdout=subprocess.DEVNULL,
        stderr=pipe,
        preexec_fn=hear_ctrl_c,
    ) as process:
        # More than a pipe holds, so the command is reading by the time this returns.
        process.stdin.write(frame(field(1, entry(b"a", bytes(1000)))) * 2000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
        assert b"Traceback" not in process.stderr.read()


def test_features_of_the_first_records_alone_reserve_little(tmp_path):
    wide = example({f"f{number}": [1] * 200 for number in range(200)})
    path = write_records(tmp_path / "in", [wide] * 16 + [example({"a": [bytes(100_000)]})] * 1000)
    done = run_capped(sys.executable, "-c", COUNT_BATCHED.replace("()", "(1016)"), path)
    assert done.stdout.split() == ["1016"], done.stderr
