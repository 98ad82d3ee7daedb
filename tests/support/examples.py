"""Example and SequenceExample as the protobuf library builds and reads them.

Plain values stand for features: a list of int, float or bytes (or str); None for no kind; and
`Empty("int64")` for an empty list of that kind.
"""

from dataclasses import dataclass

from google.protobuf import descriptor_pb2, message_factory

from support.records import write_records

_Field = descriptor_pb2.FieldDescriptorProto


def _define():
    file = descriptor_pb2.FileDescriptorProto(name="example.proto", package="t", syntax="proto3")

    def add(message, name, number, kind, repeated=False, **more):
        label = _Field.LABEL_REPEATED if repeated else _Field.LABEL_OPTIONAL
        typed = (
            {"type": _Field.TYPE_MESSAGE, "type_name": kind}
            if isinstance(kind, str)
            else {"type": kind}
        )
        message.field.add(name=name, number=number, label=label, **typed, **more)

    feature = file.message_type.add(name="Feature")
    feature.oneof_decl.add(name="kind")
    kinds = {"Bytes": _Field.TYPE_BYTES, "Float": _Field.TYPE_FLOAT, "Int64": _Field.TYPE_INT64}
    for number, (name, kind) in enumerate(kinds.items(), 1):
        add(file.message_type.add(name=f"{name}List"), "value", 1, kind, repeated=True)
        add(feature, f"{name.lower()}_list", number, f"{name}List", oneof_index=0)
    add(file.message_type.add(name="FeatureList"), "feature", 1, "Feature", repeated=True)
    for name, value in (("feature", "Feature"), ("feature_list", "FeatureList")):
        holder = file.message_type.add(name=f"{value}s")
        entry = holder.nested_type.add(name=f"{value}Entry", options={"map_entry": True})
        add(entry, "key", 1, _Field.TYPE_STRING)
        add(entry, "value", 2, value)
        add(holder, name, 1, entry.name, repeated=True)
    add(file.message_type.add(name="Example"), "features", 1, "Features")
    sequence = file.message_type.add(name="SequenceExample")
    add(sequence, "context", 1, "Features")
    add(sequence, "feature_lists", 2, "FeatureLists")
    classes = message_factory.GetMessages([file])
    return classes["t.Example"], classes["t.SequenceExample"]


Example, SequenceExample = _define()


@dataclass(frozen=True)
class Empty:
    kind: str


def _fill(feature, values):
    feature.SetInParent()
    if isinstance(values, Empty):
        getattr(feature, f"{values.kind}_list").SetInParent()
    elif values is not None:
        values = [value.encode() if isinstance(value, str) else value for value in values]
        kind = {int: "int64", float: "float", bytes: "bytes"}[type(values[0])]
        getattr(feature, f"{kind}_list").value.extend(values)


def _plain(feature):
    kind = feature.WhichOneof("kind")
    return kind and (list(getattr(feature, kind).value) or Empty(kind.removesuffix("_list")))


def example(features):
    """A serialized Example, keys in name order."""
    message = Example()
    for name, values in features.items():
        _fill(message.features.feature[name], values)
    return message.SerializeToString(deterministic=True)


def sequence_example(context, feature_lists):
    message = SequenceExample()
    for name, values in context.items():
        _fill(message.context.feature[name], values)
    for name, steps in feature_lists.items():
        feature_list = message.feature_lists.feature_list[name]
        for values in steps:
            _fill(feature_list.feature.add(), values)
    return message.SerializeToString(deterministic=True)


def read_example(payload):
    features = Example.FromString(payload).features.feature
    return {name: _plain(feature) for name, feature in features.items()}


def read_sequence_example(payload):
    message = SequenceExample.FromString(payload)
    lists = message.feature_lists.feature_list
    return (
        {name: _plain(feature) for name, feature in message.context.feature.items()},
        {name: [_plain(step) for step in steps.feature] for name, steps in lists.items()},
    )


def write_examples(path, rows):
    return write_records(path, [example(row) for row in rows])


def plain_values(values):
    """One feature of a tfrkit row, in the plain form."""
    if values is None:
        return None
    if isinstance(values, list):
        return values or Empty("bytes")
    return values.tolist() or Empty({"int64": "int64", "float32": "float"}[values.dtype.name])


def plain_row(row):
    return {name: plain_values(values) for name, values in row.items()}
