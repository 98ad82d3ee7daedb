import gzip
import json

import pytest

import tfrkit
from tfrkit._tables import json_array

from support.tables import rows_from, write_text

OBJECTS = [{"id": f'a]"\n,{n}', "x": [n + 0.5], "o": {"ok": True}} for n in range(40)]
ROWS = [{"id": [each["id"].encode()], "x": each["x"], "o/ok": [1]} for each in OBJECTS]


@pytest.mark.parametrize("block", [1, 7, 1 << 20])
@pytest.mark.parametrize("indent", [None, 2])
def test_the_objects_of_an_array_are_records(tmp_path, monkeypatch, block, indent):
    monkeypatch.setattr(json_array, "BLOCK_BYTES", block)
    text = f"\ufeff {json.dumps(OBJECTS, indent=indent)}\n".replace("\n", "\r\n")
    assert rows_from(write_text(tmp_path / "t.json", text)) == (ROWS, [])


def test_an_array_may_be_gzipped(tmp_path):
    path = write_text(tmp_path / "t.json.gz", gzip.compress(json.dumps(OBJECTS).encode()))
    assert rows_from(path) == (ROWS, [])


def test_an_empty_array_has_no_records(tmp_path):
    assert rows_from(write_text(tmp_path / "t.json", "[ ]\n")) == ([], [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"x": 1},\n{"x": 2}', "line 2 is not JSON: Expecting ',' or ']'"),
        ('[{"x": 1},\n]', "line 2 is not JSON"),
        ('[{"x": 1}]\n[{"x": 2}]', "line 2 is not JSON: Expecting the end"),
        ('[{"x": 1}, 2]', "record 1: item 2 is not a JSON object"),
        ('[{"x": 1}, {"x": "a"}]', "record 1: .*both numbers and text"),
        ("[" * 100_000, "nests too deeply"),
    ],
    ids=lambda text: text[:25],
)
def test_a_broken_array_names_the_place(tmp_path, text, cause):
    with pytest.raises(tfrkit.Error, match=cause):
        rows_from(write_text(tmp_path / "t.json", text))
