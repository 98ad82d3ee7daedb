"""The core's decoder against the protobuf library, on random definitions and payloads."""

import json
import random

import numpy as np
import pytest
from google.protobuf import __version__ as protobuf_version
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

from tfrkit._native import Chunk, Selection, WrongType
from tfrkit._records.base import Printing, Reading
from tfrkit._records.definitions import Definitions
from tfrkit._records.message import UserMessage

from support import random_messages
from support.library_rows import as_json, as_row, cells_as_row, exactly, is_list, is_map


class Case:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        syntaxes = random_messages.SYNTAXES
        self.file = random_messages.definition(rng, syntaxes[seed % len(syntaxes)])
        self.message_class = random_messages.message_class(self.file)
        self.descriptor = self.message_class.DESCRIPTOR
        self.payloads = [random_messages.payload(rng, self.descriptor) for _ in range(15)]
        self.messages = list(map(self.message_class.FromString, self.payloads))
        self.chunk = Chunk(self.payloads)
        self.ours = self.record_type()

    def record_type(self, *select):
        definitions = Definitions([FileDescriptorProto.FromString(self.file.SerializeToString())])
        reading = Reading(selection=Selection(select) if select else None)
        return UserMessage(reading, definitions, random_messages.ROOT)


@pytest.fixture(scope="module", params=range(36))
def case(request):
    return Case(request.param)


def test_rows_hold_what_protobuf_reads(case):
    assert exactly(list(case.ours.rows(case.chunk))) == exactly(list(map(as_row, case.messages)))
    assert case.ours.unknown_field() is None


def test_json_holds_what_protobuf_reads(case):
    lines = bytes(case.ours.lines(case.chunk, Printing())).split(b"\n")[:-1]
    assert exactly(list(map(json.loads, lines))) == exactly(list(map(as_json, case.messages)))


def test_columns_hold_what_protobuf_reads(case):
    batch = case.ours.batch(case.chunk)
    batch.validate(full=True)
    rows = [cells_as_row(cells, case.descriptor) for cells in batch.to_pylist()]
    assert exactly(rows) == exactly(list(map(as_row, case.messages)))


def random_path(case):
    fields, descriptor = [], case.descriptor
    while descriptor and descriptor.fields and len(fields) < 5:
        fields.append(case.rng.choice(list(descriptor.fields)))
        descriptor = not is_map(fields[-1]) and fields[-1].message_type
    return fields


def narrowed(row, fields):
    if not fields:
        return row
    if isinstance(row, list):
        return [narrowed(item, fields) for item in row]
    return {name: narrowed(row[name], fields[1:]) for name in row if name == fields[0].name}


def test_selected_path_is_that_part_of_the_whole(case):
    for fields in (random_path(case) for _ in range(4)):
        ours = case.record_type("/".join(field.name for field in fields))
        expected = [narrowed(as_row(message), fields) for message in case.messages]
        assert exactly(list(ours.rows(case.chunk))) == exactly(expected)
        assert ours.batch(case.chunk).schema.names == [fields[0].name]
        assert ours.reading.selection.unmatched() == []


def values_at(value, fields):
    if not fields:
        return [value.encode() if isinstance(value, str) else value]
    held = getattr(value, fields[0].name)
    items = held if is_list(fields[0]) else [held]
    return [leaf for item in items for leaf in values_at(item, fields[1:])]


def test_values_at_a_path_are_those_of_attribute_access(case):
    dtypes = [None, "i4", "i8", "u4", "u8", "f8", "f4", "?", "i4", "O"]
    for fields in (random_path(case) for _ in range(8)):
        if fields[-1].message_type:
            continue
        path, dtype = "/".join(field.name for field in fields), dtypes[fields[-1].cpp_type]
        columns = case.ours.path_columns(case.chunk, ((path, np.dtype(dtype)),))
        found = np.split(columns.values(0), columns.row_splits(0)[1:-1])
        expected = [np.array(values_at(message, fields), dtype) for message in case.messages]
        assert [repr(each.tolist()) for each in found] == [repr(e.tolist()) for e in expected]


@pytest.mark.skipif(
    int(protobuf_version.split(".")[0]) < 5, reason="older parsers let some broken payloads through"
)
def test_payload_is_refused_exactly_where_protobuf_refuses_it(case):
    for _ in range(60):
        whole = random_messages.payload(case.rng, case.descriptor, odd=True)
        payload = whole[: case.rng.choice([None, case.rng.randint(0, len(whole))])]
        try:
            case.message_class.FromString(payload)
        except DecodeError:
            with pytest.raises(WrongType):
                case.ours.check(Chunk([payload]))
        else:
            case.ours.check(Chunk([payload]))
