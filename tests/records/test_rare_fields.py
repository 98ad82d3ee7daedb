import pytest

from support import needs
from support.in_process import tfr
from support.messages import number
from support.records import field, write_records

DEFINITION = """
syntax = "proto2";
import "google/protobuf/struct.proto";
message Rare {
  map<string, int32> counts = 1;
  optional google.protobuf.NullValue nothing = 2;
}
"""


@pytest.fixture
def cat(tmp_path):
    needs.module("grpc_tools")
    (proto := tmp_path / "rare.proto").write_text(DEFINITION)
    return lambda payload, *flags: tfr(
        "--proto", proto, *flags, write_records(tmp_path / "data", [payload])
    )


def test_map_keys_that_text_format_cannot_sort_are_an_error(cat):
    result = cat(field(1, field(1, b"\xff")) + field(1, field(1, b"a")), "--format", "text")
    assert result.status == 1
    assert "not UTF-8" in result.err


def test_null_value_prints_as_null(cat):
    assert cat(number(2, 0)).lines == [{"nothing": None}]
