"""Messages whose definitions the user gives."""

import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from google.protobuf import descriptor_pb2, json_format, struct_pb2

import tfrkit

from support import needs
from support.in_process import tfr
from support.messages import entry, nested, number, single, varints, write_delimited
from support.records import field, write_bytes, write_records

RIDE_PROTO = """
syntax = "proto3";
package taxi;
import "google/protobuf/any.proto";
import "google/protobuf/timestamp.proto";
import "taxi/place.proto";
message Ride {
  enum Payment { CASH = 0; CARD = 1; }
  message Nothing {}
  Ride previous = 1;
  uint64 ride_id = 2;
  repeated Payment payments = 3;
  map<string, Place> stops = 4;
  google.protobuf.Timestamp start = 5;
  optional bytes photo = 6;
  Nothing nothing = 7;
  google.protobuf.Any extra = 8;
}
"""
PLACE_PROTO = 'syntax = "proto3"; package taxi; message Place { float miles = 1; }'
RIDE = (
    field(1, number(2, 1))
    + number(2, 2**64 - 1)
    + varints(3, 1, 9)
    + entry(4, "home", single(1, 0.5))
    + field(5, number(1, 86400))
)


@pytest.fixture(scope="module")
def proto(tmp_path_factory):
    needs.module("grpc_tools")
    folder = tmp_path_factory.mktemp("odd=name") / "taxi"
    write_bytes(folder / "place.proto", PLACE_PROTO.encode())
    return write_bytes(folder / "ride.proto", RIDE_PROTO.encode())


def compiled(proto, output, *flags):
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", f"-o{output}", *flags]
    subprocess.run([*protoc, "taxi/ride.proto"], cwd=proto.parents[1], check=True)
    return output


@pytest.fixture(scope="module")
def descriptors(proto, tmp_path_factory):
    return compiled(proto, tmp_path_factory.mktemp("set") / "ride.desc", "--include_imports")


@pytest.fixture
def rides(tmp_path):
    return write_records(tmp_path / "rides", [RIDE, b""])


def test_proto_file_and_descriptor_set_give_names(proto, descriptors, rides):
    ride = {
        "previous": {"rideId": "1"},
        "rideId": str(2**64 - 1),
        "payments": ["CARD", 9],
        "stops": {"home": {"miles": 0.5}},
        "start": "1970-01-02T00:00:00Z",
    }
    for definition in (proto, descriptors):
        assert tfr("--proto", definition, "-r", "taxi.Ride", rides).lines == [ride, {}]


def test_only_message_of_a_file_needs_no_name(proto, rides):
    assert tfr("--proto", proto, "--select", "ride_id", rides).lines[0] == {
        "rideId": str(2**64 - 1)
    }


def test_rows_of_a_delimited_file_are_plain_dicts(descriptors, tmp_path):
    path = write_delimited(tmp_path / "rides", [field(6, b"\xff") + entry(4, "a", b""), b""])
    rows = list(tfrkit.open(path, record="taxi.Ride", proto=descriptors, container="delimited"))
    assert rows == [
        {"ride_id": 0, "payments": [], "stops": {"a": {"miles": 0}}, "photo": b"\xff"},
        {"ride_id": 0, "payments": [], "stops": {}},
    ]


def test_columns_have_true_types_and_survive_parquet(descriptors, rides, tmp_path):
    table = pa.table(tfrkit.open(rides, record="taxi.Ride", proto=descriptors))
    assert table.schema.field("ride_id").type == pa.uint64()
    assert table.schema.field("stops").type.item_type == pa.struct({"miles": pa.float32()})
    pq.write_table(table, tmp_path / "rides.parquet")
    assert pq.read_table(tmp_path / "rides.parquet").to_pydict() == {
        "extra": [None, None],
        "nothing": [None, None],
        "payments": [["CARD", "9"], []],
        "photo": [None, None],
        "previous": [number(2, 1), None],
        "ride_id": [2**64 - 1, 0],
        "start": [{"seconds": 86400, "nanos": 0}, None],
        "stops": [[("home", {"miles": 0.5})], []],
    }


def test_any_is_unpacked_if_its_type_is_defined(descriptors, tmp_path):
    packed = [field(8, field(1, url) + field(2, single(1, 2))) for url in (b"x/taxi.Place", b"x/y")]
    path = write_records(tmp_path / "rides", packed)
    assert [
        line["extra"] for line in tfr("--proto", descriptors, "-r", "taxi.Ride", path).lines
    ] == [
        {"@type": "x/taxi.Place", "miles": 2},
        {"typeUrl": "x/y", "value": "DQAAAEA="},
    ]


