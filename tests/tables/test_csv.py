import csv
import gzip
import math

import pytest

import tfrkit

from support.examples import Empty, write_examples
from support.tables import converted, rows_from, write_text

CLEAN = 'zip,name,fare\n007,"Lee, é",1.5\n120,Kim,2\n'
ROWS = [
    {"zip": [b"007"], "name": ["Lee, é".encode()], "fare": [1.5]},
    {"zip": [b"120"], "name": [b"Kim"], "fare": [2.0]},
]
SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": "zip;name;fare\n007;Lee, é;1.5\n120;Kim;2\n",
    "decimal commas": "zip;name;fare\n007;Lee, é;1,5\n120;Kim;2\n",
    "declared delimiter": "sep=|\nzip|name|fare\n007|Lee, é|1.5\n120|Kim|2\n",
    "tabs": "zip\tname\tfare\n007\tLee, é\t1.5\n120\tKim\t2",
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "spaces": 'zip, name, fare\n007, "Lee, é", 1.5\n120, Kim, 2\n',
    "all quoted": '"zip","name","fare"\n"007","Lee, é","1.5"\n"120","Kim","2"\n',
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
}


@pytest.fixture
def read(tmp_path):
    return lambda text, **options: rows_from(write_text(tmp_path / "t.csv", text), **options)


@pytest.fixture
def write(tmp_path):
    def cells_and_messages(rows, **options):
        out, messages = converted(write_examples(tmp_path / "in", rows), "t.csv", **options)
        with out.open(newline="", encoding="utf-8") as file:
            return list(csv.reader(file)), messages

    return cells_and_messages


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_result(read, way):
    rows, messages = read(SAVED_AS[way])
    assert (rows, messages) == (ROWS, [])
    assert type(rows[1]["fare"][0]) is float


@pytest.mark.parametrize("title", ["Rides\n", "Rides,,\n,,\n", "Rides, March\n\n"])
def test_a_title_is_passed_over_with_a_message(read, title):
    rows, [message] = read(title + CLEAN)
    assert rows == ROWS
    assert "line 1 is taken for a title" in message


def test_a_first_decimal_that_comes_late_makes_every_value_a_float(read):
    rows, messages = read("x,pad\n" + f"1,{'a' * 1000}\n" * 2000 + "2.5,a\n", select="x")
    assert (repr(rows[0]), rows[-1], messages) == ("{'x': [1.0]}", {"x": [2.5]}, [])


def test_booleans_are_integers_and_empty_cells_are_absent(read):
    assert read("a,b\nTRUE,\nfalse,x\n") == ([{"a": [1]}, {"a": [0], "b": [b"x"]}], [])


def test_a_missing_mark_is_absent_only_among_numbers(read):
    rows, [message] = read("n,country\n1,NA\nNA,FR\n")
    assert rows == [{"n": [1], "country": [b"NA"]}, {"country": [b"FR"]}]
    assert "'n': NA is read as absent" in message


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ('x,y\n1,a\n"1,234.5",a\n', "1,234.5"),
        ("x,y\n1,a\n$5,a\n", "$5"),
        ("x;y\n1;a\n1,234;a\n", "1,234"),
        ("x;y\n1;0,5\n1.234;1\n", "1.234"),
        ("x;y\n1;a\n1.400;a\n", "1.400"),
        ("x,y\n1,a\nTotal,a\n", "Total"),
    ],
)
def test_numbers_that_are_in_doubt_stay_text_and_the_cell_is_named(read, text, cell):
    rows, [message] = read(text)
    assert [row["x"] for row in rows] == [[b"1"], [cell.encode()]]
    assert "line 3" in message
    assert cell in message


@pytest.mark.parametrize("text", ["x,y\n1.125,0.5\n", "x;y\n1.125;0.5\n", "x;y\n1,125;0,5\n"])
def test_another_column_settles_the_decimal_mark(read, text):
    assert read(text) == ([{"x": [1.125], "y": [0.5]}], [])


def test_a_header_of_numbers_is_questioned(read):
    assert "header" in read("1,2\n3,4\n")[1][0]


def test_a_column_without_a_heading_is_named_by_its_place(read):
    assert read(",a\n0,x\n")[0] == [{"column_0": [0], "a": [b"x"]}]


