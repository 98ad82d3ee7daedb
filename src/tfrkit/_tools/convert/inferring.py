"""TFDS features under which records that declare none can be read as they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

from tfrkit._content import png
from tfrkit._content.blobs import identify
from tfrkit._dataset.image_files import LABEL, ImageFiles, shared_classes
from tfrkit._dataset.inference import infer_schema
from tfrkit._errors import DataError, UsageError
from tfrkit._framing.file_formats import by_signature
from tfrkit._records.base import FeatureType
from tfrkit._schema.schema import FeatureSchema, refuse_mixed
from tfrkit._schema.survey import Survey
from tfrkit._tables.losses import Losses
from tfrkit._tfds_info.declaration import Declaration
from tfrkit._tfds_info.labels import format_labels
from tfrkit._tfds_info.leaf import Leaf
from tfrkit._tfds_info.nodes import in_sequences, make_node
from tfrkit._tools.convert.subset import check_some_selected
from tfrkit.tfds._features import ClassLabel

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._native import Chunk, Tally
    from tfrkit._tfds_info.features import Node

_DTYPES = {"int64": "int64", "float": "float32", "bytes": "string", None: "string"}
# Those that TFDS decodes to one frame, with every TensorFlow.
_DECODED = {"JPEG", "PNG", "BMP"}
_PNG_COLOUR_TYPE = slice(25, 26)
_PNG_CHANNELS = {b"\0": 1, b"\4": 4, b"\6": 4}


def infer_declaration(reader: Reader) -> Declaration:
    """It takes a pass. Names stay as they are, slashes and all."""
    record_type = reader.record_type()
    if not isinstance(record_type, FeatureType) or record_type.sequence:
        raise UsageError(
            f"a dataset's folder holds Examples, and these are {record_type.name} records."
        )
    survey = _ImageSurvey(record_type)
    schema = infer_schema(reader, survey)
    refuse_mixed(schema)
    if schema.records and reader.decoding.selection:
        check_some_selected(reader.options.select, reader.decoding.selection.unmatched())
    if not schema.features:
        raise DataError("there are no records with features to write, and a dataset needs one.")
    losses, nodes = Losses(), {}
    for name, facts in schema.features.items():
        images = survey.images.get(name) if facts.content == "image" else None
        if images and (obstacle := images.obstacle):
            losses.tell(name, "image", f"it is declared as bytes and not as images, as {obstacle}")
            images = None
        is_absent = facts.present - facts.no_kind < schema.records
        if is_absent:
            losses.tell(
                name, "absent", "it is declared as a list, which is empty where it is absent"
            )
        is_fixed = not is_absent and facts.min_length == facts.max_length
        nodes[name] = _node(facts, (is_fixed and facts.max_length) or None, images)
    files = {}
    label = dict(reader.options.renames).get(LABEL, LABEL)
    if label in nodes and (classes := shared_classes(reader.inputs.files)):
        if not all(isinstance(file, ImageFiles) and file.classes for file in reader.inputs.files):
            raise UsageError("images in class folders cannot be merged with input that has none.")
        nodes[label] = make_node("ClassLabel", numClasses=str(len(classes)))
        files[Leaf((label,)).labels_name] = format_labels(ClassLabel(classes).names)
    return Declaration(make_node("FeaturesDict", features=nodes), files)


def covers(theirs: Declaration, inferred: Declaration) -> bool:
    """Whether the records behind the inferred features can be read under the others too."""
    ours = {leaf.key: leaf for leaf in inferred.leaves}

    def holds(leaf: Leaf) -> bool:
        own = ours.get(leaf.key)
        is_list = leaf.full_shape == (None,) if leaf.role != "image" else leaf.lengths == (None,)
        if own is None or not is_list or leaf.optional or leaf.has_classes or own.has_classes:
            return own is None and is_list
        if leaf.role == "image":
            return (own.role, own.shape, own.dtype) == ("image", leaf.shape, leaf.dtype)
        return leaf.encoding == "none" and leaf.dtype == (
            "string" if own.role == "image" else own.dtype
        )

    by_key = {leaf.key: leaf for leaf in theirs.leaves}
    return all(key in by_key and holds(by_key[key]) for key in theirs.differences(inferred))


def _node(facts: FeatureSchema, length: int | None, images: _Images | None) -> Node:
    shape = () if length == 1 else (length,)
    if images:
        return in_sequences(images.node(), shape)
    if facts.content == "text":
        return in_sequences(make_node("Text"), shape)
    assert facts.kind != "mixed"
    return make_node("Tensor", shape, dtype=_DTYPES[facts.kind], encoding="none")


@dataclass
class _Images:
    """What the headers of one feature's images say."""

    formats: set[str] = field(default_factory=set)
    channels: set[int] = field(default_factory=set)
    is_deep: bool = False
    is_uneven: bool = False

    def add(self, values: Sequence[bytes]) -> None:
        """One record's."""
        blobs = list(map(identify, values))
        self.is_uneven |= len({blob and (blob.height, blob.width) for blob in blobs}) > 1
        for data, blob in zip(values, blobs, strict=True):
            form = blob.format if blob and blob.width else "empty or cut short"
            self.formats.add(form)
            self.channels.add(_PNG_CHANNELS.get(data[_PNG_COLOUR_TYPE], 3) if form == "PNG" else 3)
            self.is_deep |= png.is_deep(data)

    @property
    def obstacle(self) -> str | None:
        """Why TFDS would fail to decode them."""
        if odd := sorted(self.formats - _DECODED):
            return f"some are {' or '.join(odd)}"
        return "those of one record differ in size" if self.is_uneven else None

    def node(self) -> Node:
        are_png = self.formats == {"PNG"}
        channels = max(self.channels) if are_png else 3
        dtype = "uint16" if are_png and self.is_deep else "uint8"
        return make_node("Image", (None, None, channels), dtype=dtype)


class _ImageSurvey(Survey):
    def __init__(self, record_type: FeatureType) -> None:
        super().__init__()
        self.images: dict[str, _Images] = {}
        self._record_type = record_type

    def add(self, chunk: Chunk, tallies: Sequence[Tally]) -> None:
        super().add(chunk, tallies)
        for tally in tallies:
            if tally.kinds.keys() != {"bytes"} or tally.text_values:
                continue
            # With no heads, all its values here are empty.
            if not tally.binary_heads or by_signature(tally.binary_heads[:20]):
                self._look(chunk, tally.name)

    def _look(self, chunk: Chunk, name: str) -> None:
        kind, images = self._record_type, self.images.setdefault(name, _Images())
        columns = kind.decoder.columns(kind.examples(chunk), [(name, False, "bytes")], closed=False)
        values = columns.values(0).tolist()
        for start, stop in pairwise(columns.row_splits(0).tolist()):
            images.add(values[start:stop])