@pytest.mark.parametrize("flags", [[], ["--format", "text"]])
def test_nesting_past_the_limit_is_refused(descriptors, tmp_path, flags):
    path = write_records(tmp_path / "rides", [nested(99), nested(200)])
    result = tfr("--proto", descriptors, "-r", "taxi.Ride", *flags, path)
    assert (result.status, result.out.count("previous")) == (1, 99)
    assert "record 1" in result.err


def test_limit_of_nesting_is_the_same_in_every_form(descriptors, tmp_path):
    path = write_records(tmp_path / "rides", [nested(100), nested(101)])
    dataset = tfrkit.open(path, record="taxi.Ride", proto=descriptors)
    for items in (iter(dataset), dataset.batches(1)):
        assert len(next(items))
        with pytest.raises(tfrkit.Error, match="record 1.*more than 100 deep"):
            next(items)


def test_generated_class_names_the_type(tmp_path):
    message = descriptor_pb2.EnumValueDescriptorProto(name="A", number=3)
    path = write_records(tmp_path / "data", [message.SerializeToString()])
    assert list(tfrkit.open(path, record=type(message))) == [{"name": "A", "number": 3}]


def test_well_known_message_has_its_own_json_form(tmp_path):
    plain = {"a": [1.5, None, True, "\x9b"]}
    payload = json_format.ParseDict(plain, struct_pb2.Struct()).SerializeToString()
    files = descriptor_pb2.FileDescriptorSet()
    struct_pb2.DESCRIPTOR.CopyToProto(files.file.add())
    definition = write_bytes(tmp_path / "set", files.SerializeToString())
    path = write_records(tmp_path / "data", [payload])
    assert tfr("--proto", definition, "-r", "google.protobuf.Struct", path).lines == [plain]


def test_proto2_extensions_groups_and_broken_strings(tmp_path):
    needs.module("grpc_tools")
    source = b"""syntax = "proto2";
        message Old {
          required string name = 1; optional group Inner = 2 { optional int32 a = 1; }
          extensions 100 to 200;
        }
        extend Old { repeated int32 more = 100; }"""
    proto = write_bytes(tmp_path / "old.proto", source)
    payloads = [b"\x13\x08\x01\x14" + number(100, 5), field(1, b"\xff")]
    path = write_records(tmp_path / "data", payloads)
    dataset = tfrkit.open(path, record="Old", proto=proto)
    assert list(dataset) == [{"inner": {"a": 1}, "[more]": [5]}, {"name": b"\xff"}]
    with pytest.raises(tfrkit.Error, match="record 1.*Old.name is not UTF-8"):
        list(dataset.batches())


def test_extension_that_holds_a_message_is_printed_as_text(tmp_path):
    needs.module("grpc_tools")
    source = b"""syntax = "proto2";
        message Old { optional Inner inner = 1; }
        message Inner { extensions 100 to 200; }
        message More { optional int32 a = 1; }
        extend Inner { optional More more = 100; }"""
    path = write_records(tmp_path / "data", [field(1, field(100, number(1, 5)))])
    proto = write_bytes(tmp_path / "old.proto", source)
    text = tfr("--proto", proto, "-r", "Old", "--format", "text", path).out
    assert " ".join(text.split()) == "inner { [more] { a: 5 } }"


def test_definitions_that_all_refer_to_each_other_make_a_bounded_schema(tmp_path):
    files = descriptor_pb2.FileDescriptorSet()
    file = files.file.add(name="web.proto")
    for index in range(12):
        message = file.message_type.add(name=f"M{index}")
        for other in range(12):
            message.field.add(name=f"f{other}", number=other + 1, type=11, type_name=f".M{other}")
    definition = write_bytes(tmp_path / "set", files.SerializeToString())
    path = write_records(tmp_path / "data", [field(2, field(3, field(4, field(5, b""))))])
    (row,) = pa.table(tfrkit.open(path, record="M0", proto=definition)).to_pylist()
    assert row["f1"]["f2"]["f3"] == field(5, b"")


def test_wrong_definitions_are_explained(proto, descriptors, rides, tmp_path):
    cases = [
        (descriptors, "taxi.Trip", 2, "taxi.Ride, "),
        (compiled(proto, tmp_path / "partial"), "taxi.Ride", 2, "--include_imports"),
        (write_bytes(tmp_path / "bad.proto", b"message {"), "A", 2, "bad.proto:1:"),
        (write_bytes(tmp_path / "empty.proto", b""), "A", 2, "are: none"),
        (tmp_path / "absent.proto", "A", 4, "absent.proto"),
    ]
    for definition, name, status, hint in cases:
        result = tfr("--proto", definition, "-r", name, rides)
        assert (result.status, hint in result.err) == (status, True), result.err
