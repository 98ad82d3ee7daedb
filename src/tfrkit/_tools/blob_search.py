"""Finds the blobs in a record: files, raw pixels, and files inside serialized messages."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from tfrkit._content.blobs import Blob, identify
from tfrkit._content.description import as_text, is_short_text
from tfrkit._content.raw_shapes import RawShape, raw_shape
from tfrkit._errors import DataError
from tfrkit._records.base import Row
from tfrkit._records.fields import leaves
from tfrkit._tools.contents import Contents, Path, name_of, walk

# Up to this size, binary data is taken for an id or a hash.
_SHORT_BINARY_BYTES = 64


@dataclass(frozen=True)
class FoundBlob:
    """With neither a `format` nor a `raw` shape, it is binary data of no known kind."""

    path: Path
    in_steps: bool
    data: bytes
    format: Blob | None = None
    raw: RawShape | None = None
    # Its number among the files inside the value at `path`, if it is not that whole value.
    inner: int | None = None

    @property
    def step(self) -> int | None:
        return self.path[1] if self.in_steps else None


def find_blobs(contents: Contents) -> Iterator[FoundBlob]:
    for in_steps, part in ((False, contents.features), (True, contents.steps)):
        for path, value, beside in walk(part):
            if isinstance(value, bytes) and value:
                yield from _blobs_in(
                    path, in_steps, value, contents.features if in_steps else beside
                )


def _blobs_in(path: Path, in_steps: bool, data: bytes, beside: Row) -> Iterator[FoundBlob]:
    if known := identify(data):
        yield FoundBlob(path, in_steps, data, known)
    elif is_short_text(data):
        return
    elif raw := raw_shape(beside, name_of(path), data):
        yield FoundBlob(path, in_steps, data, raw=raw)
    elif as_text(data) is not None:
        return
    elif files := _files_inside(data):
        for number, (file, known) in enumerate(files):
            yield FoundBlob(path, in_steps, file, known, inner=number)
    elif len(data) > _SHORT_BINARY_BYTES:
        yield FoundBlob(path, in_steps, data)


def _files_inside(data: bytes) -> list[tuple[bytes, Blob]]:
    try:
        return [(leaf, known) for _, leaf in leaves(data) if (known := identify(leaf))]
    except DataError:  # It nests too deeply to be searched, so it stays one blob.
        return []
