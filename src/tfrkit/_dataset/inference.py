"""The pass that finds a dataset's schema."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from tfrkit._records.base import FeatureType, RecordType, StructType
from tfrkit._schema.survey import Survey

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._native import Chunk, Tally
    from tfrkit._schema.schema import Schema


def infer_schema(reader: Reader, survey: Survey | None = None) -> Schema:
    """From every record in the reader's window."""
    survey = survey or Survey()
    for chunk, tallies in reader.decode(tally_chunk, label="Finding the schema"):
        survey.add(chunk, tallies)
    record_type = reader.decoding.record_type
    schema = survey.schema(record_type.name, sampled=is_sample(reader, survey.records))
    if isinstance(record_type, StructType):
        columns = {column.name: str(column.type) for column in record_type.arrow_schema()}
        return replace(schema, columns=columns)
    return schema


def is_sample(reader: Reader, records: int) -> bool:
    """Whether a pass that met this many records may have left some out."""
    return reader.skip > 0 or records == reader.limit


def tally_chunk(record_type: RecordType, chunk: Chunk) -> tuple[Chunk, list[Tally]]:
    if isinstance(record_type, FeatureType):
        return chunk, record_type.decoder.survey(record_type.examples(chunk))
    record_type.check(chunk)
    return chunk, []
