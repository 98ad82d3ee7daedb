"""`extract`: a dataset's blobs as files, and its other features as metadata.jsonl."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING

from tfrkit._dataset.inference import infer_schema
from tfrkit._dataset.options import Options, ReadingKeywords
from tfrkit._dataset.reader import Reader, open_reader
from tfrkit._errors import Fault, UsageError, counted
from tfrkit._records.base import FeatureType, Row
from tfrkit._storage.inputs import Paths
from tfrkit._storage.outputs import OutputFolder
from tfrkit._tables.losses import Losses
from tfrkit._tools.contents import (
    Contents,
    FoundBlob,
    contents_of,
    find_blobs,
    name_of,
)
from tfrkit._tools.extract_metadata import Describer, metadata_line
from tfrkit._tools.extract_names import Names
from tfrkit.tfds._declared import Declared, declared

if TYPE_CHECKING:
    from typing_extensions import Unpack

_METADATA = "metadata.jsonl"
_NO_LABEL = "unlabelled"
# A value that JSON lacks stands one level down, under its tag.
_TAGS = ("", "/$base64", "/$float")


@dataclass(frozen=True)
class ExtractReport:
    """How many records were read, how many blobs were written, and the damage that was skipped."""

    records: int
    files: int
    faults: tuple[Fault, ...]


def extract(
    paths: Paths,
    out: str | os.PathLike[str],
    *,
    by: str | None = None,
    video: bool = False,
    overwrite: bool = False,
    **reading: Unpack[ReadingKeywords],
) -> ExtractReport:
    """Writes each image, sound or other blob as a file in the folder `out`, byte for byte.

    metadata.jsonl gets a line for each file, with its `file_name` and the record's other features.
    `by` names a feature whose values sort the files into folders. With `video`, each sequence of
    images is written as one MP4.
    """
    options = Options(**reading, prefers_names=True)
    if by is not None and options.select is not None:
        options = replace(options, select=(*options.select, by))
    reader = open_reader(paths, options)
    with OutputFolder(
        out,
        overwrite=overwrite,
        storage_options=options.storage_options,
        inputs=reader.inputs.files,
    ) as folder:
        reader.make_replayable()
        extraction = _Extraction(reader, folder, by, video=video)
        extraction.run()
    if extraction.without_blobs:
        warnings.warn(
            f"no blob was found in {counted(extraction.without_blobs, 'record')} of"
            f" {extraction.records:,}, so {_METADATA} has no line for them.",
            stacklevel=2,
        )
    return ExtractReport(extraction.records, extraction.files, tuple(reader.damage))


class _Extraction:
    def __init__(
        self, reader: Reader, folder: OutputFolder, by: str | None, *, video: bool
    ) -> None:
        self._reader, self._folder = reader, folder
        self._declared = declared(reader.inputs)
        self._labels = None if by is None else _LabelFolders(by, self._declared)
        schema = None
        self._losses = Losses()
        if isinstance(reader.record_type(), FeatureType):
            schema = infer_schema(reader)
            # Now, and not after every file has been written.
            if by is not None and by not in {*schema.features, *schema.feature_lists}:
                raise UsageError(f"--by: no record has a feature called {by!r}.")
        self._describer = Describer(schema, self._declared)
        self._joined: Callable[[list[FoundBlob]], Iterable[FoundBlob]] = iter
        if video:
            from tfrkit._tools.extract_videos import Videos

            self._joined = Videos(self._describer, self._declared, self._losses).joined
        self._metadata = folder.open(_METADATA)
        self.records = self.files = self.without_blobs = 0

    def run(self) -> None:
        for rows in self._reader.decode(lambda kind, chunk: kind.rows(chunk), label="Extracting"):
            for row in rows:
                self._add(contents_of(row, self._reader.decoding.record_type, self._declared))
                self.records += 1
        if self._labels and self.files and not self._labels.was_found:
            raise UsageError(f"--by: no record with a blob has a value for {self._labels.name!r}.")

    def _add(self, contents: Contents) -> None:
        blobs = list(find_blobs(contents))
        if self._reader.decoding.record_type.name == "fields":
            # With no definition, binary data of no known kind is mostly packed numbers.
            blobs = [blob for blob in blobs if blob.content.format]
        self.without_blobs += not blobs
        names = Names()
        written = {(blob.in_steps, *blob.path) for blob in blobs}
        others = cache(partial(self._describer.others, contents, written))
        for blob in self._joined(blobs):
            known, beside = blob.content.format, others(self._describer.position(blob))
            name = names.claim(self._stem(blob), known.suffix if known else ".bin")
            self._write(name, blob.content.data, beside)
            if blob.inner is not None:
                change = "the files inside its serialized values are written, and not the rest"
                self._losses.tell(name_of(blob.path), "inner", change)

    def _write(self, name: str, data: bytes, others: Row) -> None:
        if self._labels:
            name = f"{self._labels.folder(others)}/{name}"
        with self._folder.open(name) as file:
            file.write(data)
        self._metadata.write(metadata_line(name, others))
        self.files += 1

    def _stem(self, blob: FoundBlob) -> str:
        """`000012-image_encoded`, with the step or any place in a list but the first after it."""
        if blob.camera:
            return f"{self.records:06}-{blob.camera}"
        first, *inner = blob.path
        places = [f"{key:04}" if isinstance(key, int) else key for key in inner]
        if inner == [0] and not blob.in_steps:
            places = []
        return "-".join([f"{self.records:06}", first, *places])


class _LabelFolders:
    """One folder for each value of a feature."""

    def __init__(self, name: str, tfds: Declared | None) -> None:
        self.name = name
        self.was_found = False
        leaf = tfds.stored.get(name) if tfds else None
        self._classes = dict(enumerate((tfds and leaf and tfds.class_names(leaf)) or ()))
        self._names = Names(_METADATA)
        self._folders: dict[tuple[str, ...], str] = {}

    def folder(self, others: Row) -> str:
        """A record with several labels goes to a folder that is named for them all."""
        values = Contents(others, {}).by_name()
        found = [value for tag in _TAGS for value in values.get(self.name + tag, ())]
        texts = (str(self._classes.get(value, value)) for value in found if value is not None)
        labels = tuple(sorted(set(texts)))
        self.was_found |= bool(labels)
        if labels not in self._folders:
            self._folders[labels] = self._names.claim("+".join(labels) if labels else _NO_LABEL)
        return self._folders[labels]
