"""`tfr schema`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from textwrap import shorten
from typing import TYPE_CHECKING, Any

import click

from tfrkit._cli.file_layouts import layout_lines
from tfrkit._cli.layout import encoded, heading, one_line, sample_note, table, write_json
from tfrkit._cli.log_tags import run_lines, with_runs
from tfrkit._cli.options import inputs_argument, json_option, number_option, reading_options
from tfrkit._cli.terminal import say, write
from tfrkit._dataset.inference import infer_schema
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import open_reader
from tfrkit._errors import UsageError, counted
from tfrkit._framing.stored_as import stored_as
from tfrkit._records.base import FeatureType, RecordType
from tfrkit._schema.schema import FeatureSchema, Schema, refuse_mixed, span_text, true_shapes
from tfrkit._schema.survey import Survey

if TYPE_CHECKING:
    from tfrkit._native import Chunk
    from tfrkit._storage.inputs import Inputs
    from tfrkit.tfds._declared import Declared

_TYPE_WIDTH, _MORE = 400, " ... (whole in --json)"


@click.command("schema")
@json_option
@click.option("--tf", "as_spec", is_flag=True, help="Print a parse spec for TensorFlow.")
@number_option
@reading_options
@inputs_argument
def command(
    paths: list[str], reading: dict[str, Any], as_json: bool, as_spec: bool, number: int | None
) -> None:
    """Print every feature's kind, presence and lengths, from all records.

    Example: tfr schema --tf 'train-*.tfrecord'
    """
    if as_json and as_spec:
        raise UsageError("give --json or --tf, not both.")
    reader = open_reader(paths, Options(**reading), every_split=True).window(0, number)
    declared = declared_by(reader.inputs)
    reader, runs = with_runs(reader)
    schema = infer_schema(reader, survey := Survey())
    files = list(map(stored_as, reader.decoding.origins.values()))
    if schema.sampled:
        say(sample_note(schema.records))
    if as_spec:
        write(encoded(_spec_lines(schema, declared)))
        refuse_mixed(schema)
    elif as_json:
        document = asdict(schema) | {"files": list(map(asdict, files))}
        if shapes := true_shapes(schema):
            document["true_shapes"] = shapes
        if runs is not None:
            document["runs"] = {
                run: {tag: asdict(tags[tag]) for tag in tags} for run, tags in runs.items()
            }
        if declared:
            from tfrkit.tfds._describing import to_json

            document["tfds"] = to_json(declared)
        write_json(document)
    else:
        tree = []
        if declared:
            from tfrkit.tfds._describing import tree_lines

            tree = [*tree_lines(declared), ""]
        advice = _decoder_lines(schema, reader.decoding.record_type, survey.first_records)
        layouts = ["", *lines] if (lines := list(layout_lines(files))) else []
        tags = [] if runs is None else run_lines(runs)
        write(encoded([*tree, *_lines(schema), *tags, *layouts, *advice]))


def declared_by(inputs: Inputs) -> Declared | None:
    if not inputs.tfds:
        return None
    from tfrkit.tfds._declared import declared

    return declared(inputs)


def _spec_lines(schema: Schema, declared: Declared | None) -> Iterator[str]:
    from tfrkit._schema.suggestion import suggest_spec, tensorflow_source
    from tfrkit.tfds._declared_spec import parse_spec

    yield tensorflow_source(parse_spec(declared, schema) if declared else suggest_spec(schema))
    if schema.record_type == "sequence_example":
        yield "# Pass both parts to tf.io.parse_sequence_example."
    if schema.sampled:
        yield f"# Note: {sample_note(schema.records)}"
    for name, _ in _conflicts(schema):
        yield f"# Left out, because it holds several kinds: {name!a}"


def _lines(schema: Schema) -> Iterator[str]:
    yield heading(schema.records, schema.record_type, schema.sampled)
    if schema.columns:
        yield ""
        types = (shorten(text, _TYPE_WIDTH, placeholder=_MORE) for text in schema.columns.values())
        yield from table([("column", "type"), *zip(schema.columns, types, strict=True)], "<<")
    for title, features in (("feature", schema.features), ("feature list", schema.feature_lists)):
        if features:
            is_list = features is schema.feature_lists
            yield ""
            yield from _table(
                title, features, {} if is_list else true_shapes(schema), has_steps=is_list
            )
    for name, feature in _conflicts(schema):
        yield ""
        yield f"Conflict: {one_line(name)} holds several kinds."
        yield from (f"  {sighting}" for sighting in feature.conflict)


def _decoder_lines(schema: Schema, record_type: RecordType, sample: Chunk | None) -> Iterator[str]:
    features = (*schema.features.values(), *schema.feature_lists.values())
    # Otherwise NumPy, which is slow to import, is not needed.
    has_binary = any(feature.content in ("image", "other") for feature in features)
    if sample and has_binary and isinstance(record_type, FeatureType):
        from tfrkit._schema.decoders import suggest_decoders

        if lines := [f"  {line}" for line in suggest_decoders(schema, record_type, sample)]:
            yield ""
            yield f"To decode in a parse spec, going by the first {counted(len(sample), 'record')}:"
            yield from lines


def _conflicts(schema: Schema) -> list[tuple[str, FeatureSchema]]:
    features = (*schema.features.items(), *schema.feature_lists.items())
    return [(name, feature) for name, feature in features if feature.kind == "mixed"]


def _table(
    title: str,
    features: Mapping[str, FeatureSchema],
    shapes: Mapping[str, tuple[int, ...]],
    *,
    has_steps: bool,
) -> list[str]:
    steps = ["steps"] * has_steps
    rows = [
        [
            title,
            "kind",
            "present",
            *steps,
            "no kind",
            "empty",
            "length",
            "content",
            "true shape" * bool(shapes),
        ]
    ]
    for name, feature in features.items():
        rows.append(
            [
                one_line(name),
                feature.kind or "none",
                f"{feature.present:,}",
                *[span_text(feature.min_steps, feature.max_steps) or "-"] * has_steps,
                f"{feature.no_kind:,}",
                f"{feature.empty:,}",
                span_text(feature.min_length, feature.max_length) or "-",
                feature.content or "",
                str(shapes.get(name, "")),
            ]
        )
    return table(rows, "<<" + ">" * (4 + has_steps) + "<<")
