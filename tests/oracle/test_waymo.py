"""Our definitions of Waymo's messages and the hparams plugin's, against the generated classes."""

import random

import numpy as np
import pyarrow as pa
import pytest
from google.protobuf import json_format

import tfrkit
from tfrkit._records.definitions import built_in

from support import needs, random_messages
from support.in_process import tfr
from support.library_rows import as_row, cells_as_row, exactly
from support.records import write_records

CLASSES = {
    "waymo_frame": ("waymo_open_dataset.dataset_pb2", "Frame"),
    "waymo_scenario": ("waymo_open_dataset.protos.scenario_pb2", "Scenario"),
    "matrix": ("waymo_open_dataset.dataset_pb2", "MatrixInt32"),
    "hparams": ("tensorboard.plugins.hparams.plugin_data_pb2", "HParamsPluginData"),
}


def generated(name):
    module, class_name = CLASSES[name]
    return getattr(needs.module(module), class_name)


def outline(descriptor):
    return [
        (
            (field.number, field.name, field.type, field.default_value, field.has_presence),
            (field.is_packed, field.containing_oneof and field.containing_oneof.name),
            field.message_type and field.message_type.full_name,
            field.enum_type and {value.number: value.name for value in field.enum_type.values},
        )
        for field in descriptor.fields
    ]


@pytest.mark.parametrize("name", CLASSES)
def test_definitions_have_every_field_of_the_generated_classes(name):
    pending, seen = [generated(name).DESCRIPTOR], set()
    while pending:
        seen.add(theirs := pending.pop())
        assert outline(built_in().standard_pool.FindMessageTypeByName(theirs.full_name)) == outline(
            theirs
        )
        pending += {field.message_type for field in theirs.fields} - seen - {None}


def random_file(name, folder):
    rng, message_class = random.Random(0), generated(name)
    payloads = [random_messages.payload(rng, message_class.DESCRIPTOR) for _ in range(200)]
    return write_records(folder / "data", payloads), list(map(message_class.FromString, payloads))


@pytest.mark.parametrize("name", ["waymo_frame", "waymo_scenario"])
def test_rows_columns_and_json_are_what_the_generated_classes_hold(name, tmp_path):
    path, messages = random_file(name, tmp_path)
    dataset, expected = tfrkit.open(path, record=name), exactly(list(map(as_row, messages)))
    assert exactly(list(dataset)) == expected
    cells = pa.table(dataset).to_pylist()
    assert exactly([cells_as_row(row, messages[0].DESCRIPTOR) for row in cells]) == expected
    read_back = [
        json_format.ParseDict(line, generated(name)()) for line in tfr("-r", name, path).lines
    ]
    assert exactly(list(map(as_row, read_back))) == expected


def test_parsed_paths_are_what_a_loop_gives(tmp_path):
    path, scenarios = random_file("waymo_scenario", tmp_path)
    spec = {"tracks/states/center_x": tfrkit.VarLenFeature(np.float64)}
    (batch,) = tfrkit.open(path, record="waymo_scenario").parse(spec, batch_size=len(scenarios))
    assert exactly(batch["tracks/states/center_x"].to_list()) == exactly(
        [[state.center_x for track in each.tracks for state in track.states] for each in scenarios]
    )
