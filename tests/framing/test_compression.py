import gzip
import io
import os
import random
import threading
import zlib

import pytest

import tfrkit

from support import posix
from support.command import tfr
from support.reading import flipped, skipping, until_error
from support.records import frame, write_bytes

PAYLOADS = [b"record %d " % number * 9 for number in range(30)]
WHOLE = frame(*PAYLOADS)
CODECS = {"gzip": gzip.compress, "zlib": zlib.compress}
each_codec = pytest.mark.parametrize("compress", CODECS.values(), ids=CODECS)


def read(path):
    return list(tfrkit.open(path).payloads())


def whole_records_in(packed):
    """How many records the standard library can get out of these bytes."""
    inflater, data = zlib.decompressobj(47), b""
    try:
        for index in range(len(packed)):
            data += inflater.decompress(packed[index : index + 1])
    except zlib.error:
        pass
    return sum(data.startswith(frame(*PAYLOADS[: n + 1])) for n in range(len(PAYLOADS)))


@pytest.mark.parametrize("compress", [*CODECS.values(), bytes], ids=[*CODECS, "plain"])
@pytest.mark.parametrize("name", ["data", "data.gz", "gzip.tfrecord"])
def test_compression_is_told_from_the_bytes(tmp_path, compress, name):
    assert read(write_bytes(tmp_path / name, compress(WHOLE))) == PAYLOADS
    assert tfr("count", stdin=compress(WHOLE)).out == "30\n"


@pytest.mark.parametrize("size", [35_615, 40_056, 559_903])
def test_plain_file_that_starts_like_a_compressed_one_is_plain(tmp_path, size):
    data = frame(b"x" * size, b"second")
    assert read(write_bytes(tmp_path / "whole", data)) == [b"x" * size, b"second"]
    assert skipping(write_bytes(tmp_path / "damaged", flipped(data, 9)))[0] == [b"second"]


@each_codec
@pytest.mark.parametrize("cut", [0, 5, 50, len(frame(PAYLOADS[0]))])
def test_joined_streams_are_all_read_wherever_they_meet(tmp_path, compress, cut):
    joined = compress(WHOLE[:cut]) + compress(WHOLE[cut:])
    assert read(write_bytes(tmp_path / "data", joined)) == PAYLOADS


@each_codec
def test_empty_stream_has_no_records(tmp_path, compress):
    assert read(write_bytes(tmp_path / "data", compress(b""))) == []


@posix.pipe_paths
def test_gzip_with_a_long_name_arrives_a_byte_at_a_time(tmp_path):
    packed = io.BytesIO()
    for half in (WHOLE[:99], WHOLE[99:]):
        with gzip.GzipFile("n" * 200, "wb", fileobj=packed) as file:
            file.write(half)
    os.mkfifo(tmp_path / "pipe")

    def trickle():
        with open(tmp_path / "pipe", "wb", buffering=0) as pipe:
            for byte in packed.getvalue():
                pipe.write(bytes([byte]))
                threading.Event().wait(0.0002)

    threading.Thread(target=trickle).start()
    assert read(tmp_path / "pipe") == PAYLOADS


@each_codec
def test_any_cut_is_called_truncated_and_keeps_the_whole_records(tmp_path, compress):
    packed = compress(WHOLE)
    for size in range(1, len(packed)):
        path = write_bytes(tmp_path / "data", packed[:size])
        seen, error = until_error(tfrkit.open(path).payloads())
        assert "truncated" in str(error), size
        assert seen == PAYLOADS[: whole_records_in(packed[:size])], size


@each_codec
def test_any_flipped_bit_gives_right_records_or_an_error(tmp_path, compress):
    packed, rng = compress(WHOLE), random.Random(0)
    for position in range(len(packed)):
        damaged = flipped(packed, position, 1 << rng.randrange(8))
        payloads, faults = skipping(write_bytes(tmp_path / "data", damaged))
        assert set(payloads) <= set(PAYLOADS)
        assert payloads == PAYLOADS or faults
        assert len(payloads) >= whole_records_in(damaged), position


@each_codec
def test_bad_trailer_of_a_large_file_costs_no_record(tmp_path, compress):
    payloads = [random.Random(number).randbytes(3000) for number in range(200)]
    packed = compress(frame(*payloads))
    seen, [fault] = skipping(write_bytes(tmp_path / "data", flipped(packed, len(packed) - 2)))
    assert seen == payloads
    assert "corrupt" in fault.cause


@each_codec
@pytest.mark.parametrize("tail", [b"j", b"junk" * 9, bytes(512)])
def test_bytes_after_the_stream_are_damage(tmp_path, compress, tail):
    payloads, [fault] = skipping(write_bytes(tmp_path / "data", compress(WHOLE) + tail))
    assert (payloads, fault.length) == (PAYLOADS, len(tail))


@each_codec
def test_reading_goes_on_at_the_member_after_a_corrupt_one(tmp_path, compress):
    broken = compress(WHOLE)[:40] + b"\xff" * 40
    data = compress(frame(b"first")) + broken + compress(frame(b"last"))
    payloads, faults = skipping(write_bytes(tmp_path / "data", data))
    assert (payloads[0], payloads[-1], len(faults)) == (b"first", b"last", 1)


def test_damage_inside_the_compressed_data_is_skipped_as_in_a_plain_file(tmp_path):
    path = write_bytes(tmp_path / "data", gzip.compress(flipped(WHOLE, 20)))
    assert skipping(path)[0] == PAYLOADS[1:]


def test_bad_trailer_is_not_reported_as_a_large_loss(tmp_path):
    packed = gzip.compress(WHOLE)
    _, [fault] = skipping(write_bytes(tmp_path / "data", flipped(packed, len(packed) - 6)))
    assert fault.length <= 8


def test_member_after_a_cut_one_is_read(tmp_path):
    cut = gzip.compress(frame(b"first", bytes(50_000)), compresslevel=0)[:1000]
    payloads, _ = skipping(write_bytes(tmp_path / "data", cut + gzip.compress(WHOLE)))
    assert payloads == [b"first", *PAYLOADS]


@pytest.mark.parametrize("position", [3, 10, 12, 20])
def test_member_after_one_with_a_damaged_start_is_read(tmp_path, position):
    data = flipped(gzip.compress(WHOLE), position) + gzip.compress(frame(b"last"))
    assert skipping(write_bytes(tmp_path / "data", data))[0][-1:] == [b"last"]
