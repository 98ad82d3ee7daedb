"""What a release wrote opens whole in every later one. Never write these files again."""

from pathlib import Path

import pytest

import tfrkit

from support.command import tfr
from support.examples import Empty, read_example, read_sequence_example
from support.records import unframe

FIRST = Path(__file__).with_name("stored") / "1"
EXAMPLES = [
    {
        "i": [1, -2],
        "f": [0.10000000149011612, float("inf")],
        "b": [b"\xff\x00\x83"],
        "t": [b"text"],
        "s": None,
    },
    {"i": Empty("int64"), "f": [2.5], "t": [b"/wCD"]},
    {"i": None, "t": ["é".encode()], "s": None},
]
SEQUENCES = [({"a": [1]}, {"a": [[1.5], None, Empty("float")], "e": []})]
each_format = pytest.mark.parametrize(
    "suffix", ["tfrecord", "tfrecord.gz", "parquet", "arrow", "jsonl"]
)


def payloads(name):
    result = tfr("convert", FIRST / name, "--to", "tfrecord", "-o", "-")
    assert result.status == 0
    return unframe(result.data)


@each_format
def test_examples_open(suffix):
    assert list(map(read_example, payloads(f"examples.{suffix}"))) == EXAMPLES


@each_format
def test_sequence_examples_open(suffix):
    assert list(map(read_sequence_example, payloads(f"sequences.{suffix}"))) == SEQUENCES


def test_csv_opens():
    assert list(map(read_example, payloads("text.csv"))) == [{"t": row["t"]} for row in EXAMPLES]


def test_index_is_not_stale():
    assert (FIRST / "examples.tfrecord.idx").exists()
    assert tfrkit.verify(FIRST / "examples.tfrecord").faults == ()


def test_schema_file_opens():
    schema, data = FIRST / "examples.schema.json", FIRST / "examples.tfrecord"
    result = tfr("sql", "--schema", schema, "SELECT t FROM records", data)
    assert result.lines == [{"t": "text"}, {"t": "/wCD"}, {"t": "é"}]
