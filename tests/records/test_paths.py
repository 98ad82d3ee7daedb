"""Paths into messages, in selections and in parse specs."""

import pickle

import numpy as np
import pyarrow as pa
import pytest

import tfrkit
from tfrkit import FixedLenFeature, FixedLenSequenceFeature, VarLenFeature

from support import needs
from support.in_process import tfr
from support.messages import double, entry, number
from support.records import field, write_bytes, write_records

DEFINITION = b"""
syntax = "proto2";
package drive;
message Scene {
  enum Kind { CAR = 1; BIKE = 2; }
  message Track { optional int32 track_id = 1; repeated State states = 2; optional Kind kind = 3; }
  message State { optional double x = 1 [default = -1]; optional bool valid = 2; }
  optional string scene_id = 1;
  repeated Track tracks = 2;
  optional State origin = 3;
  map<string, State> marks = 4;
  optional uint64 stamp = 5;
  optional Scene earlier = 6;
}
message Lamp { message State {} }
"""


def track(track_id, *states):
    return field(2, number(1, track_id) + b"".join(field(2, state) for state in states))


FIRST = (
    field(1, b"one")
    + track(7, double(1, 0.1) + number(2, 1), b"")
    + track(8, double(1, 3), double(1, 4))
    + entry(4, "stop", double(1, 9) + number(2, 1))
)
SECOND = field(3, double(1, 5)) + field(6, field(6, field(1, b"old") + track(1)))


@pytest.fixture(scope="module")
def proto(tmp_path_factory):
    needs.module("grpc_tools")
    return write_bytes(tmp_path_factory.mktemp("proto") / "drive.proto", DEFINITION)


@pytest.fixture(scope="module")
def scenes(proto, tmp_path_factory):
    from tfrkit._records.user_definitions import from_file

    definitions, name = from_file(proto, "Scene")
    scene = type(definitions.standard(definitions.message_class(name)()))
    folder = tmp_path_factory.mktemp("scenes")

    def opened(payloads=(FIRST, SECOND), **options):
        return tfrkit.open(write_records(folder / "data", payloads), record=scene, **options)

    return opened


def test_path_narrows_rows_and_columns(scenes):
    dataset = scenes(select="tracks/states/x")
    tracks = [{"states": [{"x": 0.1}, {}]}, {"states": [{"x": 3}, {"x": 4}]}]
    assert list(dataset) == [{"tracks": tracks}, {"tracks": []}]
    assert pa.table(dataset)["tracks"][0].as_py()[0] == {"states": [{"x": 0.1}, {"x": None}]}


def test_path_narrows_json_and_text(proto, tmp_path):
    command = ["--proto", proto, "-r", "Scene", "--select", "marks/value/x", "--select", "*/t*_id"]
    path = write_records(tmp_path / "data", [FIRST])
    tracks = [{"trackId": 7}, {"trackId": 8}]
    assert tfr(*command, path).lines == [{"tracks": tracks, "marks": {"stop": {"x": 9}}}]
    text = " ".join(tfr(*command, "--format", "text", path).out.split())
    assert text == (
        'tracks { track_id: 7 } tracks { track_id: 8 } marks { key: "stop" value { x: 9.0 } }'
    )


def test_glob_without_a_slash_stays_at_the_top(scenes):
    assert list(scenes(select="*_id")) == [{"scene_id": "one"}, {}]


def test_path_opens_a_message_that_holds_itself(scenes):
    table = pa.table(scenes(select="earlier/earlier/scene_id"))
    assert table["earlier"].to_pylist() == [None, {"earlier": {"scene_id": "old"}}]


def test_path_that_leads_nowhere_is_reported(scenes):
    with pytest.warns(UserWarning, match="'tracks/x' matched nothing"):
        assert list(scenes(select="tracks/x")) == [{}, {}]


def test_fields_that_are_not_selected_are_not_decoded(scenes):
    assert list(scenes([field(1, b"one") + field(2, b"\xff")], select="scene_id")) == [
        {"scene_id": "one"}
    ]


def test_spec_gives_a_path_as_an_array_with_defaults_where_unset(scenes):
    spec = {
        "tracks/states/x": FixedLenSequenceFeature([2], np.float64, allow_missing=True),
        "tracks": {"states/valid": VarLenFeature(bool), "kind": VarLenFeature(np.int64)},
        "origin/x": FixedLenFeature([], np.float32),
        "scene_id": FixedLenFeature([], bytes),
        "marks/key": FixedLenFeature([], bytes, default_value="none"),
    }
    (batch,) = scenes().parse(spec, batch_size=2)
    assert batch["tracks/states/x"].tolist() == [[[0.1, -1], [3, 4]], [[0, 0], [0, 0]]]
    assert batch["tracks/states/valid"].to_list() == [[True, False, False, False], []]
    assert batch["tracks/kind"].to_list() == [[1, 1], []]
    assert (batch["origin/x"].dtype, batch["origin/x"].tolist()) == (np.float32, [-1, 5])
    assert batch["origin/x"].flags.writeable
    assert batch["scene_id"].tolist() == [b"one", b""]
    assert batch["marks/key"].tolist() == [b"stop", b"none"]


def test_stream_parses_paths(proto, tmp_path):
    needs.module("torch")
    from tfrkit.torch import RecordStream

    path = write_records(tmp_path / "data", [FIRST] * 4)
    dataset = tfrkit.open(path, record="Scene", proto=proto)
    spec = {"tracks/states/x": FixedLenFeature([2, 2], np.float64)}
    stream = pickle.loads(pickle.dumps(RecordStream(dataset, spec=spec, batch_size=2)))
    found = [batch["tracks/states/x"].tolist() for batch in stream]
    assert found == [[[[0.1, -1], [3, 4]]] * 2] * 2


@pytest.mark.parametrize(
    ("path", "dtype", "select", "cause"),
    [
        ("tracks/x", float, None, "Track has no field 'x'. It has: track_id, states, kind"),
        ("tracks/states", float, None, "is a message. Name one of its fields: x, valid"),
        ("stamp/x", float, None, "stamp is not a message"),
        ("origin/x", np.int64, None, "as int64, but it holds float64"),
        ("origin/x", bytes, None, "as string, but it holds float64"),
        ("origin/x", float, "origin/valid", "select leaves out"),
    ],
)
def test_spec_that_does_not_fit_the_definition_is_refused(scenes, path, dtype, select, cause):
    with pytest.raises(tfrkit.Error, match=cause):
        scenes(select=select).parse({path: VarLenFeature(dtype)}, batch_size=1)


@pytest.mark.parametrize(
    ("payload", "path", "dtype"),
    [(number(5, 2**63), "stamp", np.int64), (field(3, double(1, 1e300)), "origin/x", np.float32)],
)
def test_value_that_the_dtype_cannot_hold_names_its_record(scenes, payload, path, dtype):
    with pytest.raises(tfrkit.Error, match=f"record 1.*{path}' holds"):
        list(scenes([b"", payload]).parse({path: FixedLenFeature([], dtype)}, batch_size=2))


def test_short_name_must_belong_to_one_message(proto, tmp_path):
    path = write_records(tmp_path / "data", [number(1, 7)])
    assert tfr("--proto", proto, "-r", "Track", path).lines == [{"trackId": 7}]
    result = tfr("--proto", proto, "-r", "State", path)
    assert (result.status, "drive.Scene.State, drive.Lamp.State" in result.err) == (2, True)
