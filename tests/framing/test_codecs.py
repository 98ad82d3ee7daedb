"""Each codec, against files that its own library wrote."""

import gc
import gzip
import json
import random
import struct

import pytest

import tfrkit
from tfrkit._framing.window import Window

from support.codecs import CODECS, hadoop_snappy
from support.command import tfr
from support.in_process import tfr as tfr_here
from support.reading import flipped, skipping, until_error
from support.records import frame, write_bytes

PAYLOADS = [b"record %d " % number * 9 for number in range(30)]
WHOLE = frame(*PAYLOADS)
each_codec = pytest.mark.parametrize("compress", CODECS.values(), ids=CODECS)


def read(path):
    return list(tfrkit.open(path).payloads())


@each_codec
def test_codec_is_told_from_the_bytes_of_a_pipe(compress):
    assert tfr("count", stdin=compress(WHOLE)).out == "30\n"


@each_codec
def test_joined_files_are_read_wherever_they_meet(tmp_path, compress):
    assert (
        read(write_bytes(tmp_path / "a", compress(WHOLE[:50]) + compress(WHOLE[50:]))) == PAYLOADS
    )


@each_codec
def test_file_of_many_buffers_is_read(tmp_path, compress):
    payloads = [random.Random(0).randbytes(300_000), bytes(2_500_000), b"last"]
    assert read(write_bytes(tmp_path / "a", compress(frame(*payloads)))) == payloads


@each_codec
def test_cut_file_is_called_truncated(tmp_path, compress):
    packed = compress(WHOLE)
    for size in range(13, len(packed), 7):
        seen, error = until_error(
            tfrkit.open(write_bytes(tmp_path / "a", packed[:size])).payloads()
        )
        assert "truncated" in str(error), size
        assert seen == PAYLOADS[: len(seen)]


@each_codec
def test_any_flipped_bit_gives_right_records_or_a_fault(tmp_path, compress):
    packed, rng = compress(WHOLE), random.Random(0)
    for position in range(0, len(packed), 3):
        damaged = flipped(packed, position, 1 << rng.randrange(8))
        payloads, faults = skipping(write_bytes(tmp_path / "a", damaged))
        assert set(payloads) <= set(PAYLOADS)
        assert payloads == PAYLOADS or faults


@each_codec
def test_reading_goes_on_at_the_member_after_a_corrupt_one(tmp_path, compress):
    broken = compress(WHOLE)[:40] + b"\xff" * 400
    data = compress(frame(b"first")) + broken + compress(WHOLE)
    payloads, faults = skipping(write_bytes(tmp_path / "a", data))
    assert (payloads, len(faults)) == ([b"first", *PAYLOADS], 1)


@pytest.mark.parametrize("name", ["gzip", "zstd", "bzip2", "xz"])
@pytest.mark.parametrize("spoil", [lambda data: flipped(data, 0), lambda data: bytes(9) + data[9:]])
def test_members_after_one_that_lost_its_signature_are_read(tmp_path, name, spoil):
    data = spoil(CODECS[name](frame(b"lost" * 50))) + CODECS[name](WHOLE)
    payloads, [fault] = skipping(write_bytes(tmp_path / "a", data))
    assert payloads == PAYLOADS
    assert f"{name} data is corrupt" in fault.cause


def test_members_after_a_large_stored_one_with_a_damaged_first_byte_are_read(tmp_path):
    first = gzip.compress(frame(*[random.Random(0).randbytes(100_000)] * 50), 0)
    assert (
        skipping(write_bytes(tmp_path / "a", flipped(first, 0) + gzip.compress(WHOLE)))[0]
        == PAYLOADS
    )


def test_member_whose_header_swallows_the_file_is_reported_as_lost(tmp_path):
    first = gzip.compress(frame(b"lost" * 50))
    data = first[:3] + b"\x04" + first[4:10] + b"\xff\xff" + first[12:] + gzip.compress(WHOLE)
    payloads, [fault] = skipping(write_bytes(tmp_path / "a", data))
    assert (payloads, fault.length) == (PAYLOADS, len(first))


def test_hadoop_file_may_end_in_an_empty_block_but_not_in_more_zeros(tmp_path):
    assert read(write_bytes(tmp_path / "empty", bytes(4))) == []
    assert read(write_bytes(tmp_path / "a", hadoop_snappy(WHOLE) + bytes(4))) == PAYLOADS
    assert len(skipping(write_bytes(tmp_path / "b", hadoop_snappy(WHOLE) + bytes(64)))[1]) == 1


def test_skippable_zstd_frames_are_passed_over(tmp_path):
    note = b"\x50\x2a\x4d\x18" + struct.pack("<I", 4) + b"note"
    assert read(write_bytes(tmp_path / "a", note + CODECS["zstd"](WHOLE) + note)) == PAYLOADS


def test_verify_says_how_each_file_is_stored(tmp_path):
    for name, compress in CODECS.items():
        write_bytes(tmp_path / f"part-{name}", compress(WHOLE))
    printed = tfr_here("verify", tmp_path).out
    assert all(
        f"tfrecord, {name} ({tmp_path.as_posix()}/part-{name})" in printed for name in CODECS
    )
    layouts = json.loads(tfr_here("verify", "--json", tmp_path).out)["layouts"]
    assert [each["compression"] for each in layouts] == sorted(CODECS)


@each_codec
def test_read_that_stops_early_frees_its_buffers_at_once(tmp_path, compress):
    """`tfr` seldom collects cycles, and each of these would hold megabytes."""
    path = write_bytes(tmp_path / "file", compress(WHOLE * 1000))

    def windows():
        return sum(type(each) is Window for each in gc.get_objects())

    gc.disable()
    try:
        before = windows()
        assert next(iter(tfrkit.open(path).payloads())) == PAYLOADS[0]
        assert windows() <= before
    finally:
        gc.enable()
