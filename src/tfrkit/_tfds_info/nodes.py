"""The nodes of features.json in the form that TFDS writes today: made, taken apart and changed."""

from __future__ import annotations

import json
from typing import Any

from tfrkit._tfds_info.features import MALFORMED, SEQUENCES, Node, camel_case, unwrap
from tfrkit._tfds_info.leaf import Shape

# The classes that we make: the module that TFDS finds each in, and the field for its content.
_MADE = {
    "ClassLabel": ("class_label_feature", "classLabel"),
    "Dataset": ("dataset_feature", "sequence"),
    "FeaturesDict": ("features_dict", "featuresDict"),
    "Image": ("image_feature", "image"),
    "Sequence": ("sequence_feature", "sequence"),
    "Tensor": ("tensor_feature", "tensor"),
    "Text": ("text_feature", "text"),
    "Video": ("video_feature", "video"),
}
_DOCS = ("description", "valueRange")


def make_node(class_name: str, shape: Shape | None = None, **content: Any) -> Node:
    module, field = _MADE[class_name]
    if shape is not None:
        content["shape"] = {"dimensions": list(map(_size_text, shape))} if shape else {}
    name = f"tensorflow_datasets.core.features.{module}.{class_name}"
    return {"pythonClassName": name, field: content}


def in_sequences(node: Node, lengths: Shape, class_name: str = "Sequence") -> Node:
    for length in reversed(lengths):
        node = make_node(class_name, feature=node, length=_size_text(length))
    return node


def modern(node: Any) -> Any:
    """The same feature, however old its form. What cannot be read is left as it is."""
    try:
        class_name, content, is_proto = unwrap(node)
        if class_name == "FeaturesDict":
            members = content.get("features", {}) if is_proto else content
            inner = {name: modern(member) for name, member in members.items()}
            body: Node = {"featuresDict": {"features": inner} if inner else {}}
        elif class_name in SEQUENCES:
            length = {} if is_proto else {"length": _size_text(content.get("length"))}
            body = {"sequence": content | length | {"feature": modern(content["feature"])}}
        elif "type" not in node:
            return node
        elif is_proto:
            # `tensorflow_datasets.ImageFeature` is held in `image`.
            message = node["proto_cls"].rpartition(".")[2].removesuffix("Feature")
            body = {message[0].lower() + message[1:]: content}
        else:
            body = {"jsonFeature": {"json": json.dumps(content)}}
    except (*MALFORMED, IndexError):
        return node
    fields = {camel_case(key): value for key, value in node.items()}
    return (
        {"pythonClassName": fields.get("type") or fields["pythonClassName"]} | body | _docs(fields)
    )


def members_of(node: Node) -> dict[str, Node] | None:
    """What a modern node holds by name, through any sequences. None unless its value is a dict."""
    try:
        class_name, content, _ = unwrap(node)
        if class_name in SEQUENCES:
            return members_of(content["feature"])
        if class_name == "FeaturesDict":
            return dict(content.get("features", {}))
        if class_name == "Translation":
            return dict.fromkeys(content["languages"], make_node("Text"))
    except MALFORMED:
        return None
    if class_name == "TranslationVariableLanguages":
        return dict.fromkeys(("language", "translation"), in_sequences(make_node("Text"), (None,)))
    return None


def with_members(node: Node, members: dict[str, Node]) -> Node:
    """A translation whose members change becomes a plain dict, which is stored the same way."""
    if members == members_of(node):
        return node
    if "sequence" in node:
        inner = with_members(node["sequence"]["feature"], members)
        return node | {"sequence": node["sequence"] | {"feature": inner}}
    return make_node("FeaturesDict", features=members) | _docs(node)


def sequence_classes(node: Node) -> list[str]:
    """Those around a node that has members, outermost first."""
    class_name, content, _ = unwrap(node)
    return [class_name, *sequence_classes(content["feature"])] if class_name in SEQUENCES else []


def _docs(node: Node) -> Node:
    return {key: node[key] for key in _DOCS if key in node}


def _size_text(size: int | None) -> str:
    return str(-1 if size is None else size)
