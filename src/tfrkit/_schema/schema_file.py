"""A schema as the JSON that `tfr schema --json` prints and `--schema` reads."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Callable
from typing import Any, get_args

from tfrkit._errors import StorageError, UsageError
from tfrkit._native import MAX_FEATURES
from tfrkit._records.base import Kind
from tfrkit._schema.schema import FeatureSchema, Schema, Sighting

MAX_SCHEMA_BYTES = 64 << 20
_KINDS = get_args(Kind)
_REQUIRED = object()

# A test of a value, and the words for what passes it.
_Rule = tuple[Callable[[Any], bool], str]


def _one_of(*choices: str | None) -> _Rule:
    return (lambda value: value in choices), " or ".join(map(json.dumps, choices))


def _or_null(rule: _Rule) -> _Rule:
    return (lambda value: value is None or rule[0](value)), f"{rule[1]} or null"


def _typed(kind: type, words: str) -> _Rule:
    return (lambda value: isinstance(value, kind)), words


_COUNT: _Rule = (lambda value: type(value) is int and value >= 0), "a count"
_TEXT, _OBJECT = _typed(str, "a string"), _typed(dict, "an object")

# Each key's rule and default. Other keys are ignored, so that a later version may add some.
_Keys = dict[str, tuple[_Rule, Any]]
_SCHEMA: _Keys = {
    "records": (_COUNT, _REQUIRED),
    "features": (_OBJECT, _REQUIRED),
    "feature_lists": (_OBJECT, {}),
    "record_type": (_TEXT, "example"),
    "sampled": (_typed(bool, "true or false"), False),
    "columns": (_OBJECT, {}),
}
_FEATURE: _Keys = {
    "kind": (_one_of(*_KINDS, "mixed", None), _REQUIRED),
    "present": (_COUNT, _REQUIRED),
    "no_kind": (_COUNT, 0),
    "empty": (_COUNT, 0),
    "min_length": (_or_null(_COUNT), None),
    "max_length": (_or_null(_COUNT), None),
    "content": (_one_of("text", "image", "other", None), None),
    "min_steps": (_or_null(_COUNT), None),
    "max_steps": (_or_null(_COUNT), None),
    "conflict": (_typed(list, "a list"), []),
}
_SIGHTING: _Keys = {
    "kind": (_one_of(*_KINDS), _REQUIRED),
    "path": (_or_null(_TEXT), None),
    "record": (_COUNT, _REQUIRED),
    "offset": (_or_null(_COUNT), None),
}


def _schema(document: object) -> Schema:
    """Raises `ValueError`, which says which key is wrong."""
    fields = _checked(document, _SCHEMA, "the top level")
    if len(fields["features"]) + len(fields["feature_lists"]) > MAX_FEATURES:
        raise ValueError(f"it is over the limit of {MAX_FEATURES:,} features")
    for group in ("features", "feature_lists"):
        entries = sorted(fields[group].items())
        fields[group] = {name: _feature(name, entry) for name, entry in entries}
    fields["columns"] = dict(fields["columns"])
    return Schema(**fields)


def given_schema(schema: Schema | str | os.PathLike[str] | None) -> Schema | None:
    """From an argument that may be a schema, or the name of its file."""
    return schema if schema is None or isinstance(schema, Schema) else read_schema(schema)


def read_schema(path: str | os.PathLike[str]) -> Schema:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_SCHEMA_BYTES + 1)
    except OSError as error:
        raise StorageError(f"{path}: {error.strerror}.") from error
    try:
        if len(data) > MAX_SCHEMA_BYTES:
            raise ValueError(f"it is over the limit of {MAX_SCHEMA_BYTES >> 20} MiB")
        document = json.loads(data, parse_float=_number, object_pairs_hook=_without_repeats)
        return _schema(document)
    except json.JSONDecodeError as error:
        cause = f"it is not JSON at line {error.lineno}, column {error.colno}: {error.msg}"
    except UnicodeError:
        cause = "it is not UTF-8 text"
    except RecursionError:
        cause = "it nests too deeply"
    except ValueError as error:
        cause = str(error)
    raise UsageError(f"{path}: not a schema: {cause}.\n`tfr schema --json IN` prints one.")


def _number(text: str) -> float:
    """Some tools write the count 3 as `3.0`."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, times in Counter(key for key, _ in pairs).items():
        if times > 1:
            raise ValueError(f"the key {key!r} comes twice in one object")
    return dict(pairs)


def _feature(name: str, entry: object) -> FeatureSchema:
    name.encode()  # JSON can spell half of a surrogate pair, which no record's key holds.
    where = f"feature {name!r}"
    fields = _checked(entry, _FEATURE, where)
    seen = (_checked(item, _SIGHTING, f"a conflict of {where}") for item in fields["conflict"])
    fields["conflict"] = tuple(Sighting(**item) for item in seen)
    return FeatureSchema(**fields)


def _checked(entry: object, keys: _Keys, where: str) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise ValueError(f"{where} must be an object")
    fields = {}
    for key, ((passes, words), default) in keys.items():
        fields[key] = entry.get(key, default)
        if fields[key] is _REQUIRED:
            raise ValueError(f"{where} lacks {key!r}")
        if not passes(fields[key]):
            raise ValueError(f"{key!r} of {where} must be {words}, not {fields[key]!r:.40}")
    return fields
