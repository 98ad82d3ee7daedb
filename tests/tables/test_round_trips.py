import gzip
import math
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfrkit

from support import needs, strategies
from support.examples import (
    Empty,
    Example,
    SequenceExample,
    example,
    read_sequence_example,
    sequence_example,
    write_examples,
)
from support.records import unframe, write_records
from support.tables import FOUR_STATES, converted, rows_from

exact_formats = pytest.mark.parametrize("form", ["parquet", "arrow", "jsonl"])
EXAMPLES = {
    "four states": FOUR_STATES,
    "only absent": [{}, {"x": [1]}],
    "only no kind": [{"x": None}, {"x": ["a"]}],
    "never a kind": [{"x": None, "y": None}, {"y": None}],
    "always empty": [{"f": Empty("float"), "b": Empty("bytes"), "i": Empty("int64")}],
    "bytes like base64": [{"x": [b"\xff\0\x83"]}, {"x": ["/wCD"]}, {"x": [b"a\0\0"]}],
    "text with NULs": [{"x": [b"a\0\0", b""]}, {"x": ["\u2028\r\n\x85é"]}],
    "odd floats": [{"x": [math.nan, math.inf, -math.inf, -0.0, 0.0, 1e-45, 3.4028235e38, 0.1]}],
    "a float that rounds wrongly through a double": [
        {"x": [float(np.uint32(0x15AE43FD).view(np.float32))]}
    ],
    "whole floats": [{"x": [1.0]}, {"x": [16777216.0]}, {"x": [1e20]}],
    "extreme integers": [{"x": [-(2**63), 2**63 - 1]}],
    "no features": [{}, {}, {}],
    "no records": [],
    "names": [{"": [1], "a": [2], "A": [3], "a/b": [4], "a.b": [5], "é": [6], "$base64": ["x"]}],
    "reserved names": [{"_tfrkit_no_kind": ["x"], "x": None}, {"x": [1]}, {}],
    "names of the sequence form": [{"context": Empty("int64"), "feature_lists": Empty("bytes")}],
}
SEQUENCES = {
    "one name twice": [({"x": None}, {"x": [[1.5]]}), ({"x": [1]}, {}), ({}, {"x": []})],
    "steps": [({}, {"x": [[b"\xff"], None, Empty("bytes")]}), ({"c": ["a"]}, {"x": []}), ({}, {})],
    "no step has a kind": [({}, {"x": [None, None], "y": []}), ({}, {"x": []})],
    "no lists": [({"c": [1]}, {})],
}


def messages(payloads, message_class):
    """As protobuf reads them. Serialized again, so that NaN equals NaN and -0.0 is not 0.0."""
    parsed = list(map(message_class.FromString, payloads))
    for message in parsed:
        for field in message_class.DESCRIPTOR.fields:
            getattr(message, field.name).SetInParent()
    return [message.SerializeToString(deterministic=True) for message in parsed]


def assert_survives(folder, payloads, form, message_class, **options):
    table, told = converted(write_records(folder / "in", payloads), f"table.{form}", **options)
    back, told_back = converted(table, "back")
    assert told + told_back == []
    assert messages(unframe(back.read_bytes()), message_class) == messages(payloads, message_class)


@exact_formats
@pytest.mark.parametrize("case", EXAMPLES)
def test_examples_come_back_equal(tmp_path, form, case):
    assert_survives(tmp_path, list(map(example, EXAMPLES[case])), form, Example)


@exact_formats
@pytest.mark.parametrize("case", SEQUENCES)
def test_sequence_examples_come_back_equal(tmp_path, form, case):
    payloads = [sequence_example(*record) for record in SEQUENCES[case]]
    assert_survives(tmp_path, payloads, form, SequenceExample, record="sequence_example")


@st.composite
def typed_sequences(draw):
    def features(shape):
        kinds = st.sampled_from(list(strategies.VALUES))
        chosen = draw(st.dictionaries(strategies.names, kinds, max_size=3))
        values = {name: st.none() | strategies.values_of(kind, 2) for name, kind in chosen.items()}
        return st.fixed_dictionaries({}, optional={n: shape(v) for n, v in values.items()})

    record = st.tuples(features(lambda v: v), features(lambda v: st.lists(v, max_size=3)))
    return draw(st.lists(record, max_size=5))


@exact_formats
@settings(max_examples=40)
@given(records=typed_sequences())
def test_random_records_come_back_equal(tmp_path, form, records):
    payloads = [sequence_example(*record) for record in records]
    assert_survives(tmp_path, payloads, form, SequenceExample, record="sequence_example")


def inflated(data, container):
    unpack = {"gzip": gzip.decompress, "zlib": zlib.decompress}
    return next((unpack[codec](data) for codec in unpack if codec in container), data)


