"""One decoded record, and the keys by which the page asks for its values."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tfrkit._dataset.decoding import Decoding
from tfrkit._framing.origin import place_text
from tfrkit._native import Chunk
from tfrkit._tools.contents import Contents, Path
from tfrkit._view.annotations import Annotations
from tfrkit._view.media import Media, find_media


@dataclass(frozen=True)
class OpenedRecord:
    """One that does not decode has an `error`, and its payload as its only feature."""

    number: int
    place: str
    size: int
    contents: Contents
    annotations: Annotations
    error: str | None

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
    where = place_text(single.place(0))
    return OpenedRecord(
        number, where, single.nbytes, contents, annotations, str(error) if error else None
    )


def key_of(in_steps: bool, path: Path, inner: int | None = None) -> str:
    return json.dumps([in_steps, inner, *path], separators=(",", ":"))


def value_at(contents: Contents, key: str) -> Any:
    """Raises `LookupError`, `TypeError` or `ValueError` if `key_of` did not give that key."""
    in_steps, _, *path = json.loads(key)
    value: Any = contents.steps if in_steps else contents.features
    for step in path:
        value = (
            {str(k): v for k, v in value.items()}[step] if isinstance(value, dict) else value[step]
        )
    return value
