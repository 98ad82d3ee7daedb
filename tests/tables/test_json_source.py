import gzip

import pytest

import tfrkit

from support.examples import Empty, read_sequence_example
from support.tables import rows_from, write_text

CLEAN = '{"id": "007", "n": 1}\n{"id": "é", "n": 2}\n'
# More than one block of rows.
PADDING = '{"pad": "' + "x" * (1 << 20) + '"}\n'


@pytest.fixture
def read(tmp_path):
    return lambda text, *read, **options: rows_from(
        write_text(tmp_path / "table", text), *read, **options
    )


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("\n", "\n \n"),
        CLEAN.rstrip(),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(read, text):
    assert read(text) == ([{"id": [b"007"], "n": [1]}, {"id": ["é".encode()], "n": [2]}], [])


def test_a_first_decimal_that_comes_late_makes_every_value_a_float(read):
    rows, messages = read('{"x": 1}\n' + PADDING + '{"x": 2.5}\n', select="x")
    assert (repr(rows), messages) == ("[{'x': [1.0]}, {}, {'x': [2.5]}]", [])


def test_integers_in_lists_of_decimals_become_floats_with_a_message(read):
    rows, [message] = read('{"x": [1]}\n{"x": [2, 2.5]}\n')
    assert repr(rows) == "[{'x': [1.0]}, {'x': [2.0, 2.5]}]"
    assert "floats" in message


def test_an_empty_list_takes_the_kind_of_a_later_value(read):
    rows, _ = read('{"x": [], "o": []}\n' + PADDING + '{"x": "a", "o": [{"k": true}]}\n')
    assert rows[0] == {"x": Empty("bytes"), "o/k": Empty("int64")}
    assert rows[2] == {"x": [b"a"], "o/k": [1]}


def test_objects_join_keys_and_null_is_no_kind(read):
    rows, _ = read('{"a": {"b": 1, "c": null}}\n{"a": null, "d": null}\n')
    assert rows == [{"a/b": [1], "a/c": None}, {"d": None}]


def test_lists_of_lists_become_feature_lists(read):
    rows, _ = read('{"id": 1, "x": [[1], []]}\n{"x": []}\n', read_sequence_example)
    assert rows == [({"id": [1]}, {"x": [[1], Empty("int64")]}), ({}, {"x": []})]


def test_only_a_decimal_that_float32_cannot_hold_is_reported(read):
    _, [message] = read('{"short": 0.1, "long": 0.123456789012}\n' * 2)
    assert "'long'" in message


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"x": 9223372036854775808}', "'x' .*overflows int64"),
        ('{"x": 1e999}', "'x' .*overflows float32"),
        ('{"x": "a"}', "'x' holds both numbers and text"),
        ('{"y": [1, "a"]}', "'y' holds both numbers and text"),
        ('{"x": {"a": 1}}', "'x' holds both objects and values"),
        ('{"x": [1, null]}', "'x'.*null"),
        ('{"y": "\\ud800"}', "'y' holds half of a surrogate"),
        ('{"\\ud800": 1}', "name that is not Unicode"),
        ('{"x": 1, "x": 2}', "line 2: .*repeats the key 'x'"),
        ('{"x": [{"$base64": "a"}]}', "line 2: .*base64"),
        ('{"x": 1', "line 2 is not JSON"),
        ("[1]", "line 2 is not a JSON object"),
        ('{"y":' + "[" * 200 + "]" * 200 + "}", "limit of 100"),
        ("[" * 100_000, "nests too deeply"),
    ],
    ids=lambda text: text[:25],
)
def test_a_row_that_cannot_be_a_record_is_named(read, line, cause):
    with pytest.raises(tfrkit.Error, match=f"table: record 1: .*{cause}"):
        read('{"x": 1}\n' + line)


def test_one_array_over_many_lines_gets_advice(read):
    with pytest.raises(tfrkit.Error, match="one whole object on each line"):
        read('[\n  {"x": 1}\n]\n')


@pytest.mark.parametrize(
    "text", ['{"a":{"0":1,"1":2},"b":{"0":3,"1":4}}', '{"0":{"a":1},"1":{"a":2}}']
)
def test_whole_table_on_one_line_gets_a_message(read, text):
    rows, messages = read(text)
    assert len(rows) == 1
    assert ["orient='records'" in message for message in messages] == [True]
