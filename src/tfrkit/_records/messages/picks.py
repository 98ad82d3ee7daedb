"""Which fields of a message are wanted, from paths such as `tracks/states/center_x`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tfrkit._native import Selection, patterns_of
from tfrkit._records.definitions import Descriptor, Field, field_name, fields_of, is_map


class Pick(NamedTuple):
    """A field, and of a message some of its own fields. With None, the field is taken whole."""

    field: Field
    members: Picks | None = None


Picks = tuple[Pick, ...]


def every_field(descriptor: Descriptor) -> Picks:
    return tuple(map(Pick, fields_of(descriptor)))


def picked(descriptor: Descriptor, paths: Iterable[str]) -> Picks:
    """The fields on these paths, each part of which is a name or a glob."""
    return _picked(descriptor, [path.split("/") for path in paths])


def selected(descriptor: Descriptor, selection: Selection) -> Picks:
    """Also tells the selection which of its patterns have matched."""
    picks = _picked(descriptor, _paths(descriptor, selection))
    excluded = selection.excluded
    return picks if excluded is None else _without(picks, _paths(descriptor, excluded))


def _paths(descriptor: Descriptor, selection: Selection) -> list[list[str]]:
    patterns = [pattern for pattern in patterns_of(selection) if picked(descriptor, [pattern])]
    for pattern in patterns:
        selection.matches(pattern)
    return [pattern.split("/") for pattern in patterns]


def _without(picks: Picks, paths: Sequence[Sequence[str]]) -> Picks:
    """A message goes with the last of its fields, and a map with its keys or its values."""
    kept = []
    for field, members in picks:
        rests = [path[1:] for path in paths if Selection(path[:1]).matches(field_name(field))]
        if not all(rests):
            continue
        if not (rests and field.message_type and _picked(field.message_type, rests)):
            kept.append(Pick(field, members))
        elif len(left := _without(members or every_field(field.message_type), rests)) > is_map(
            field
        ):
            kept.append(Pick(field, left))
    return tuple(kept)


def _picked(descriptor: Descriptor, paths: Sequence[Sequence[str]]) -> Picks:
    firsts = [(Selection(path[:1]), path[1:]) for path in paths]
    picks = []
    for field in fields_of(descriptor):
        rests = [rest for first, rest in firsts if first.matches(field_name(field))]
        if not all(rests):
            picks.append(Pick(field))
        elif rests and field.message_type and (members := _picked(field.message_type, rests)):
            picks.append(Pick(field, _whole_entry(field, members) if is_map(field) else members))
    return tuple(picks)


def _whole_entry(field: Field, members: Picks) -> Picks:
    """A map needs both its keys and its values."""
    named = {pick.field: pick for pick in members}
    return tuple(named.get(pick.field, pick) for pick in every_field(field.message_type))


def member(picks: Picks, name: str) -> Pick | None:
    return next((pick for pick in picks if field_name(pick.field) == name), None)
