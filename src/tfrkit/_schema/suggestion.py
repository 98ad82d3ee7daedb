"""The parse spec that fits a schema, as objects and as TensorFlow source."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from tfrkit._parse.spec import (
    DTYPES,
    Feature,
    FixedLenFeature,
    FixedLenSequenceFeature,
    RaggedFeature,
    VarLenFeature,
    no_features,
)
from tfrkit._records.type_names import type_name
from tfrkit._schema.schema import true_shapes

if TYPE_CHECKING:
    from tfrkit._schema.schema import FeatureSchema, Schema


def suggest_spec(schema: Schema) -> dict[str, Any]:
    """Leaves out mixed features, which no spec reads. It never makes up a default value."""
    if schema.columns:
        raise no_features(schema.record_type)
    features, lists = (
        {name: fit(feature, schema) for name, feature in group.items() if feature.kind != "mixed"}
        for group, fit in ((schema.features, _fit_feature), (schema.feature_lists, _fit_list))
    )
    for name, shape in true_shapes(schema).items():
        if isinstance(flat := features.get(name), FixedLenFeature):
            features[name] = FixedLenFeature(list(shape), flat.dtype)
    if lists or schema.record_type == "sequence_example":
        return {"context": features, "feature_lists": lists}
    return dict(features)


def _fit_feature(feature: FeatureSchema, schema: Schema) -> Feature:
    shape = _fixed_shape(feature)
    if shape is None or feature.present < schema.records:
        return VarLenFeature(_dtype(feature))
    return FixedLenFeature(shape, _dtype(feature))


def _fit_list(feature: FeatureSchema, schema: Schema) -> Feature:
    shape = _fixed_shape(feature)
    if shape is None:
        return RaggedFeature(_dtype(feature))
    return FixedLenSequenceFeature(shape, _dtype(feature), feature.present < schema.records)


def _fixed_shape(feature: FeatureSchema) -> list[int] | None:
    length = feature.max_length
    if feature.no_kind or not length or feature.min_length != length:
        return None
    return [] if length == 1 else [length]


def _dtype(feature: FeatureSchema) -> np.dtype[Any]:
    """Any dtype reads a feature that never has a kind."""
    return DTYPES["bytes" if feature.kind is None or feature.kind == "mixed" else feature.kind]


def tensorflow_source(spec: Mapping[str, Any]) -> str:
    """Python that sets `features` to the same spec in the classes of `tf.io`."""
    return "\n".join(["import tensorflow as tf", "", "features = {", *_entries(spec, 1), "}"])


def _entries(spec: Mapping[str, Any], depth: int) -> Iterator[str]:
    indent = "    " * depth
    for name, value in spec.items():
        if isinstance(value, Mapping):
            yield f"{indent}{_source(name)}: {{"
            yield from _entries(value, depth + 1)
            yield f"{indent}}},"
        else:
            yield f"{indent}{_source(name)}: {_source(value)},"


def _source(value: Any) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else ascii(value)
    if isinstance(value, np.dtype):
        return f"tf.{type_name(value)}"
    if isinstance(value, np.ndarray | np.generic):
        return _source(value.tolist())
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_source, value))}]"
    if isinstance(value, float) and not np.isfinite(value):
        return f'float("{value}")'
    if hasattr(value, "__dataclass_fields__"):
        return f"tf.io.{type(value).__qualname__}({', '.join(_arguments(value))})"
    return repr(value)


def _arguments(feature: Any) -> Iterator[str]:
    for field in fields(feature):
        value = getattr(feature, field.name)
        if field.default is MISSING:
            yield _source(value)
        elif value is not None and (field.default is None or value != field.default):
            yield f"{field.name}={_source(value)}"
