"""What the page says about a filter: the features to choose from, its total, and how to save it."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from tfrkit._dataset.batches import file_layout
from tfrkit._dataset.decoding import Decoding
from tfrkit._errors import DataError, counted
from tfrkit._records.base import StructType
from tfrkit._view.search import Search
from tfrkit._view.served import ServedDataset
from tfrkit._view.split import Split
from tfrkit._view.where import where

_MOST_FEATURES = 10_000
_CANNOT_SAVE = "tfr convert cannot save these matches:"


def feature_names(split: Split) -> list[str]:
    """Those of the records shown and counted so far."""
    return sorted(split.recent_names() | split.totals.names())[:_MOST_FEATURES]


def progress(served: ServedDataset, search: Search) -> dict[str, Any]:
    """It is `settled` once the count has given the columns that `tfr convert` will see."""
    totals = search.split.totals
    has_columns = totals.is_counted or totals.error is not None
    answer: dict[str, Any] = {
        "finished": search.is_finished,
        "settled": search.is_finished and has_columns,
        "found": len(search.matches),
        "searched": search.searched,
        "notes": [],
        "command": None,
    }
    if search.undecoded:
        answer["notes"].append(f"Not searched: {counted(search.undecoded, 'undecodable record')}.")
    if search.hidden and search.is_finished:
        unseen = f"{_CANNOT_SAVE} SQL does not see the values of {search.hidden[0]}."
        answer["notes"] += search.notes or [unseen]
    elif answer["settled"] and not search.undecoded:
        try:
            condition = where(search.clauses, _columns(search), served.annotations.classes)
            answer["notes"] += condition.notes
            answer["command"] = _command(served, search.split, condition.text)
        except DataError as error:
            answer["notes"].append(f"{_CANNOT_SAVE} {error}")
    return answer


def _columns(search: Search) -> pa.Schema:
    split = search.split
    reader, schema = split.reader, split.totals.schema
    record_type = reader.decoding.record_type
    if schema is None and not isinstance(record_type, StructType):
        raise DataError(split.totals.error or "the records have no schema.")
    if schema is not None and (reader.options.select or reader.options.exclude):
        known = schema.features | schema.feature_lists
        for clause in search.clauses:
            if clause.feature not in known:
                raise DataError(f"{clause.feature} is not among the selected features.")
    decoding = Decoding(reader.options.unselected, record_type.name)
    return file_layout(reader.but(decoding=decoding), schema).schema


def _command(served: ServedDataset, split: Split, condition: str) -> str | None:
    """None for a pipe, which cannot be read again."""
    if any(file.is_pipe for file in served.reader.inputs.files):
        return None
    paths = [f"./{path}" if path.startswith("-") else path for path in served.paths]
    words = ["tfr", "convert", *paths, *_flags(served, split), "-o", "matches.tfrecord"]
    # A terminal would take them for keys, and SQL cannot spell them out in a column's name.
    if re.search(r"[\x00-\x1f\x7f-\x9f]", "".join([*words, condition])):
        raise DataError("a name has control characters, which are not safe to paste.")
    # SQL is full of single quotes, so double ones read better where a shell expands nothing.
    is_inert = not re.search(r"[$`\\!]", condition)
    quoted = '"' + condition.replace('"', '\\"') + '"' if is_inert else shlex.quote(condition)
    return f"{shlex.join(words)} --where {quoted}"


def _flags(served: ServedDataset, split: Split) -> Iterator[str]:
    options, name = served.reader.options, served.reader.decoding.record_type.name
    # `tfr convert` reads Waymo's records by number, unless it is told.
    record = name if name.startswith("waymo_") else options.record
    for flag, value in (
        ("-r", record),
        ("--proto", options.proto),
        ("--container", options.container),
        ("--split", _split_text(served, split)),
    ):
        if value not in (None, "auto"):
            yield from (flag, str(value))
    for flag, patterns in (("--select", options.select), ("--exclude", options.exclude)):
        for pattern in patterns or ():
            yield from (flag, pattern)
    if options.with_source:
        yield "--with-source"
    if split.totals.damage:
        yield "--skip-damaged"


def _split_text(served: ServedDataset, split: Split) -> str | None:
    """The part of `--split` that this split is read by."""
    given = served.reader.options.split
    if not split.name:
        return given or ("all" if served.reader.inputs.folders else None)
    terms = [term.strip() for term in (given or "").split("+")]
    return "+".join(term for term in terms if term.split("[")[0] == split.name) or split.name
