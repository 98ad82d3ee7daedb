import math
import os
import subprocess

import pytest

from support import command, needs, posix
from support.examples import write_examples
from support.in_process import tfr
from support.tables import write_text

needs.module("duckdb")

ROWS = [
    {"id": [1], "fare": [0.1], "tags": ["a", 'b"'], "blob": [b"\xff"], "company": ["\x1b[2J[red]"]},
    {"id": [2], "fare": [math.nan], "tags": ["c"], "blob": [b"a"]},
]


@pytest.fixture
def source(tmp_path):
    return write_examples(tmp_path / "in", ROWS)


def test_a_pipe_gets_json_lines_of_the_columns_that_parquet_has(source):
    assert tfr("sql", "FROM records", source).lines == [
        {"blob": {"$base64": "/w=="}, "company": "\x1b[2J[red]", "fare": 0.1, "id": 1}
        | {"tags": ["a", 'b"']},
        {"blob": "a", "company": None, "fare": {"$float": "NaN"}, "id": 2, "tags": ["c"]},
    ]


def test_standard_input_can_be_scanned_twice(source):
    query = "SELECT count(*) AS n, sum(a.id) AS s FROM records a, records b"
    assert command.tfr("sql", query, stdin=source.read_bytes()).out == '{"n":4,"s":6}\n'


def test_any_type_of_result_is_json(source):
    query = "SELECT DATE '2024-01-02' d, 1.50 n, {'a': [true, NULL]} s, MAP {'k': 1} m, NULL z"
    assert tfr("sql", query, source).out == (
        '{"d":"2024-01-02","n":1.50,"s":{"a":[true,null]},"m":[{"key":"k","value":1}],"z":null}\n'
    )


def test_types_that_arrow_would_garble_are_text(source):
    query = """SELECT '101'::BIT "a""b", '10:00:00+02'::TIMETZ t, union_value(k := 1) u, 1 n"""
    assert tfr("sql", query, source).lines == [{'a"b': "101", "t": "10:00:00+02", "u": "1", "n": 1}]


def test_names_that_differ_only_in_case_stay_apart(tmp_path):
    source = write_examples(tmp_path / "in", [{"A": [1], "a": [2], "a_1": [3]}])
    result = tfr("sql", "SELECT a_2, a_1, A FROM records", source)
    assert result.lines == [{"a_2": 2, "a_1": 3, "A": 1}]
    assert "'a' is called 'a_2'" in result.err


def test_a_table_can_be_queried_too(tmp_path):
    source = write_text(tmp_path / "t.csv", "a,b\n1,x\n2,y\n")
    assert tfr("sql", "SELECT b FROM records WHERE a = 2", source).lines == [{"b": "y"}]


def test_extensions_are_never_installed_unasked(source):
    query = "SELECT current_setting('autoinstall_known_extensions') AS on"
    assert tfr("sql", query, source).lines == [{"on": False}]


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ("SELEC 1", 2, "syntax error"),
        ("SELECT nothing FROM records", 2, "nothing"),
        ("", 2, "empty"),
        ("INSTALL './no_such.duckdb_extension'", 2, "not run"),
        ("COPY records TO '/dev/null'", 2, "not run"),
        ("SELECT company::INT FROM records", 1, "convert"),
    ],
)
def test_a_query_that_fails_says_why(source, query, status, cause):
    result = tfr("sql", query, source)
    assert (result.status, result.out) == (status, "")
    assert cause in result.err


def test_an_error_in_the_scan_keeps_its_place_and_status(source, tmp_path):
    schema = write_text(tmp_path / "schema.json", tfr("schema", "--json", source).data)
    other = write_examples(tmp_path / "other", [{"id": [1]}, {"id": [1.5]}])
    result = tfr("sql", "SELECT sum(id) FROM records", other, "--schema", schema)
    assert (result.status, result.out) == (1, "")
    assert result.err.startswith(f"tfr: {other.as_posix()}: record 1 at byte")


@posix.terminals
def test_a_terminal_gets_a_table_in_which_text_stays_text(source):
    ours, theirs = os.openpty()
    subprocess.run([command.TFR, "sql", "SELECT id, company FROM records", source], stdout=theirs)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert "company" in shown
    assert "\\x1b[2J[red]" in shown
    assert "NULL" in shown
