"""A large message for `tfr show`: each list of messages becomes a column for each path in it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

# More members than a message has: it is a map.
_MOST_MEMBERS = 50


@dataclass
class Column:
    """The values that are set at one path, and the lengths of the lists around each."""

    values: list[Any] = field(default_factory=list)
    outer_shapes: set[tuple[int, ...]] = field(default_factory=set)


@dataclass(frozen=True)
class SummedUp:
    length: int
    columns: dict[str, Column]


def leaves(name: str, value: Any, *, sums_up: bool = False) -> Iterator[tuple[str, Any]]:
    """A message's values under their paths, such as `examples/0/label`.

    An empty list or map is left out, since a message cannot tell it from one that is not set.
    """
    members: list[tuple[Any, Any]]
    if sums_up and name and (items := _messages_in(value)):
        columns: defaultdict[str, Column] = defaultdict(Column)
        _gather(items, "", (), columns)
        yield name, SummedUp(len(items), dict(sorted(columns.items())))
        return
    if isinstance(value, Mapping):
        members = sorted(value.items())
    elif (items := _messages_in(value)) is not None:
        members = list(enumerate(items))
    else:
        yield name, value
        return
    for key, member in members:
        yield from leaves(f"{name}/{key}" if name else str(key), member, sums_up=sums_up)


def _messages_in(value: Any) -> list[Any] | None:
    if isinstance(value, Mapping) and len(value) > _MOST_MEMBERS:
        return [{"key": key, "value": member} for key, member in value.items()]
    if isinstance(value, list) and (not value or any(isinstance(item, Mapping) for item in value)):
        return value
    return None


def _gather(value: Any, path: str, shape: tuple[int, ...], columns: dict[str, Column]) -> None:
    if (items := _messages_in(value)) is not None:
        for item in items:
            _gather(item, path, (*shape, len(items)), columns)
    elif isinstance(value, Mapping):
        for key, member in value.items():
            _gather(member, f"{path}/{key}" if path else str(key), shape, columns)
    else:
        columns[path].values.append(value)
        columns[path].outer_shapes.add(shape)
