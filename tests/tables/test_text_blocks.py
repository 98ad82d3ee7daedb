"""pyarrow reads the blocks that hold no surprise. Python, reading each value, must agree."""

import random
import warnings
from itertools import product

import pytest

import tfrkit
from tfrkit._tables import csv_rows, csv_source, json_source, text_blocks

from support.examples import read_sequence_example
from support.tables import rows_from, write_text

NUMBERS = [
    *("0", "-0", "-0.0", "7", "2.5", "1e5", "16777217", "16777217.0", "9007199254740993", "NaN"),
    *("9223372036854775807", "9223372036854775808", "1e39", "1e999", "1e-46", "1.1e-40", "0.1"),
    *("0.123456789012", "41.935074", "1.00000005960464477539062500001", "01", "1.", "Inf", "1.400"),
]
JSON_VALUES = [
    *NUMBERS,
    *("null", "true", '""', '"2020-01-01"', '"null"', r'"\u00e9\n"', r'"\udc00"', '"\t"', "[]"),
    *("[1]", "[1.5]", "[null,1]", "[[1],[]]", "[1,]", "{}", '{"k":1}', '{"k":null}', '[{"k":1}]'),
    *('{"$base64":"/w=="}', '{"$empty":"float"}', '{"$float":"NaN"}', '1,"a":1', 'null,"a":null'),
    *('1,"a/k":2', "1}{", "\n1", "1}\n\n{", "1}\r{"),
]
JSON_USUAL = ["3", "0.5", '"x"', "false", "[2]", "[0.5]", '{"k":2}', '[{"k":2}]', "[[2]]", "null"]
CSV_CELLS = [
    *NUMBERS,
    *("", " ", " 4 ", "NA", "TRUE", "x", "é", '"1,5"', '"a""b"', '"a\nb"', 'a"b', '"a"b', '""'),
    *('"5"', "[1]", "\ufeff1", "\xa01", "+1.5", "0x10", "1\n", "1\r", "1,2", "1;2"),
]
CSV_USUAL = ["3", "0.5", "x", "true", "007", "", "1.250", "[2]", '"q"']


def json_text(rng):
    usual = [[rng.choice(JSON_USUAL)] for _ in "ab"]
    lines = []
    for _ in range(30):
        for values in usual:
            values += [rng.choice(JSON_VALUES)] * (rng.random() < 0.03)
        members = (f'"{key}":{rng.choice(x)}' for key, x in zip("ab", usual, strict=True))
        lines.append("{" + ", ".join(each for each in members if rng.random() < 0.9) + "}")
    return rng.choice(["\n", "\r\n"]).join(lines) + "\n"


def csv_text(rng):
    delimiter = rng.choice(",;\t")
    usual = [[rng.choice(CSV_USUAL)] for _ in range(rng.randint(1, 3))]
    lines = [delimiter.join("abc"[: len(usual)])]
    for at in range(80):
        for cells in usual:
            cells += [rng.choice(CSV_CELLS)] * (at > 50 and rng.random() < 0.04)
        lines.append(delimiter.join(map(rng.choice, usual)))
    return rng.choice(["\n", "\r\n"]).join(lines) + "\n"


def outcome(path):
    try:
        report = tfrkit.convert(path, path.with_suffix(".out"), overwrite=True)
    except tfrkit.Error as error:
        return str(error)
    return list(tfrkit.open(report.paths, record="raw").payloads())


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text_blocks, "_FIRST_BYTES", 40)
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 40)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(("name", "make"), [("t.jsonl", json_text), ("t.csv", csv_text)])
def test_records_messages_and_errors_do_not_depend_on_the_parser(tmp_path, name, make):
    for seed in range(60):
        path = write_text(tmp_path / name, make(random.Random(seed)))
        results = []
        for is_python in (False, True):
            with (
                pytest.MonkeyPatch.context() as patch,
                warnings.catch_warnings(record=True) as told,
            ):
                warnings.simplefilter("always")
                if is_python:
                    patch.setattr(csv_rows.CsvRows, "parse", lambda *_: None)
                    patch.setattr(csv_source, "all_lines_match", lambda *_: False)
                    patch.setattr(json_source, "parse_block", lambda *_: None)
                    patch.setattr(json_source, "all_lines_match", lambda *_: False)
                result = outcome(path)
            messages = {
                str(each.message) for each in told if "kept as text" not in str(each.message)
            }
            results.append(result if isinstance(result, str) else (result, messages))
        assert results[0] == results[1], seed


@pytest.mark.filterwarnings("ignore::tfrkit.LossWarning")
@pytest.mark.usefixtures("small_blocks")
def test_mixed_nesting_does_not_depend_on_where_blocks_end(tmp_path):
    shapes = ["1", "null", "[]", "[null]", "[[1],[]]", "{}", '{"x":[1]}', '{"x":null}', '[{"y":1}]']
    for first, second in product([*shapes, "[0.5]", '{"$empty":"int64"}'], repeat=2):
        results = []
        for gap in ("", " " * 40):
            text = f'{{"k":{first}}}{gap}\n{{"k":{second}}}\n'
            result = outcome(write_text(tmp_path / "t.jsonl", text))
            results.append(isinstance(result, str) or list(map(read_sequence_example, result)))
        assert results[0] == results[1], (first, second)


@pytest.mark.parametrize("gap", ["", " " * 40])
@pytest.mark.usefixtures("small_blocks")
def test_an_object_beside_lists_of_objects_may_lack_keys(tmp_path, gap):
    lines = ['{"k":{"x":1}}', '{"k":{}}', '{"k":[{"x":2,"y":3}]}', '{"k":{"x":4,"y":null}}']
    rows, _ = rows_from(write_text(tmp_path / "t.jsonl", f"{gap}\n".join(lines)))
    assert rows == [{"k/x": [1]}, {}, {"k/x": [2], "k/y": [3]}, {"k/x": [4], "k/y": None}]


@pytest.mark.usefixtures("small_blocks")
def test_python_parses_only_the_first_of_like_lines(tmp_path, monkeypatch):
    parsed, parse = [], json_source.parse_json
    monkeypatch.setattr(json_source, "parse_json", lambda line: parsed.append(line) or parse(line))
    line = '{"day": "2020-01-01", "o": {"é/": [0.1]}, "none": null, "n": %d}\n'
    rows, messages = rows_from(
        write_text(tmp_path / "t.jsonl", "".join(line % n for n in range(9)))
    )
    assert rows == [
        {"day": [b"2020-01-01"], "o/é/": [pytest.approx(0.1)], "none": None, "n": [n]}
        for n in range(9)
    ]
    assert (parsed, messages) == ([line % 0], [])


@pytest.mark.usefixtures("small_blocks")
def test_a_late_integer_in_a_list_of_decimals_gets_its_message(tmp_path):
    path = write_text(tmp_path / "t.jsonl", '{"x": [0.5]}\n' * 20 + '{"x": [1]}\n')
    assert "both integers and decimals" in rows_from(path)[1][0]


@pytest.mark.usefixtures("small_blocks")
def test_a_late_cell_that_is_no_number_is_named_by_its_line(tmp_path):
    path = write_text(tmp_path / "t.csv", "x,y\n" + "1,a\n" * 200 + "Total,a\n")
    assert "line 202" in rows_from(path)[1][0]


def test_like_lines_give_like_records_on_both_sides_of_the_small_first_block(tmp_path):
    line = '{"box": {"x": [1, 2]}}\n'
    path = write_text(tmp_path / "t.jsonl", line * 2000 + '{"box": []}\n' + line)
    first, *_, last = outcome(path)
    assert isinstance(first, bytes)
    assert first == last
