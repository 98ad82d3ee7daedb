"""Finds the blobs in a record: files, raw pixels, and files inside serialized messages."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from tfrkit._content.description import Content, judge
from tfrkit._tools.contents import Contents, Path, name_of, walk

# Up to this size, binary data is taken for an id or a hash.
_SHORT_BINARY_BYTES = 64


@dataclass(frozen=True)
class FoundBlob:
    path: Path
    in_steps: bool
    content: Content
    # Its number among the files inside the value at `path`, if it is not that whole value.
    inner: int | None = None

    @property
    def step(self) -> int | None:
        return self.path[1] if self.in_steps else None


def find_blobs(contents: Contents) -> Iterator[FoundBlob]:
    for in_steps, part in ((False, contents.features), (True, contents.steps)):
        for path, value, beside in walk(part):
            if not isinstance(value, bytes):
                continue
            found = judge(value, contents.features if in_steps else beside, name_of(path))
            is_long_binary = found.text is None and len(value) > _SHORT_BINARY_BYTES
            if found.files:
                yield from (FoundBlob(path, in_steps, f, at) for at, f in enumerate(found.files))
            elif found.format or found.raw or is_long_binary:
                yield FoundBlob(path, in_steps, found)
