"""The rules in which proto2, proto3 and editions differ.

They are read from the files, because each version of the library tells a different few of them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

Rule = Literal["presence", "packing", "utf8", "closedness"]

# The feature of editions that sets each rule, and its values under which the rule holds.
_FEATURES: dict[Rule, tuple[str, set[int]]] = {
    "presence": ("field_presence", {1, 3}),  # EXPLICIT, LEGACY_REQUIRED
    "packing": ("repeated_field_encoding", {1}),  # PACKED
    "utf8": ("utf8_validation", {2}),  # VERIFY
    "closedness": ("enum_type", {2}),  # CLOSED
}
_BY_SYNTAX: dict[str, set[Rule]] = {
    "proto2": {"presence", "closedness"},
    "proto3": {"packing", "utf8"},
    "editions": {"presence", "packing", "utf8"},
}


class Dialect:
    """The rules of one file, from its FileDescriptorProto."""

    def __init__(self, file: Any) -> None:
        usual = _BY_SYNTAX[file.syntax or "proto2"]
        self._usual = {rule: rule in usual for rule in _FEATURES} | _stated(file.options)
        self._exceptions = {
            name: _stated(options) for name, options in _options(file.package, file)
        }

    def holds(self, rule: Rule, full_name: str) -> bool:
        """For a field, or for an enum."""
        return self._exceptions.get(full_name, {}).get(rule, self._usual[rule])


def _options(scope: str, holder: Any) -> Iterator[tuple[str, Any]]:
    for group in ("field", "extension", "enum_type", "message_type", "nested_type"):
        for each in getattr(holder, group, ()):
            name = f"{scope}.{each.name}".removeprefix(".")
            if group in ("message_type", "nested_type"):
                yield from _options(name, each)
            elif each.HasField("options"):
                yield name, each.options


def _stated(options: Any) -> dict[Rule, bool]:
    given = {field.name: value for field, value in options.ListFields()}
    stated: dict[Rule, bool] = {"packing": given["packed"]} if "packed" in given else {}
    for rule, (feature, values) in _FEATURES.items():
        if "features" in given and given["features"].HasField(feature):
            stated[rule] = getattr(given["features"], feature) in values
    return stated
