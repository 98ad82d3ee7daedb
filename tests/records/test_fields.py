import subprocess
import sys

import pyarrow as pa
import pytest

import tfrkit
from tfrkit._records.fields import leaves

from support import needs
from support.in_process import tfr
from support.messages import double, nested, number, single
from support.records import field, write_records

GROUP = b"\x33" + number(1, 2) + b"\x34"
PAYLOAD = number(1, -1) + field(2, field(1, b"ok") * 2 + field(3, b"\xff")) + single(4, 0.1) + GROUP


def test_tree_has_a_list_for_each_field_number(tmp_path):
    path = write_records(tmp_path / "data", [PAYLOAD + double(5, 0) + field(7, b"hi")])
    assert tfr(path).lines == [
        {
            "1": [-1],
            "2": [{"1": ["ok", "ok"], "3": ["/w=="]}],
            "4": [{"fixed32": 0x3DCCCCCD, "float": 0.1}],
            "5": [{"fixed64": 0, "double": 0}],
            "6": [{"1": [2]}],
            "7": ["hi"],
        }
    ]


def test_text_is_what_protoc_prints(tmp_path):
    needs.module("grpc_tools")
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "--decode_raw"]
    expected = subprocess.check_output(protoc, input=PAYLOAD)
    path = write_records(tmp_path / "data", [PAYLOAD])
    assert tfr("--format", "text", path).data == expected.replace(b"\r\n", b"\n") + b"\n"


def test_selection_picks_field_numbers_in_rows_and_columns(tmp_path):
    path = write_records(tmp_path / "data", [PAYLOAD + field(7, b"\x08\x01")])
    dataset = tfrkit.open(path, record="fields", select=["6", "7"])
    assert list(dataset) == [{"6": [{"1": [2]}], "7": [{"1": [1]}]}]
    assert [tuple(cell.values()) for cell in pa.table(dataset)["fields"][0].as_py()] == [
        ([6], "group", None, None),
        ([6, 1], "varint", 2, None),
        ([7], "delimited", None, b"\x08\x01"),
    ]


def test_nesting_is_read_up_to_the_limit_and_refused_past_it(tmp_path):
    result = tfr(write_records(tmp_path / "data", [nested(100), nested(101)]))
    assert (result.status, result.out.count("{")) == (1, 101)
    assert "record 1" in result.err
    assert "100 deep" in result.err


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        (PAYLOAD, [((2, 1), b"ok"), ((2, 1), b"ok"), ((2, 3), b"\xff")]),
        (b"\x89PNG\r\n", [((), b"\x89PNG\r\n")]),
    ],
)
def test_leaves_come_with_their_paths(payload, expected):
    assert list(leaves(payload)) == expected
