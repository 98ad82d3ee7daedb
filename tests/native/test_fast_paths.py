"""Each fast path gives what the portable one and an independent library give."""

import base64
import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfrkit import _native
from tfrkit._native import BadRecord, Chunk, Decoder

from support import records
from support.examples import example
from support.records import field, varint

DECODER = Decoder(sequence=False, strict=True, selection=None)


@pytest.fixture(params=[False, True], ids=["fast", "portable"], autouse=True, scope="module")
def paths(request):
    _native.use_portable_paths(request.param)
    yield "portable" if request.param else "fast"
    _native.use_portable_paths(False)


def int64_chunk(packed):
    return Chunk([field(1, field(1, field(1, b"a") + field(2, field(3, field(1, packed)))))])


def test_a_recent_processor_takes_the_fast_paths(paths):
    simd = np.show_config(mode="dicts")["SIMD Extensions"]
    if not {"AVX2", "X86_V3", "ASIMDDP"} & {*simd.get("baseline", ()), *simd.get("found", ())}:
        pytest.skip("NumPy finds an old processor")
    assert _native.uses_fast_paths() == (paths == "fast")


def test_checksum_of_every_size():
    data = random.Random(0).randbytes(40_000)
    for size in [*range(400), *range(12_200, 12_400), 39_999]:
        expected = int.from_bytes(records.masked_crc(data[1 : size + 1]), "little")
        assert _native.masked_crc(memoryview(data)[1 : size + 1]) == expected


@given(st.integers(0, 2**32 - 1))
def test_length_follows_from_its_checksum(length):
    header = records.header(length)
    assert _native.header_length(header) == length
    assert _native.length_for_checksum(int.from_bytes(header[8:], "little")) == length


def test_base64_of_every_size():
    data = b"\xff" + random.Random(1).randbytes(300)
    blobs = [data[:size] for size in range(1, len(data))]
    printed = json.loads(bytes(DECODER.json(Chunk([example({"a": blobs})]), flat=True)))
    assert printed["a"] == [base64.b64encode(blob).decode() for blob in blobs]


def test_runs_of_integers_of_every_width():
    rng = random.Random(2)
    for _ in range(300):
        values = []
        for _ in range(rng.randrange(6)):
            bound = rng.choice([2, 10, 11, 128, *(1 << bits for bits in range(8, 64))])
            least = rng.choice([0, 0, -bound])
            values += [rng.randrange(least, bound) for _ in range(rng.randrange(70))]
        chunk = int64_chunk(b"".join(map(varint, values)))
        assert next(DECODER.rows(chunk))["a"].tolist() == values
        assert json.loads(bytes(DECODER.json(chunk, flat=True)))["a"] == values
        columns = DECODER.columns(chunk, [("a", False, "int64")], closed=True)
        assert columns.values(0).tolist() == values


def test_integers_at_every_power_of_ten():
    values = [sign * (10**n + step) for n in range(19) for step in (-1, 0) for sign in (1, -1)]
    values += [-(2**63), 2**63 - 1]
    assert (
        json.loads(bytes(DECODER.json(Chunk([example({"a": values})]), flat=True)))["a"] == values
    )


@pytest.mark.parametrize("bad", [b"\x80" * 10 + b"\x01", b"\x80" * 40 + b"\x01", b"\x80"])
def test_malformed_integer_is_refused_at_every_position(bad):
    for before in range(80):
        for after in (0, 7, 50) if bad[-1] < 0x80 else (0,):
            chunk = int64_chunk(b"\x01" * before + bad + b"\x01" * after)
            with pytest.raises(BadRecord):
                DECODER.check(chunk)
            with pytest.raises(BadRecord):
                DECODER.json(chunk, flat=True)
