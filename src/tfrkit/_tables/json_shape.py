"""The keys and types that lines of JSON have had. pyarrow parses those that keep to them.

It is never left to infer: it would take text for times and long integers for floats, and its
time and stack have no bound when keys are many or lists are deep.
"""

from __future__ import annotations

import json
from collections import defaultdict
from itertools import chain
from types import NoneType
from typing import Any

import pyarrow as pa
import pyarrow.json

from tfrkit._tables.json_columns import MAX_DEPTH
from tfrkit._tables.json_values import Decimal, Empty
from tfrkit._tables.text_blocks import arrow_file, literal

_SPACE = r"[ \t]*"
# In order of preference, where one key has had several.
_SCALARS = {
    Decimal: (pa.float64(), r"-?\d+[.eE][-+.eE\d]+|NaN"),
    int: (pa.int64(), r"-?\d+"),
    bool: (pa.bool_(), "true|false"),
    str: (pa.string(), r'"(?:[^"\\\r\n]|\\.)*"'),
    NoneType: (pa.null(), "null"),
}


class Shape:
    """Of the values in one place, and in all the places within them."""

    def __init__(self) -> None:
        self._types: set[type] = {NoneType}
        self._items: Shape | None = None
        self._members: dict[str, Shape] = {}

    def learn(self, values: list[Any], depth: int = 0) -> None:
        if depth > MAX_DEPTH:
            return
        self._types |= set(map(type, values))
        if lists := [each for each in values if type(each) in (list, Empty)]:
            self._items = self._items or Shape()
            self._items.learn(list(chain.from_iterable(lists)), depth + 1)
        members = defaultdict(list)
        for key, value in chain.from_iterable(x.items() for x in values if type(x) is dict):
            members[key].append(value)
        for key, found in members.items():
            self._members.setdefault(key, Shape()).learn(found, depth + 1)

    def size(self) -> int:
        inner = [*self._members.values(), *filter(None, [self._items])]
        return 1 + sum(each.size() for each in inner)

    def pattern(self) -> str:
        """Matches no JSON that there is more to learn from. A parser must still check it."""
        choices = [text for each, (_, text) in _SCALARS.items() if each in self._types]
        if self._items:
            choices.append(rf"\[{_SPACE}(?:{self._items.pattern()},?{_SPACE})*\]")
        if dict in self._types:
            choices.append(self.object_pattern())
        return f"(?:{'|'.join(choices)}){_SPACE}"

    def object_pattern(self) -> str:
        members = "|".join(
            f"(?:{_spellings(key)}){_SPACE}:{_SPACE}{shape.pattern()}"
            for key, shape in self._members.items()
        )
        return rf"\{{{_SPACE}(?:(?:{members}),?{_SPACE})*\}}"

    def arrow_type(self) -> pa.DataType:
        """Where there were several types, a block that holds another is not parsed."""
        if self._items:
            # Objects beside lists may have keys that those in the lists lack.
            return pa.null() if dict in self._types else pa.list_(self._items.arrow_type())
        if dict in self._types:
            return pa.struct({key: shape.arrow_type() for key, shape in self._members.items()})
        return next(given for each, (given, _) in _SCALARS.items() if each in self._types)


def _spellings(key: str) -> str:
    quoted = {json.dumps(key), json.dumps(key, ensure_ascii=False)}
    return "|".join(map(literal, quoted | {each.replace("/", r"\/") for each in quoted}))


def parse_block(block: bytes, schema: pa.Schema) -> pa.RecordBatch | None:
    """None if a line does not keep to the schema, or is not JSON."""
    try:
        table = pyarrow.json.read_json(
            arrow_file(block),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)  # For halves of surrogate pairs.
    except (pa.ArrowException, OverflowError, UnicodeError):
        return None
    batches = table.to_batches()
    return batches[0] if len(batches) == 1 and table.schema == schema else None
