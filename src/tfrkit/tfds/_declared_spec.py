"""The parse spec that `tfr schema --tf` suggests for a folder."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader
from tfrkit._native import Chunk
from tfrkit._parse.spec import DTYPES, FixedLenFeature
from tfrkit._schema.schema import FeatureSchema, Schema
from tfrkit._schema.suggestion import suggest_spec
from tfrkit.tfds._declared import Declared
from tfrkit.tfds._example_spec import stored_tensors, to_example_spec


def parse_spec(found: Declared, schema: Schema) -> dict[str, Any]:
    """The suggested spec, with the declared shapes wherever the records bear them out."""
    spec, likely = suggest_spec(schema), {}
    for key, leaf in found.stored.items():
        if key in spec and key in schema.features:
            wanted = to_example_spec(stored_tensors(leaf)[key])
            if _may_read(wanted, schema.features[key], schema.records):
                likely[key] = wanted
    sizes = {key: math.prod(wanted.shape) for key, wanted in likely.items()}
    misfits = _indivisible(found, sizes, schema)
    return spec | {key: wanted for key, wanted in likely.items() if key not in misfits}


def _indivisible(found: Declared, sizes: Mapping[str, int], schema: Schema) -> set[str]:
    """The keys whose length in some record is not a multiple of their size.

    A schema has only the least and greatest lengths, so any between them take a pass.
    """
    wanted: list[Any] = [
        (key, False, feature.kind)
        for key, feature in schema.features.items()
        if sizes.get(key, 0) > 1 and feature.min_length != feature.max_length
    ]
    if not wanted:
        return set()

    def misfits(record_type: Any, chunk: Chunk) -> list[str]:
        columns = record_type.decoder.columns(chunk, wanted, closed=False)
        keys = enumerate(key for key, _, _ in wanted)
        return [key for column, key in keys if np.any(columns.row_splits(column) % sizes[key])]

    reader = Reader(found.inputs, Options(record="example", on_damage="skip"))
    # The pass that made the schema has told of any damage, and of unknown fields.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return set().union(*reader.window(0, schema.records).decode(misfits))


def _may_read(spec: Any, feature: FeatureSchema, records: int) -> bool:
    """Whether a spec reads the feature in every record, as far as its schema tells."""
    if feature.kind not in DTYPES or DTYPES[feature.kind] != spec.dtype:
        return False
    size, lengths = math.prod(spec.shape), {feature.min_length, feature.max_length}
    if isinstance(spec, FixedLenFeature):
        return feature.present - feature.no_kind == records and lengths == {size}
    return size > 0 and not any((length or 0) % size for length in lengths)