def test_a_single_column_keeps_its_text_whole(read):
    assert read("text\na; b\nc\nd\n")[0] == [{"text": [cell]} for cell in (b"a; b", b"c", b"d")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "1,a,2,3\n", "line 4 has 4 cells, but the header has 3"),
        (CLEAN + "1,a\n", "line 4 has 2 cells"),
        (CLEAN + '1,"a,2\n', "line 4 has a quote that is not closed"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (SAVED_AS["gzip"][:-9], "gzip data is damaged"),
        ("a,a\n1,2\n", "names 'a' 2 times"),
        ("a\n1\n9223372036854775808\n", "record 1: feature 'a' .* overflows int64"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(read, text, cause):
    with pytest.raises(tfrkit.Error, match=f"t.csv: .*{cause}"):
        read(text)


def test_lists_and_bytes_are_json_and_come_back(write, tmp_path):
    rows = [
        {"b": [b"\xff\0\x83"], "f": [60.0], "l": [1, 2], "t": ['a,"b"\nc']},
        {"b": [b"/wCD"], "f": [-math.inf], "l": Empty("int64")},
    ]
    assert write(rows) == (
        [
            ["b", "f", "l", "t"],
            ['[{"$base64":"/wCD"}]', "60.0", "[1,2]", 'a,"b"\nc'],
            ['["/wCD"]', "-Infinity", "[]", ""],
        ],
        [],
    )
    rows[0]["t"] = [b'a,"b"\nc']
    assert rows_from(tmp_path / "t.csv") == (rows, [])


def test_formulas_stay_text_with_one_message_for_each_feature(write):
    texts = ["=1+1", "+a", "-a", "@a", "\ta", " =a"]
    cells, messages = write([{"=name": [-1], "t": [text]} for text in texts])
    assert cells == [["'=name", "t"], *(["-1", f"'{text}"] for text in texts)]
    assert len(messages) == 2


def test_escaping_can_be_turned_off(write):
    assert write([{"t": ["=1"]}], escape_formulas=False) == ([["t"], ["=1"]], [])


@pytest.mark.parametrize(
    ("rows", "loss"),
    [
        ([{"k": [1], "x": None}], "no kind"),
        ([{"k": [1], "x": None}, {"k": [1]}], "no kind"),
        ([{"k": [1], "x": [""]}], "empty text"),
        ([{"k": [1], "x": [2]}, {}], "empty rows"),
        ([{}], "empty rows"),
    ],
)
def test_what_csv_cannot_hold_is_reported(write, rows, loss):
    [message] = write(rows)[1]
    assert loss in message


@pytest.mark.parametrize(
    "names",
    [["", " a "], [""], [" "], ["a", " a", "a "], ["a", "b", "\xa0"], ["a;b\n"]],
    ids=repr,
)
def test_blank_and_padded_names_come_back_from_csv(tmp_path, names):
    rows = [{name: [row * 10 + at] for at, name in enumerate(names)} for row in range(3)]
    table, told = converted(write_examples(tmp_path / "in", rows), "t.csv", record="example")
    assert (rows_from(table), told) == ((rows, []), [])


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("above", ['""\n', '" "\n', '"Sales, 2020 "\n\n'], ids=repr)
def test_a_quoted_title_or_empty_row_is_not_taken_for_our_header(read, above, delimiter):
    rows, _ = read(above + "a,b\n1,2\n3,4\n".replace(",", delimiter))
    assert rows == [{"a": [1], "b": [2]}, {"a": [3], "b": [4]}]


def test_one_blank_name_comes_back_above_text_with_delimiters(tmp_path):
    rows = [{"": [text]} for text in (b"a,b", b"a;b", b"a\tb", b"a|b\nc|d")]
    table, _ = converted(write_examples(tmp_path / "in", rows), "t.csv", record="example")
    assert rows_from(table)[0] == rows


@pytest.mark.parametrize("header", ['"",a,b', ",a,b", '"","a","b"'])
def test_a_blank_heading_beside_plain_ones_is_numbered(read, header):
    assert read(f"{header}\n1,2,3\n")[0] == [{"column_0": [1], "a": [2], "b": [3]}]


def test_a_blank_name_that_will_be_numbered_is_reported(tmp_path):
    table, [told] = converted(write_examples(tmp_path / "in", [{"": [1], "a": [2]}]), "t.csv")
    assert "blank heading" in told
    assert rows_from(table)[0] == [{"column_0": [1], "a": [2]}]


def test_headings_are_tidied_where_all_have_quotes(read):
    assert read('""," a ","b"\n"1",2,3\n')[0] == [{"column_0": [1], "a": [2], "b": [3]}]