@exact_formats
def test_the_corpus_comes_back_equal(tmp_path, form):
    classes = {"Example": Example, "SequenceExample": SequenceExample}
    files = [row for row in needs.manifest() if row["record_type"] in classes]
    assert len(files) > 10
    for row in files:
        payloads = unframe(inflated(row["path"].read_bytes(), row["container"]))
        assert_survives(tmp_path, payloads, form, classes[row["record_type"]])


def test_single_values_are_plain_columns_and_text_is_strings(tmp_path):
    rows = [
        {"one": [1], "some": ["é"], "many": [1.5], "blob": [b"\xff"], "blank": [""]},
        {"one": [2], "many": [1.0, 2.0], "blob": [b"a"], "blank": [""]},
    ]
    table = pq.read_table(converted(write_examples(tmp_path / "in", rows), "t.parquet")[0])
    assert table.to_pydict() == {
        "blank": ["", ""],
        "blob": [b"\xff", b"a"],
        "many": [[1.5], [1.0, 2.0]],
        "one": [1, 2],
        "some": ["é", None],
    }
    assert table.schema.field("one").type == pa.int64()


def test_a_batch_with_no_kindless_feature_names_none(tmp_path):
    schema = tfrkit.open(write_examples(tmp_path / "all", FOUR_STATES)).schema()
    [batch] = tfrkit.open(write_examples(tmp_path / "in", [{}, {"x": [1]}])).batches(schema=schema)
    assert batch.to_pydict() == {"x": [None, [1]], "_tfrkit_no_kind": [[], []]}


def test_json_lines_has_lists_nulls_and_three_tags(tmp_path):
    row = {"b": [b"\xff\0\x83", "/wCD"], "e": Empty("float"), "f": [1.0, math.nan], "n": None}
    out, _ = converted(write_examples(tmp_path / "in", [row]), "t.jsonl")
    assert out.read_text() == (
        '{"b":[{"$base64":"/wCD"},"/wCD"],"e":{"$empty":"float"},'
        '"f":[1.0,{"$float":"NaN"}],"n":null}\n'
    )


def test_a_sequence_dataset_with_no_lists_is_still_one(tmp_path):
    source = write_records(tmp_path / "in", [sequence_example({"c": [1]}, {})])
    table, _ = converted(source, "t.parquet", record="sequence_example")
    assert pq.read_schema(table).metadata[b"tfrkit.record"] == b"sequence_example"
    assert rows_from(table, read_sequence_example)[0] == [({"c": [1]}, {})]


@pytest.mark.parametrize(
    ("misfit", "found"),
    [({"n": [1, 2]}, "2 values"), ({"n": Empty("int64")}, "0 values"), ({"t": [b"\xff"]}, "UTF-8")],
)
def test_a_record_that_breaks_a_plain_column_is_an_error(tmp_path, misfit, found):
    fitting = {"n": [1], "t": ["a"]}
    schema = tfrkit.open(write_examples(tmp_path / "fitting", [fitting])).schema()
    with pytest.raises(tfrkit.Error, match=f"in: record 1 .*{found}"):
        converted(write_examples(tmp_path / "in", [fitting, misfit]), "t.parquet", schema=schema)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fitting", "in"]


def test_a_feature_of_two_numeric_kinds_comes_back_as_floats_with_a_message(tmp_path):
    """JavaScript writes these same lines for the floats 1.0 and 1.5."""
    lines, _ = converted(write_examples(tmp_path / "in", [{"x": [1]}, {"x": [1.5]}]), "t.jsonl")
    assert lines.read_text() == '{"x":[1]}\n{"x":[1.5]}\n'
    rows, [message] = rows_from(lines)
    assert repr(rows) == "[{'x': [1.0]}, {'x': [1.5]}]"
    assert "all become floats" in message


def test_csv_of_one_column_keeps_records_with_no_value(tmp_path):
    rows = [{"x": [1]}, {}, {"x": [2]}]
    table, told = converted(write_examples(tmp_path / "in", rows), "t.csv")
    assert (table.read_text(), told) == ('x\n1\n""\n2\n', [])
    assert rows_from(table) == (rows, [])


def test_csv_tells_of_a_record_that_is_only_spaces(tmp_path):
    rows = [{"x": ["a"], "y": ["b"]}, {"x": [" "]}]
    _, [message] = converted(write_examples(tmp_path / "in", rows), "t.csv")
    assert "empty rows" in message


def test_steps_that_are_always_empty_come_back_from_csv_with_no_kind(tmp_path):
    source = write_records(tmp_path / "in", [sequence_example({}, {"x": [Empty("float")]})])
    rows, [message] = rows_from(converted(source, "t.csv")[0], read_sequence_example)
    assert rows == [({}, {"x": [None]})]
    assert "no kind" in message
