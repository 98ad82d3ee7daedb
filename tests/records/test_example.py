import base64
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfrkit
from tfrkit._native import Chunk, Decoder

from support import strategies
from support.command import tfr
from support.examples import (
    Empty,
    example,
    plain_row,
    plain_values,
    sequence_example,
    write_examples,
)
from support.reading import until_error
from support.records import field, write_records

REFUSED = object()

# How protobuf's C++ library reads each encoding.
ENCODINGS = {
    "packed": ("0a0d0a0b0a016112061a040a020102", {"a": [1, 2]}),
    "unpacked": ("0a0d0a0b0a016112061a0408010802", {"a": [1, 2]}),
    "unpacked floats": ("0a130a110a0161120c120a0d0000803f0d00000040", {"a": [1.0, 2.0]}),
    "split runs": ("0a0f0a0d0a016112081a060a01010a0102", {"a": [1, 2]}),
    "split floats": ("0a150a130a0161120e120c0a040000803f0a0400000040", {"a": [1.0, 2.0]}),
    "packed, unpacked": ("0a0e0a0c0a016112071a050a01010802", {"a": [1, 2]}),
    "unpacked, packed": ("0a0e0a0c0a016112071a0508010a0102", {"a": [1, 2]}),
    "5-byte float run": ("0a100a0e0a0161120912070a050000803f00", REFUSED),
    "value before key": ("0a0c0a0a12051a030a01010a0161", {"a": [1]}),
    "no key": ("0a090a0712051a030a0101", {"": [1]}),
    "no value": ("0a050a030a0161", {"a": None}),
    "duplicate key": ("0a180a0a0a016112051a030a01010a0a0a016112051a030a0102", {"a": [2]}),
    "concatenated": ("0a0c0a0a0a016112051a030a01010a0c0a0a0a016112051a030a0102", {"a": [2]}),
    "duplicate without kind": ("0a130a0a0a016112051a030a01010a050a01611200", {"a": None}),
    "two values": ("0a130a110a016112051a030a010112051a030a0102", {"a": [1, 2]}),
    "same kind twice": ("0a110a0f0a0161120a1a030a01011a030a0102", {"a": [1, 2]}),
    "kind switched": ("0a110a0f0a0161120a1a030a01010a030a0178", {"a": [b"x"]}),
    "no kind": ("0a070a050a01611200", {"a": None}),
    "empty list": ("0a090a070a016112021a00", {"a": Empty("int64")}),
    "key that is not UTF-8": ("0a0c0a0a0a01ff12051a030a0101", REFUSED),
    "overlong value": ("0a0d0a0b0a016112061a040a028100", {"a": [1]}),
    "overlong length": ("0a8c000a0a0a016112051a030a0101", {"a": [1]}),
    "overlong tag": ("8a000c0a0a0a016112051a030a0101", {"a": [1]}),
    "tag 0": ("0000", REFUSED),
    "bits past 64": ("0a150a130a0161120e1a0c0a0affffffffffffffffff7f", {"a": [-1]}),
    "11-byte value": ("0a160a140a0161120f1a0d0a0bffffffffffffffffffff01", REFUSED),
    "cut value": ("0a0c0a0a0a016112051a030a0181", REFUSED),
    "cut value, replaced": ("0a180a0a0a016112051a030a01810a0a0a016112051a030a0102", REFUSED),
    "empty payload": ("", {}),
}
UNKNOWN_FIELDS = {
    "in Example": "0a0c0a0a0a016112051a030a01012001",
    "in Features": "0a0e0a0a0a016112051a030a01012001",
    "in an entry": "0a0e0a0c0a016112051a030a01012001",
    "after the kind": "0a0e0a0c0a016112071a030a01012001",
    "before the kind": "0a0e0a0c0a0161120720011a030a0101",
    "in a list": "0a0e0a0c0a016112071a050a01012001",
    "a wrong wire type": "08010a0c0a0a0a016112051a030a0101",
    "a group": "0a0c0a0a0a016112051a030a0101230801" + "24",
}


def decoder(sequence=False):
    return Decoder(sequence=sequence, strict=False, selection=None)


def flat_text(features):
    return bytes(decoder().json(Chunk([example(features)]), flat=True)).decode()


def printed(values):
    """What flat JSON holds for a feature, with floats as float32."""
    if isinstance(values, Empty):
        return []
    if isinstance(values[0], bytes):
        texts = [value.decode(errors="ignore") for value in values]
        return [
            text if text.encode() == value else base64.b64encode(value).decode()
            for text, value in zip(texts, values, strict=True)
        ]
    return [None if math.isinf(value) else value for value in values]


def loaded(text):
    return json.loads(text, parse_float=lambda digits: float(np.float32(digits)))


@pytest.mark.parametrize(("payload", "expected"), ENCODINGS.values(), ids=ENCODINGS)
def test_encoding_is_read_as_protobuf_reads_it(tmp_path, payload, expected):
    path = write_records(tmp_path / "data", [bytes.fromhex(payload)])
    if expected is REFUSED:
        assert until_error(tfrkit.open(path, record="example"))[1].record == 0
    else:
        assert [plain_row(row) for row in tfrkit.open(path)] == [expected]


