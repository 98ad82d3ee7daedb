"""The features of a spec that would decode a dataset's images, tensors and raw pixels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from tfrkit._content.description import Content, judge
from tfrkit._content.images import DECODED_FORMATS
from tfrkit._native import Chunk
from tfrkit._records.base import FeatureType
from tfrkit._records.fill import NoRoomError, shared_fill_limit
from tfrkit._records.type_names import type_name
from tfrkit._schema.schema import Schema

_STEPS_TRIED = 4


def suggest_decoders(schema: Schema, record_type: FeatureType, sample: Chunk) -> Iterator[str]:
    """A line of Python for each feature with one binary value in every record, or every step."""
    rows = list(record_type.rows(sample))
    contexts = [row["context"] for row in rows] if record_type.sequence else rows
    for is_list, features in ((False, schema.features), (True, schema.feature_lists)):
        for name, feature in features.items():
            is_single = feature.min_length == feature.max_length == 1 and not feature.no_kind
            if feature.kind != "bytes" or not is_single or feature.present < schema.records:
                continue
            found = [
                judge(values[0], context, name)
                for row, context in zip(rows, contexts, strict=True)
                for values in (
                    row["feature_lists"][name][:_STEPS_TRIED] if is_list else [context[name]]
                )
            ]
            decoder = _image(found) if feature.content == "image" else _raw(found) or _tensor(found)
            if decoder:
                yield f"{name!r}: tfrkit.{decoder}"


def _image(found: list[Content]) -> str | None:
    blobs = [each.format for each in found if each.format]
    if not blobs or any(blob.format.upper() not in DECODED_FORMATS for blob in blobs):
        return None
    if len({(blob.height, blob.width) for blob in blobs}) > 1:
        return "ImageFeature((224, 224)),  # sizes differ, so choose one"
    return f"ImageFeature(),  # {blobs[0]}"


def _raw(found: list[Content]) -> str | None:
    raws = [each.raw for each in found if each.raw]
    if len(raws) < len(found) or not (shape := _shared([(raw.dtype, raw.shape) for raw in raws])):
        return None
    note = "  # the dtype is a guess" if raws[0].item_size > 1 else ""
    return f"RawFeature({shape}),{note}" if shape.count("None") < 2 else None


def _tensor(found: list[Content]) -> str | None:
    with suppress(NoRoomError), shared_fill_limit():
        tensors = (each.tensor for each in found)
        forms = [(type_name(tensor), tensor.shape) for tensor in tensors if tensor is not None]
        if len(forms) == len(found) and (shape := _shared(forms)):
            return f"TensorFeature({shape}),"
    return None


def _shared(forms: Sequence[tuple[str, tuple[int, ...]]]) -> str | None:
    """The arguments `shape, dtype` that fit all of these dtypes and shapes."""
    if len({(dtype, len(shape)) for dtype, shape in forms}) != 1:
        return None
    sides = zip(*(shape for _, shape in forms), strict=True)
    return f"{[sizes[0] if len(set(sizes)) == 1 else None for sizes in sides]}, {forms[0][0]!r}"
