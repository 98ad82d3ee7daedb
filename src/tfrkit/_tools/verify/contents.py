"""`--deep`: finds every image, sound and tensor in a record, and decodes it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tfrkit._content.description import Content, judge
from tfrkit._errors import DataError, Fault, MissingExtraError, counted
from tfrkit._framing.file_formats import Blob
from tfrkit._records.base import Row
from tfrkit._tfds_info.leaf import Leaf
from tfrkit._tools.verify import media
from tfrkit._tools.verify.findings import MOST_LISTED, Place
from tfrkit._tools.verify.stated import image_misfits, keyed_box_misfits, stated_format

_SORTS = {"image": "images", "audio": "sounds", "video": "videos"}


@dataclass
class Contents:
    """What the bytes values of some records hold.

    A value whose first bytes are lost is known only by its company: most of its feature's values
    are of one sort, and it is of none.
    """

    decoded: int = 0
    # By format, and the extra that would have decoded it.
    undecoded: Counter[tuple[str, str | None]] = field(default_factory=Counter)
    _sorts: defaultdict[str, Counter[str | None]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    _strangers: defaultdict[str, dict[Place, int]] = field(
        default_factory=lambda: defaultdict(dict)
    )

    def merge(self, other: Contents) -> None:
        self.decoded += other.decoded
        self.undecoded += other.undecoded
        for name, sorts in other._sorts.items():
            self._sorts[name] += sorts
        for name, places in other._strangers.items():
            if len(self._strangers[name]) < MOST_LISTED:
                self._strangers[name] |= places

    def strangers(self) -> Iterator[Fault]:
        for name, places in self._strangers.items():
            ((sort, count),) = self._sorts[name].most_common(1)
            if sort and 2 * count > self._sorts[name].total():
                unlike = f"unlike its other values, which are {sort}"
                for place, size in places.items():
                    cause = f"feature {name!r} holds {counted(size, 'byte')} {unlike}"
                    yield Fault(*place, None, cause)

    def misfits(
        self, place: Place, row: Row, declared: Mapping[str, Leaf], prefix: str = ""
    ) -> Iterator[str]:
        """Of a record, or of a message inside one. `declared` is by stored key."""
        images: dict[str, dict[Blob, None]] = defaultdict(dict)
        for name, values in row.items():
            leaf = declared.get(name)
            if leaf and leaf.encoding in ("bytes", "zlib"):
                continue
            items = [*_items(values)]
            for number, item in enumerate(items):
                if isinstance(item, dict):
                    yield from self.misfits(place, item, {}, f"{prefix}{name}/")
                    continue
                try:
                    content = judge(item, row, name)
                    if prefix and content.text is not None:
                        continue  # As an image summary has its sizes among its images.
                    self._sort(place, prefix + name, content, leaf, stated_format(row, name))
                    self._decode(content, leaf)
                except (media.Broken, DataError) as error:
                    which = f" (value {number:,})" if len(items) > 1 else ""
                    yield f"feature {prefix + name!r}{which} {error}"
                    continue
                if content.format and content.format.kind == "image" and not leaf:
                    images[name][content.format] = None
        for name, blobs in images.items():
            for blob in blobs:
                for cause in image_misfits(row, name, blob, alone=len(images) == 1):
                    yield f"feature {prefix + name!r} {cause}"
        sizes = {(blob.width, blob.height) for blobs in images.values() for blob in blobs}
        size: Any = sizes.pop() if len(sizes) == 1 else (None,)
        for name, cause in keyed_box_misfits(row, None if None in size else size):
            yield f"feature {prefix + name!r} {cause}"

    def _sort(
        self, place: Place, name: str, content: Content, leaf: Leaf | None, stated: str | None
    ) -> None:
        sort = _SORTS.get(content.format.kind) if content.format else None
        if leaf and leaf.encoding == "image":
            return
        if content.raw:
            sort = "raw values of the shape that the record states"
        elif not content.format and content.tensor is not None:
            sort, self.decoded = "tensors", self.decoded + 1
        elif not sort:
            media.refuse_broken_tensor(content.data)
            if content.data and (stated or (leaf and leaf.encoding == "file")):
                raise media.Broken(
                    f"is said to hold {stated or 'sound'}, but does not start as that"
                )
            if len(self._strangers[name]) < MOST_LISTED:
                self._strangers[name][place] = len(content.data)
        self._sorts[name][sort] += 1

    def _decode(self, content: Content, leaf: Leaf | None) -> None:
        for file in (content, *content.files):
            if (blob := file.format) is None or blob.kind not in _SORTS:
                continue
            if (extra := media.extra_for(blob)) is None:
                self.undecoded[blob.format, None] += 1
                continue
            try:
                rate = media.decode(file.data, blob)
            except MissingExtraError:
                self.undecoded[blob.format, extra] += 1
                continue
            self.decoded += 1
            if rate and leaf and leaf.sample_rate not in (None, rate):
                raise media.Broken(f"holds sound at {rate:,} Hz, not {leaf.sample_rate:,} Hz")


def _items(values: Any) -> Iterator[Any]:
    """The bytes values and messages, in any depth of lists."""
    if isinstance(values, bytes | dict):
        yield values
    elif isinstance(values, list) or (isinstance(values, np.ndarray) and values.dtype == object):
        for value in values if isinstance(values, list) else values.flat:
            yield from _items(value)
