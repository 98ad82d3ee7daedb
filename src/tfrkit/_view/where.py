"""A filter as a condition for `--where`, over the columns that some records have in SQL."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from tfrkit._tables.layout import NAME_KEY
from tfrkit._tools.duck import sql_names
from tfrkit._view.clauses import Clause, UnaskableError, literal

Classes = Mapping[str, Mapping[int, str]]


class Where(NamedTuple):
    """`notes` tell of the clauses that no record can meet."""

    text: str
    notes: list[str]


def where(clauses: Sequence[Clause], schema: pa.Schema, classes: Classes) -> Where:
    parts, notes = [], []
    for clause in clauses:
        try:
            found = _in_columns(clause, schema, classes.get(clause.feature, {}))
        except UnaskableError as error:
            found = ["false"]
            notes.append(str(error))
        text = found[0] if len(found) == 1 else f"({' OR '.join(found)})"
        parts.append(f"({text}) IS NOT TRUE" if clause.test == "is not" else text)
    return Where(" AND ".join(parts), notes)


def can_filter(feature: str, schema: pa.Schema) -> bool:
    return not where([Clause(feature, "is", "0")], schema, {}).notes


def _in_columns(clause: Clause, schema: pa.Schema, classes: Mapping[int, str]) -> list[str]:
    """Several columns may have one name, and it is enough that the clause makes sense for one."""
    descent, found = _Descent(clause, classes), []
    refusal = UnaskableError(f"No record has values of {clause.feature}.")
    for item, kind, path in _starts(clause.feature, schema):
        try:
            if text := descent.into(item, kind, path):
                found.append(text)
        except UnaskableError as error:
            refusal = error
    if not found:
        raise refusal
    return found


def _starts(feature: str, schema: pa.Schema) -> Iterator[tuple[str, pa.DataType, list[str]]]:
    """The expressions that may hold a feature, each with its type and the rest of the path."""
    for field, label in zip(schema, sql_names(schema), strict=True):
        name = (field.metadata or {}).get(NAME_KEY, field.name.encode()).decode()
        column = '"' + label.replace('"', '""') + '"'
        if feature == name or feature.startswith(f"{name}/"):
            yield column, field.type, feature[len(name) :].split("/")[1:]
        elif name == "fields" and feature.isdecimal() and pa.types.is_list(field.type):
            # A field of a message with no definition. The page shows a varint with its sign.
            chosen = f"list_filter({column}, lambda f: f['path'] = [{int(feature[:18])}])"
            yield chosen, field.type, ["bytes"]
            if pa.types.is_struct(field.type.value_type):
                signed = "if(f['wire_type'] = 'varint', f['integer']::BIT::BIGINT, f['integer'])"
                yield f"list_transform({chosen}, lambda f: {signed})", pa.list_(pa.int64()), []


class _Descent(NamedTuple):
    """Follows a path through lists, structs and maps. None is for one that leads to no values."""

    clause: Clause
    classes: Mapping[int, str]

    def into(self, item: str, kind: pa.DataType, path: list[str]) -> str | None:
        if pa.types.is_map(kind):
            return self._into_map(item, kind, path) if path else None
        if pa.types.is_list(kind) or pa.types.is_large_list(kind):
            test = self.into("v", kind.value_type, path)
            return test and f"list_bool_or(list_transform({item}, lambda v: {test}))"
        if not pa.types.is_struct(kind):
            is_reached = not path and not pa.types.is_null(kind)
            return self.clause.sql(item, kind, self.classes) if is_reached else None
        if not path or kind.get_field_index(path[0]) < 0:
            return None
        return self.into(f"{item}[{literal(path[0])}]", kind.field(path[0]).type, path[1:])

    def _into_map(self, item: str, kind: pa.MapType, path: list[str]) -> str | None:
        """Statistics name all of a map's `key` or `value`. A record names one of its keys."""
        entry = pa.struct({"key": kind.key_type, "value": kind.item_type})
        entries = f"map_entries({item})"
        if every := self.into(entries, pa.list_(entry), path):
            return every
        for end in range(1, len(path) + 1):
            key = literal("/".join(path[:end]))
            chosen = f"list_filter({entries}, lambda e: e['key']::VARCHAR = {key})"
            if text := self.into(chosen, pa.list_(entry), ["value", *path[end:]]):
                return text
        return None
