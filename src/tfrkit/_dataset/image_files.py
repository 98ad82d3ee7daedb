"""Makes an Example of each image file."""

from __future__ import annotations

import copy
import os
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from tfrkit._content.blobs import identify
from tfrkit._errors import DataError, Fault
from tfrkit._framing.file_formats import Blob
from tfrkit._native import MAX_RECORD_BYTES, BadRecord, Chunk, Decoder, Encoder
from tfrkit._storage.base import File
from tfrkit._storage.made import MadeFile
from tfrkit._tables.layout import unused_name
from tfrkit._threads import ordered_map

FILE_NAME, LABEL = "file_name", "label"
# A file of one of these formats that lacks its last marker was cut short.
_ENDS = {"JPEG": b"\xff\xd9", "PNG": b"IEND"}
_SIZED = ("JPEG", "PNG", "GIF", "BMP", "WebP")
_REMOTE_THREADS = 16
_NO_LABEL = -1  # As TFDS has it.


@dataclass(frozen=True)
class ListedImage:
    """`name` is below the dataset's folder. `row` is an Example of what a table says of it."""

    name: str
    file: File | None
    label: int | None = None
    row: bytes = b""


class ImageFiles(MadeFile):
    layout = "images"

    def __init__(
        self,
        path: str,
        images: Sequence[ListedImage],
        classes: Sequence[str],
        tables: Sequence[File],
        *,
        is_remote: bool,
    ) -> None:
        files = [image.file for image in images if image.file]
        super().__init__(path, [*tables, *files], len(images))
        self.classes = classes
        self._images, self._is_remote, self._is_for_tfds = images, is_remote, False

    def for_tfds(self) -> ImageFiles:
        """The same images, with the features that TFDS's own datasets have."""
        other = copy.copy(self)
        other._is_for_tfds = True
        return other

    def records(self, start: int, stop: int) -> Generator[bytes | Fault, None, None]:
        images = self._images[start:stop]
        decoder = Decoder(sequence=False, strict=False, selection=None)
        encoder = Encoder(sequence=False)
        files = (image.file for image in images)
        contents = (
            ordered_map(_read, files, threads=_REMOTE_THREADS)
            if self._is_remote
            else map(_read, files)
        )
        for image, data in zip(images, contents, strict=True):
            blob = identify(data)
            if image.file is None:
                yield Fault(self.path, None, None, None, f"{image.name!r} is not in the folder")
            elif cause := _flaw(image.file, data, blob):
                yield Fault(image.file.path, None, None, image.file.size, cause)
            else:
                assert blob
                (row,) = decoder.rows(Chunk([image.row])) if image.row else ({},)
                try:
                    encoder.add(self._features(image, data, blob, dict(row)))
                except BadRecord as bad:
                    raise DataError(bad.args[1], image.file.path) from None
                yield encoder.take().payload(0)

    def _features(
        self, image: ListedImage, data: bytes, blob: Blob, row: dict[str, Any]
    ) -> dict[str, Any]:
        """What a table says of an image stands, so that what `extract` wrote comes back."""
        row.pop(FILE_NAME, None)
        own: dict[str, Any]
        if self._is_for_tfds:
            key, own = "image", {FILE_NAME: os.fsencode(image.name)}
            if self.classes:
                own[LABEL] = _NO_LABEL if image.label is None else image.label
        else:
            key = "image/encoded"
            own = {"image/filename": os.fsencode(image.name), "image/format": blob.format.lower()}
            if blob.width:
                own |= {"image/height": blob.height, "image/width": blob.width}
            if image.label is not None:
                text = os.fsencode(self.classes[image.label])
                own |= {"image/class/label": image.label, "image/class/text": text}
        if key in row:
            other = unused_name(key, row)
            row[other] = row.pop(key)
        return own | row | {key: data}


def shared_classes(files: Iterable[File]) -> Sequence[str]:
    """The classes of the images among these. A label must mean the same throughout."""
    first = None
    for file in files:
        if isinstance(file, ImageFiles) and file.classes:
            first = first or file
            if file.classes is not first.classes and file.classes != first.classes:
                raise DataError(
                    f"its dataset and that of {first.path} have different classes",
                    file.path,
                    advice="Give them the same class folders, if need be empty ones.",
                )
    return first.classes if first else ()


def _read(file: File | None) -> bytes:
    if file is None or (file.size or 0) > MAX_RECORD_BYTES:
        return b""
    return file.read_range(0, file.size) if file.size else file.read()


def _flaw(file: File, data: bytes, blob: Blob | None) -> str | None:
    if not data:
        return "this file is too large for a record" if file.size else "this file is empty"
    if blob is None or blob.kind != "image":
        return f"this file is {f'{blob.format}, and ' if blob else ''}not an image"
    is_cut = (blob.format in _SIZED and not blob.width) or data.rfind(
        _ENDS.get(blob.format, b"")
    ) < 0
    return f"this {blob.format} image is cut short" if is_cut else None
