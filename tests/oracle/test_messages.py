"""Our definitions, JSON and text against the classes that TensorFlow ships."""

import itertools
import json

import numpy as np
import pyarrow as pa
import pytest
import tensorflow as tf
from google.protobuf import json_format, text_format
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.core.util.event_pb2 import Event
from tensorflow_serving.apis.input_pb2 import ExampleListWithContext
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

import tfrkit
from tfrkit._native import Chunk
from tfrkit._records.base import Printing, Reading
from tfrkit._records.definitions import built_in, is_repeated
from tfrkit._records.recognition import fitting_name, named_type

from support.records import unframe, write_records

CLASSES = {
    "example": tf.train.Example,
    "sequence_example": tf.train.SequenceExample,
    "example_list": ExampleListWithContext,
    "prediction_log": PredictionLog,
    "event": Event,
    "graph": GraphDef,
}


def json_lines(name, payloads, **printing):
    record_type = named_type(name, None, Reading(strict=True))
    return list(
        map(json.loads, record_type.lines(Chunk(payloads), Printing(**printing)).splitlines())
    )


def outline(descriptor):
    return {
        field.number: (
            (field.name, field.json_name, field.type, is_repeated(field), field.has_presence),
            field.message_type and field.message_type.full_name,
            field.enum_type and {value.number: value.name for value in field.enum_type.values},
        )
        for field in descriptor.fields
    }


def test_definitions_have_every_field_that_tensorflow_has():
    pending, seen = [message.DESCRIPTOR for message in CLASSES.values()], set()
    while pending:
        theirs = pending.pop()
        seen.add(theirs)
        ours = built_in().standard_pool.FindMessageTypeByName(theirs.full_name)
        assert outline(ours) == outline(theirs)
        pending += {field.message_type for field in theirs.fields} - seen - {None}


def scalar(field, random):
    if field.enum_type:
        return int(random.choice(list(field.enum_type.values_by_number)))
    choices = {
        field.TYPE_STRING: ["", "name", 'é"\n'],
        field.TYPE_BYTES: [b"", b"\xff\x00", b"text"],
        field.TYPE_BOOL: [True, False],
        field.TYPE_FLOAT: [0.1, -1e-9, 3e20, float("inf")],
        field.TYPE_DOUBLE: [0.1, 1.6e9, -float("inf")],
    }.get(field.type, [0, 1, 2**31 - 1])
    return choices[random.integers(len(choices))]


def filled(message, random, depth=0):
    """Sets a random part of the fields."""
    message.SetInParent()
    for field in message.DESCRIPTOR.fields if depth < 9 else ():
        if random.random() < 0.5:
            continue
        held = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            key, value = field.message_type.fields
            if value.message_type:
                filled(held[scalar(key, random)], random, depth + 1)
            else:
                held[scalar(key, random)] = scalar(value, random)
        elif field.message_type:
            filled(held.add() if is_repeated(field) else held, random, depth + 1)
        elif is_repeated(field):
            held.extend([scalar(field, random), scalar(field, random)])
        else:
            setattr(message, field.name, scalar(field, random))
    return message


def random_messages(name):
    random = np.random.default_rng(0)
    messages = [filled(CLASSES[name](), random) for _ in range(300)]
    return messages, [message.SerializeToString() for message in messages]


@pytest.mark.parametrize("name", ["prediction_log", "event"])
def test_json_is_the_proto3_mapping(name):
    messages, payloads = random_messages(name)
    assert json_lines(name, payloads) == list(map(json_format.MessageToDict, messages))


@pytest.mark.parametrize("name", CLASSES)
def test_text_is_what_protobuf_prints(name):
    messages, payloads = random_messages(name)
    lines = named_type(name, None, Reading()).lines(Chunk(payloads), Printing(text=True))
    assert lines.decode() == "".join(f"{text_format.MessageToString(m)}\n" for m in messages)


@pytest.mark.parametrize("name", ["example_list", "prediction_log", "graph"])
def test_any_message_fits_its_columns(name, tmp_path):
    messages, payloads = random_messages(name)
    table = pa.table(tfrkit.open(write_records(tmp_path / "data", payloads), record=name))
    table.validate(full=True)
    for field in CLASSES[name].DESCRIPTOR.fields:
        if field.has_presence:
            assert table[field.name].is_valid().to_pylist() == [
                message.HasField(field.name) for message in messages
            ]


def test_every_kind_of_log_is_recognised():
    kinds = PredictionLog.DESCRIPTOR.oneofs_by_name["log_type"].fields
    for kind, with_metadata in itertools.product(kinds, (False, True)):
        log = PredictionLog(log_metadata={"model_spec": {"name": "m"}} if with_metadata else None)
        request = getattr(log, kind.name).request
        request = request.add() if kind.name == "predict_streamed_log" else request
        (
            request.tasks.add() if kind.name == "multi_inference_log" else request
        ).model_spec.name = "m"
        assert fitting_name(Chunk([log.SerializeToString()])) == "prediction_log", log


def test_graph_with_functions_is_recognised_and_its_constants_decoded():
    weights = np.arange(6, dtype=np.float32).reshape(2, 3)

    @tf.function(input_signature=[tf.TensorSpec([None, 2])], autograph=False)
    def model(x):
        return tf.cond(x[0, 0] > 0, lambda: x, lambda: -x) @ tf.constant(weights, name="w")

    payload = model.get_concrete_function().graph.as_graph_def().SerializeToString()
    assert fitting_name(Chunk([payload])) == "graph"
    nodes = {node["name"]: node for node in json_lines("graph", [payload], flat=True)}
    assert nodes["w"]["attr"]["value"]["tensor"]["values"] == weights.tolist()


def test_corpus_constants_are_those_that_tensorflow_decodes(corpus):
    paths = list(corpus.glob("bigdl/*.pb"))
    assert paths
    for path in paths:
        nodes = json_lines("graph", [path.read_bytes()], flat=True)
        for ours, theirs in zip(nodes, GraphDef.FromString(path.read_bytes()).node, strict=True):
            if theirs.op == "Const":
                decoded = ours["attr"]["value"]["tensor"]
                np.testing.assert_array_equal(
                    np.array(decoded["values"], decoded["dtype"]),
                    tf.make_ndarray(theirs.attr["value"].tensor),
                    strict=True,
                )


def test_corpus_events_flatten_to_the_values_that_tensorflow_reads(corpus):
    paths = list(corpus.glob("events/*/*"))
    assert paths
    for path in paths:
        payloads = unframe(path.read_bytes())
        values = [(e, value) for e in map(Event.FromString, payloads) for value in e.summary.value]
        for line, (event, value) in zip(
            json_lines("event", payloads, flat=True), values, strict=True
        ):
            assert list(line.values())[:3] == [event.step, event.wall_time, value.tag]
            if value.HasField("simple_value"):
                np.testing.assert_equal(np.float32(line["value"]), value.simple_value)
            elif value.tensor.dtype == tf.float32.as_datatype_enum:
                np.testing.assert_equal(np.float32(line["value"]), tf.make_ndarray(value.tensor))
