import base64

import pytest

from support import needs
from support.in_process import tfr
from support.records import field, write_records

DEFINITION = """
syntax = "proto3";
import "google/protobuf/any.proto";
message Box { google.protobuf.Any item = 1; }
message Item { int32 size = 1; }
"""
URL = "type.googleapis.com/Item"


@pytest.mark.parametrize(
    ("content", "printed"),
    [
        (b"\x08\x07", {"@type": URL, "size": 7}),
        (
            b"\x08\x07\x10\x01",
            {"typeUrl": URL, "value": base64.b64encode(b"\x08\x07\x10\x01").decode()},
        ),
    ],
    ids=["known fields", "an unknown field"],
)
def test_any_is_unpacked_unless_that_would_lose_a_field(tmp_path, content, printed):
    needs.module("grpc_tools")
    (tmp_path / "box.proto").write_text(DEFINITION)
    path = write_records(tmp_path / "data", [field(1, field(1, URL.encode()) + field(2, content))])
    assert tfr("--proto", tmp_path / "box.proto", "-r", "Box", path).lines == [{"item": printed}]