@pytest.mark.parametrize("payload", UNKNOWN_FIELDS.values(), ids=UNKNOWN_FIELDS)
def test_unknown_fields_are_told_once_when_the_type_is_named(tmp_path, payload):
    path = write_records(tmp_path / "data", [bytes.fromhex(payload)] * 2)
    with pytest.warns(tfrkit.LossWarning) as told:
        rows = [plain_row(row) for row in tfrkit.open(path, record="example")]
    assert (rows, len(told)) == ([{"a": [1]}] * 2, 1)
    assert tfr("-f", path).lines != [{"a": [1]}] * 2


def test_later_record_of_another_type_is_an_error_that_is_never_skipped(tmp_path):
    write_examples(tmp_path / "a", [{"a": [1]}])
    other = write_records(tmp_path / "b", [b"", sequence_example({"a": [2]}, {"steps": [[3]]})])
    result = tfr("-f", "--skip-damaged", tmp_path)
    assert (result.status, result.lines) == (1, [{"a": [1]}, {}])
    assert f"{other.as_posix()}: record 1 at byte 16: not an Example" in result.err
    assert "-r sequence_example" in result.err


def test_groups_nested_past_the_limit_are_refused(tmp_path):
    path = write_records(tmp_path / "data", [b"\x23" * 100_000])
    assert "limit of 100" in str(until_error(tfrkit.open(path, record="example"))[1])


@given(st.lists(strategies.rows, max_size=4))
def test_any_example_decodes_equal(rows):
    chunk = Chunk([example(row) for row in rows])
    assert [plain_row(row) for row in decoder().rows(chunk)] == rows
    lines = bytes(decoder().json(chunk, flat=True)).splitlines()
    assert [loaded(line) for line in lines] == [
        {name: printed(values) for name, values in row.items() if values is not None}
        for row in rows
    ]


@given(strategies.rows, strategies.feature_lists)
def test_any_sequence_example_decodes_equal(context, lists):
    chunk = Chunk([sequence_example(context, lists)])
    [row] = decoder(sequence=True).rows(chunk)
    assert plain_row(row["context"]) == context
    steps = {name: list(map(plain_values, each)) for name, each in row["feature_lists"].items()}
    assert steps == lists
    assert loaded(bytes(decoder(sequence=True).json(chunk, flat=True)))["feature_lists"] == {
        name: [step and printed(step) for step in each] for name, each in lists.items()
    }


def test_sequence_example_has_a_nested_form(tmp_path):
    path = write_records(tmp_path / "data", [sequence_example({"a": [1]}, {"b": [[2.0], None]})])
    assert tfr(path).lines == [
        {
            "context": {"feature": {"a": {"int64List": {"value": [1]}}}},
            "featureLists": {
                "featureList": {"b": {"feature": [{"floatList": {"value": [2]}}, {}]}}
            },
        }
    ]


def test_keys_keep_their_wire_order_and_a_repeated_one_its_first_place(tmp_path):
    payload = b"".join(example({name: [value]}) for name, value in [("z", 1), ("a", 2), ("z", 3)])
    assert tfr("-f", write_records(tmp_path / "data", [payload])).out == '{"z":[3],"a":[2]}\n'


FLOAT_TEXTS = "0.0 -0.0 60.0 0.1 0.001 9.999999E-4 1.0E-4 9999999.0 1.0E7 1.6777216E7 3.4028235E38"


@pytest.mark.parametrize("text", FLOAT_TEXTS.split())
def test_floats_are_spelled_as_java_spells_them(text):
    assert flat_text({"a": [float(np.float32(text))]}) == f'{{"a":[{text}]}}\n'


def test_floats_have_the_shortest_digits():
    bits = np.random.default_rng(0).integers(0, 0x7F800000, 20_000, dtype=np.uint32)
    edges = np.arange(1, 255, dtype=np.uint32) << 23
    values = np.concatenate([bits, edges, edges - 1, np.arange(99, dtype=np.uint32)]).view("f4")
    ours = json.loads(flat_text({"a": values.tolist()}))["a"]
    assert ours == [float(str(value)) for value in values]


def test_values_that_json_cannot_hold_are_null():
    assert flat_text({"a": [math.nan, math.inf, -math.inf, -math.inf]}) == (
        '{"a":[null,null,null,null]}\n'
    )


def test_controls_are_escaped_and_other_text_stays_raw():
    assert flat_text({"é": ['"\\\n\x00\x1b\x7f\x80\x9f\xa0é😀/']}) == (
        '{"é":["\\"\\\\\\n\\u0000\\u001b\\u007f\\u0080\\u009f\xa0é😀/"]}\n'
    )


@pytest.mark.parametrize("value", ["c080", "eda080", "f4908080", "e080bf", "c2", "f0808080", "80"])
def test_bytes_that_are_almost_utf8_are_base64(value):
    data = b"padding " * 3 + bytes.fromhex(value)
    assert json.loads(flat_text({"a": [data]}))["a"] == [base64.b64encode(data).decode()]


def test_row_arrays_are_writable_and_own_their_values(tmp_path):
    [row] = tfrkit.open(write_examples(tmp_path / "data", [{"i": [1], "f": [1.0], "b": [b"x\0"]}]))
    assert (row["i"].dtype, row["f"].dtype, row["b"]) == (np.int64, np.float32, [b"x\0"])
    for array in (row["i"], row["f"]):
        assert array.flags.writeable
        assert array.flags.owndata


def test_many_distinct_keys():
    count = 50_000
    entries = (field(1, field(1, b"key %d" % n) + field(2, b"\x1a\x00")) for n in range(count))
    [row] = decoder().rows(Chunk([field(1, b"".join(entries))]))
    assert list(row) == [f"key {n}" for n in range(count)]
