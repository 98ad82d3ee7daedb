"""features.json, in its old and new forms, as a flat list of the features that hold values."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeAlias

from tfrkit._errors import DataError
from tfrkit._tfds_info.info import parse_json
from tfrkit._tfds_info.leaf import Leaf, Level, Role, Shape

FEATURES_NAME = "features.json"
MAX_DEPTH = 100
SEQUENCES = ("Sequence", "Dataset")
# What looking into JSON of the wrong shape raises.
MALFORMED = (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError)

Node: TypeAlias = dict[str, Any]
_Content: TypeAlias = dict[str, Any]

_DTYPES = r"bool|string|u?int(8|16|32|64)|float(16|32|64)|bfloat16"
# The fields of TFDS's Feature message, of which one holds the content.
_CONTENT_KEYS = (
    "featuresDict", "sequence", "tensor", "classLabel", "image", "video", "audio", "boundingBox",
    "text", "translation",
)  # fmt: skip


def parse_features(text: bytes, path: str) -> tuple[Leaf, ...]:
    return leaves_of(parse_json(text, path), path)


def leaves_of(document: Any, path: str) -> tuple[Leaf, ...]:
    """A feature that cannot be read counts as one of an unknown class.

    A dict with nothing in it is a leaf too, which `is_empty_dict`.
    """
    try:
        leaves = tuple(_leaves(document, Leaf(())))
    except _MalformedError as error:
        raise DataError(str(error), path) from error
    # JSON can spell half of a surrogate pair, which no record's key holds.
    if name := next((leaf.key for leaf in leaves if re.search("[\ud800-\udfff]", leaf.key)), None):
        raise DataError(f"the name of feature {name!r} is not Unicode", path)
    if any(not leaf.path and leaf.role != "unknown" for leaf in leaves):
        raise DataError("its outermost feature is not a dict of features", path)
    return leaves


class _MalformedError(Exception):
    pass


def _leaves(node: Any, place: Leaf) -> Iterator[Leaf]:
    """The leaves of a node, each a copy of `place`, which says where the node is."""
    if len(place.path) + len(place.levels) > MAX_DEPTH:
        raise _MalformedError(f"features nest more than {MAX_DEPTH} deep")
    place = replace(place, class_name="")
    try:
        class_name, content, is_proto = unwrap(node)
        place = replace(place, class_name=class_name)
        if class_name == "FeaturesDict":
            members = content.get("features", {}) if is_proto else content
            for name, inner in members.items():
                yield from _leaves(inner, replace(place, path=(*place.path, name)))
            if place.path and not members:
                yield place
        elif class_name in SEQUENCES:
            # Protobuf leaves a length of 0 out.
            length = content.get("length", 0 if is_proto else None)
            yield from _leaves(content["feature"], _within(place, _dimension(length)))
        else:
            fields = {camel_case(name): value for name, value in content.items()}
            yield from _CLASSES.get(class_name, _unknown)(fields, place)
    except MALFORMED as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        if not place.path:
            raise _MalformedError(f"the outermost feature cannot be read ({reason})") from error
        yield replace(place, class_name=f"{place.class_name or 'unreadable'}: {reason}")


def unwrap(node: Any) -> tuple[str, _Content, bool]:
    """The class, its content, and whether that is a protobuf message as JSON."""
    if not isinstance(node, dict):
        raise ValueError("it is not a JSON object")
    if "type" in node:
        name, content, is_proto = node["type"], node["content"], bool(node.get("proto_cls"))
    else:
        node = {camel_case(key): value for key, value in node.items()}
        name, is_proto = node["pythonClassName"], "jsonFeature" not in node
        found: Any = next((node[key] for key in _CONTENT_KEYS if key in node), {})
        content = found if is_proto else node["jsonFeature"].get("json", {})
    content = json.loads(content) if isinstance(content, str) else content
    return name.rpartition(".")[2], content, is_proto


def camel_case(name: str) -> str:
    return re.sub(r"_([a-z])", lambda match: match[1].upper(), name)


def _within(place: Leaf, length: int | None) -> Leaf:
    return replace(place, levels=(*place.levels, Level(place.path, length, place.class_name)))


def _dimension(value: Any) -> int | None:
    if value is not None and not re.fullmatch(r"-1|\d{1,18}", str(value)):
        raise ValueError(f"{value!r} is not a dimension")
    return None if value is None or int(value) < 0 else int(value)


def _shape(content: _Content, default: Shape = ()) -> Shape:
    shape = content.get("shape") or default
    dimensions = shape.get("dimensions", ()) if isinstance(shape, dict) else shape
    if not isinstance(dimensions, list | tuple):
        raise ValueError(f"{dimensions!r} is not a list of dimensions")
    return tuple(map(_dimension, dimensions))


def _dtype(name: Any) -> str:
    if not re.fullmatch(_DTYPES, str(name)):
        raise ValueError(f"TFDS does not store the dtype {name!r}")
    return str(name)


def _unknown(content: _Content, place: Leaf) -> Iterator[Leaf]:
    yield place


def _tensor(content: _Content, place: Leaf, role: Role = "tensor") -> Iterator[Leaf]:
    encoding: Any = (content.get("encoding") or "none").lower()
    is_complex = encoding != "none" and content["dtype"] in ("complex64", "complex128")
    dtype = content["dtype"] if is_complex else _dtype(content["dtype"])
    if encoding not in (("none",) if dtype == "string" else ("none", "bytes", "zlib")):
        raise ValueError(f"TFDS has no encoding {encoding!r} for {dtype}")
    shape, optional = _shape(content), content.get("optional") is True
    # Nothing stored says where one unknown dimension would end and the next begin.
    unknown = shape.count(None) + (len(place.lengths) > 1 or place.lengths == (None,))
    if encoding == "none" and unknown > 1:
        yield replace(place, class_name=f"{place.class_name} with several unknown dimensions")
    else:
        yield replace(
            place, role=role, dtype=dtype, shape=shape, encoding=encoding, optional=optional
        )


def _text(content: _Content, place: Leaf) -> Iterator[Leaf]:
    if content.get("useEncoder"):
        return _tensor({"dtype": "int64", "shape": [None]}, place)
    return _tensor({"dtype": "string"}, place, "text")


def _label(content: _Content, place: Leaf) -> Iterator[Leaf]:
    yield replace(_with_classes(content, place), role="label", dtype="int64")


def _with_classes(content: _Content, place: Leaf) -> Leaf:
    count = int(content.get("numClasses") or 0) or None
    return replace(place, has_classes=True, class_count=count)


def _box(content: _Content, place: Leaf) -> Iterator[Leaf]:
    box_format = str(content.get("bboxFormat") or "REL_YXYX")
    yield replace(place, role="box", dtype="float32", shape=(4,), box_format=box_format)


def _audio(content: _Content, place: Leaf) -> Iterator[Leaf]:
    place = replace(place, sample_rate=int(content.get("sampleRate") or 0) or None)
    if content.get("lazyDecode"):
        return iter([replace(place, role="audio", encoding="file")])
    return _tensor({"dtype": "int64", "shape": [None]} | content, place, "audio")


def _image(content: _Content, place: Leaf, role: Role = "image") -> Iterator[Leaf]:
    dtype, shape = _dtype(content.get("dtype") or "uint8"), _shape(content, (None, None, 3))
    if dtype not in ("uint8", "uint16", "float32") or len(shape) not in (3, 4):
        raise ValueError(f"an image cannot be {dtype} with {len(shape)} dimensions")
    if shape[-1] not in (None, 0, 1, 2, 3, 4):
        raise ValueError(f"an image cannot have {shape[-1]} channels")
    # TensorFlow takes 0 channels to mean as many as the file has.
    shape = (*shape[:-1], shape[-1] or None)
    place = replace(place, is_jpeg=content.get("encodingFormat") == "jpeg")
    yield replace(place, role=role, dtype=dtype, shape=shape, encoding="image")


def _labeled_image(content: _Content, place: Leaf) -> Iterator[Leaf]:
    shape = _shape(content, (None, None, 1))
    return _image(content | {"shape": shape}, _with_classes(content.get("label", {}), place))


def _video(content: _Content, place: Leaf) -> Iterator[Leaf]:
    length, *frame = _shape(content, (None, None, None, 3))
    return _image(content | {"shape": frame}, _within(place, length), "video")


def _texts(names: Any, place: Leaf) -> Iterator[Leaf]:
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError(f"{names!r} is not a list of languages")
    for name in names:
        yield replace(place, path=(*place.path, name), class_name="Text", role="text")


_CLASSES: dict[str, Callable[[_Content, Leaf], Iterator[Leaf]]] = {
    "Audio": _audio,
    "BBox": _box,
    "BBoxFeature": _box,
    "ClassLabel": _label,
    "Image": _image,
    "LabeledImage": _labeled_image,
    "Scalar": _tensor,
    "Tensor": _tensor,
    "Text": _text,
    "Translation": lambda content, place: _texts(content["languages"], place),
    "TranslationVariableLanguages": lambda _, place: _texts(
        ["language", "translation"], _within(place, None)
    ),
    "Video": _video,
}
