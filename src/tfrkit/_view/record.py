"""One decoded record, and the keys by which the page asks for its values."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tfrkit._dataset.decoding import Decoding
from tfrkit._errors import UsageError
from tfrkit._framing.origin import place_text
from tfrkit._native import Chunk
from tfrkit._tools.contents import Contents, Path
from tfrkit._view.annotations import Annotations
from tfrkit._view.media import Media, find_media


@dataclass(frozen=True)
class OpenedRecord:
    """One that does not decode has an `error`, and its payload as its only feature."""

    number: int
    type_name: str
    place: str
    size: int
    contents: Contents
    annotations: Annotations
    error: str | None

    @cached_property
    def by_name(self) -> dict[str, list[Any]]:
        return self.contents.by_name()

    @cached_property
    def weight(self) -> int:
        """About how much memory it holds."""
        return max(self.size, self.contents.array_bytes())

    @cached_property
    def media(self) -> dict[str, Media]:
        found = find_media(self.contents, self.annotations.leaves)
        return {key_of(each.in_steps, each.path, each.inner): each for each in found}


def open_record(
    number: int, single: Chunk, decoding: Decoding, annotations: Annotations
) -> OpenedRecord:
    results, error = decoding.attempt(lambda kind, chunk: list(kind.rows(chunk)), single)
    decoding.report_unknown_fields()
    if error:
        contents = Contents({"payload": single.payload(0)}, {})
    else:
        contents = annotations.contents(results[0][0], decoding.record_type)
    name, where = decoding.record_type.name, place_text(single.place(0))
    return OpenedRecord(
        number, name, where, single.nbytes, contents, annotations, str(error) if error else None
    )


def key_of(in_steps: bool, path: Path, inner: int | None = None) -> str:
    return json.dumps([in_steps, inner, *path], separators=(",", ":"))


def value_at(record: OpenedRecord, key: str) -> tuple[bool, Path, Any]:
    """Whether it is in the steps, its path, and the value."""
    try:
        in_steps, _, *path = json.loads(key)
        value: Any = record.contents.steps if in_steps else record.contents.features
        for step in path:
            members = {str(k): v for k, v in value.items()} if isinstance(value, dict) else value
            value = members[step]
    except (LookupError, TypeError, ValueError, RecursionError):
        raise UsageError(f"record {record.number:,} has no such value.") from None
    return bool(in_steps), tuple(path), value
