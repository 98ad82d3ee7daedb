import pytest

import tfrkit
from tfrkit._native import Chunk
from tfrkit._records.recognition import closer_name, fitting_name

from support.examples import example
from support.in_process import tfr
from support.messages import double, number
from support.records import field, write_records

FRAME = field(1, field(1, b"drive")) + number(2, 1_500) + field(4, number(1, 1) + field(2, b"\xff"))
SCENARIO = double(1, 0.1) + field(2, number(2, 1) + field(3, double(2, 4.5))) + field(5, b"abc")


@pytest.mark.parametrize("name", ["waymo_frame", "Frame", "waymo.open_dataset.Frame"])
def test_frame_needs_no_definition(tmp_path, name):
    assert tfr("-r", name, write_records(tmp_path / "data", [FRAME])).lines == [
        {
            "context": {"name": "drive"},
            "timestampMicros": "1500",
            "images": [{"name": "FRONT", "image": "/w=="}],
        }
    ]


def test_scenario_needs_no_definition(tmp_path):
    path = write_records(tmp_path / "data", [SCENARIO])
    assert list(tfrkit.open(path, record="waymo_scenario", select="tracks")) == [
        {"tracks": [{"states": [{"center_x": 4.5}], "object_type": "TYPE_VEHICLE"}]}
    ]


@pytest.mark.parametrize(
    ("payload", "name"), [(FRAME, "waymo_frame"), (SCENARIO, "waymo_scenario")]
)
def test_waymo_records_stay_fields_unless_a_closer_name_is_asked_for(payload, name):
    assert (fitting_name(Chunk([payload])), closer_name(Chunk([payload]))) == ("fields", name)


@pytest.mark.parametrize(
    "payload",
    [FRAME + number(99, 1), field(1, field(1, b"a")) + number(2, 1), field(5, b"id"), b"\xff"],
)
def test_look_alike_has_no_closer_name(payload):
    assert closer_name(Chunk([payload])) is None


def test_examples_have_no_closer_name():
    assert closer_name(Chunk([example({"a": [1]})])) is None


def test_note_about_unknown_messages_names_the_waymo_type(tmp_path):
    assert "-r waymo_scenario" in tfr(write_records(tmp_path / "data", [SCENARIO])).err
