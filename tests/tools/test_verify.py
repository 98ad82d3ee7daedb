import gzip
import shutil
from dataclasses import asdict

import pytest

import tfrkit

from support import command, needs, posix
from support.examples import example, sequence_example
from support.in_process import tfr
from support.records import frame, write_bytes, write_records
from support.shards import invert, numbered, write_splits

RECORDS = numbered(10)
SIZE = len(frame(RECORDS[0]))
JUNK = b"\x0a\xff\xff"


def places(report):
    return [(fault.record, fault.offset, fault.length) for fault in report.faults]


def test_a_sound_file_passes(tmp_path):
    result = tfr("verify", write_records(tmp_path / "a", RECORDS))
    assert (result.status, result.err) == (0, "")
    assert result.out == "Checked 10 records in 1 file, read as example: no faults.\n"


@pytest.mark.filterwarnings("ignore:these records are protobuf messages")
def test_the_corpus_is_sound():
    for row in needs.manifest():
        if row["container"] in ("tfrecord", "gzip", "zlib", "delimited"):
            report = tfrkit.verify(row["path"])
            assert (report.faults, report.records) == ((), int(row["record_count"])), row["path"]


def test_an_inverted_byte_is_placed_exactly(tmp_path, taxi):
    path = invert(shutil.copyfile(taxi, tmp_path / "taxi"), 1_008_311)
    result = tfr("verify", path)
    assert result.status == 1
    assert (
        f"{path.as_posix()}: record 1,880 at byte 1,007,915: checksum mismatch (481 bytes"
        in result.out
    )
    assert "tfr repair" in result.out.splitlines()[-1]


def test_every_fault_of_every_file_is_found_in_order(tmp_path):
    names = [tmp_path / f"x-0000{index}-of-00006" for index in range(6)]
    invert(invert(write_records(names[0], RECORDS), SIZE + 20), 5 * SIZE + 20)
    write_bytes(names[1], frame(*RECORDS)[:-3])
    write_bytes(names[2], b"<!DOCTYPE html><html>Not found</html>")
    write_bytes(names[4], gzip.compress(frame(RECORDS[0], JUNK, RECORDS[1])))
    write_records(names[5], RECORDS)
    report = tfrkit.verify(tmp_path)
    expected = [
        (3, None, "missing"),
        (0, 1, "checksum"),
        (0, 5, "checksum"),
        (1, 9, "truncated"),
        (2, None, "HTML"),
        (4, 1, "does not decode"),
    ]
    for fault, (shard, record, cause) in zip(report.faults, expected, strict=True):
        assert (fault.path, fault.record) == (names[shard].as_posix(), record)
        assert cause in fault.cause
    assert (report.files, report.records, len(report.advice)) == (5, 30, 4)
    result = tfr("verify", "--json", tmp_path)
    assert result.status == 1
    assert result.lines[0].keys() == asdict(report).keys()
    assert result.lines[0]["faults"] == [asdict(fault) for fault in report.faults]


@pytest.mark.parametrize("at", [0, 4, 10])
def test_a_bad_payload_in_the_first_chunk_does_not_make_the_file_raw(tmp_path, at):
    report = tfrkit.verify(write_records(tmp_path / "a", [*RECORDS[:at], JUNK, *RECORDS[at:]]))
    assert places(report) == [(at, at * SIZE, len(frame(JUNK)))]


def test_bad_payloads_are_found_in_later_chunks(tmp_path):
    payloads = [example({"a": [bytes(100_000)]})] * 50
    payloads[30] = payloads[31] = payloads[49] = JUNK
    report = tfrkit.verify(write_records(tmp_path / "a", payloads))
    assert [fault.record for fault in report.faults] == [30, 31, 49]


def test_raw_records_are_no_fault_unless_a_type_is_named(tmp_path):
    path = write_records(tmp_path / "a", [JUNK] * 1005)
    assert "by checksum alone: no faults" in tfr("verify", path).out
    *listed, rest = tfrkit.verify(path, record="example").faults
    assert len(listed) == 1000
    assert rest.cause.startswith("5 more records")


def test_file_of_another_type_is_one_fault(tmp_path):
    write_records(tmp_path / "a", RECORDS)
    other = write_records(tmp_path / "b", [sequence_example({}, {"steps": [[1]]})] * 50)
    (fault,) = tfrkit.verify(tmp_path).faults
    assert fault.path == other.as_posix()
    assert fault.cause == "its 50 records are of another type: they read as sequence_example"


def test_every_split_is_counted_against_its_metadata(tmp_path):
    write_splits(tmp_path)
    short = write_records(tmp_path / "d-test.tfrecord-00001-of-00002", RECORDS[:3])
    (fault,) = tfrkit.verify(tmp_path).faults
    assert fault.path == short.as_posix()
    assert "3 records, but dataset_info.json lists 5" in fault.cause
    assert tfrkit.verify(tmp_path, split="train").faults == ()


def test_a_stale_index_is_a_fault(tmp_path):
    path = write_records(tmp_path / "a", RECORDS)
    (tmp_path / "a.idx").write_text("".join(f"{n * SIZE} {SIZE}\n" for n in range(10)))
    assert tfrkit.verify(path).faults == ()
    write_records(path, RECORDS[:9])
    result = tfr("verify", path)
    assert result.status == 1
    assert "a.idx is stale" in result.out
    assert "tfr index" in result.out


@posix.links
def test_an_unreadable_file_does_not_stop_the_others(tmp_path):
    (tmp_path / "a").symlink_to("nowhere")
    path = write_records(tmp_path / "b", RECORDS)
    result = tfr("verify", "--json", tmp_path)
    assert (result.status, result.lines[0]["records"]) == (4, 10)
    assert result.lines[0]["unreadable"] == [(tmp_path / "a").as_posix()]
    invert(path, 20)
    assert tfr("verify", tmp_path).status == 1


def test_a_set_of_which_nothing_exists_cannot_be_read(tmp_path):
    assert tfr("verify", tmp_path / "typo@4").status == 4


def test_standard_input_is_verified():
    result = command.tfr("verify", stdin=gzip.compress(frame(*RECORDS, JUNK)))
    assert result.status == 1
    assert "<stdin>: record 10" in result.out


@posix.names
def test_a_file_name_cannot_drive_the_terminal(tmp_path):
    write_bytes(tmp_path / "a\x1b[2J\nb", frame(*RECORDS)[:-1])
    assert "a\\x1b[2J\\nb" in tfr("verify", tmp_path).out


@pytest.mark.parametrize("keywords", [{"select": "a"}, {"check_crc": False}, {"max_damaged": 0.1}])
def test_keywords_that_would_check_less_are_refused(tmp_path, keywords):
    with pytest.raises(tfrkit.Error, match="does not take"):
        tfrkit.verify(write_records(tmp_path / "a", RECORDS), **keywords)
