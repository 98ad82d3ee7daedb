"""`tfrkit.Writer`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tfrkit._dataset.options import check_choice
from tfrkit._errors import DataError, UsageError
from tfrkit._framing.frame import FRAMING_BYTES
from tfrkit._framing.output_names import choose_format
from tfrkit._framing.shards import RecordFiles, RoundRobin, SizeLimited
from tfrkit._framing.tfrecord import OVER_LIMIT
from tfrkit._native import MAX_RECORD_BYTES, BadRecord, Chunk, Encoder
from tfrkit._storage.outputs import Output
from tfrkit._storage.sizes import parse_size
from tfrkit._storage.writing import OutputWriter
from tfrkit._tables.losses import Losses
from tfrkit._threads import ordered_map

if TYPE_CHECKING:
    import pyarrow as pa

    from tfrkit._tables.table_encoder import TableEncoder

_HELD_BYTES = 1 << 20
_MOST_COMPRESSORS = 256
_SLICE_BYTES = 4 << 20


class Writer(OutputWriter):
    """Writes records to a file or a set of shards, which appear only after a clean close.

    Use it in a `with` block: an exception in the block leaves what was there before. A row that
    is refused changes nothing, so the caller may catch the error and go on.

    Args:
        path: A file or URL, `NAME@N` for N shards that take turns, or `-` for standard output.
        record: `example`, `sequence_example`, or `raw` for payloads alone.
        compression: `auto` (gzip if `path` ends in `.gz`), `none`, `gzip` or `zlib`.
        max_shard_size: Starts a new shard before this size, such as `"100M"`, is passed.
        overwrite: Whether to replace an output that exists, whatever its number of shards.
        storage_options: Passed to the store's fsspec client.
        to: `tfrecord` or `array_record`; by default, from `path`'s suffix.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        record: str = "example",
        compression: str | None = "auto",
        max_shard_size: str | int | None = None,
        overwrite: bool = False,
        storage_options: Mapping[str, Any] | None = None,
        to: str | None = None,
    ) -> None:
        check_choice("record", record, ("example", "sequence_example", "raw"))
        limit = None if max_shard_size is None else parse_size("max_shard_size", max_shard_size)
        self._record = record
        self._encoder = Encoder(sequence=record == "sequence_example")
        self._losses = Losses()
        # Records are held as rows in the encoder or as payloads here, never both at once.
        self._payloads: list[bytes] = []
        self._held_rows = self._held_payload_bytes = self._written = 0
        sharded = limit is not None
        super().__init__(
            Output(path, overwrite=overwrite, storage_options=storage_options, sharded=sharded)
        )
        with self._aborting():
            self._shards = _open_shards(
                self._output, _files(self._output.path, compression, to), limit
            )

    def write(self, row: Mapping[str, Any]) -> None:
        """Adds a dict of features; for a SequenceExample, of `context` and `feature_lists`."""
        with self._own_lock():
            if self._ended or self._payloads or self._record == "raw":
                self._prepare_to_encode()
            try:
                held_bytes = self._encoder.add(row)
            except BadRecord as bad:
                raise self._refusal(self._held_rows, bad.args[1]) from None
            self._held_rows += 1
            if self._written + self._held_rows == 1:
                _warn_of_pixels(row)
            if held_bytes + FRAMING_BYTES * self._held_rows >= _HELD_BYTES:
                self._flush()
            for feature in self._encoder.narrowed():
                self._losses.tell(feature, "narrowed", "values are narrowed to float32")

    def write_batch(self, batch: Any) -> None:
        """Adds each row of an Arrow batch, table or stream, such as a pandas or Polars frame.

        If it fails after some of the rows were written, the writer gives up.
        """
        with self._own_lock():
            self._prepare_to_encode()
            before = self._written
            try:
                for chunk in _encoded(batch, self._table_encoder):
                    self._emit(chunk)
            except BaseException as error:
                if self._written > before:
                    self._abort()
                if isinstance(error, BadRecord):
                    raise self._refusal(*error.args) from None
                raise

    def write_payload(self, data: bytes | bytearray | memoryview) -> None:
        """Adds one record of these bytes, which are not looked into."""
        try:
            view = memoryview(data)
        except TypeError:
            raise UsageError(f"a payload must be bytes, not {type(data).__name__}") from None
        with self._own_lock():
            self._check_open()
            if self._held_rows:
                self._flush()
            if view.nbytes > MAX_RECORD_BYTES:
                raise self._refusal(len(self._payloads), OVER_LIMIT)
            self._payloads.append(data if isinstance(data, bytes) else view.tobytes())
            self._held_payload_bytes += view.nbytes + FRAMING_BYTES
            if self._held_payload_bytes >= _HELD_BYTES:
                self._flush()

    def _finish(self) -> None:
        self._flush()
        self._shards.close()

    @cached_property
    def _table_encoder(self) -> TableEncoder:
        from tfrkit._tables.table_encoder import TableEncoder

        sequence = self._record == "sequence_example"
        return TableEncoder(self._encoder, sequence=sequence, losses=self._losses)

    def _refusal(self, index: int, cause: str) -> DataError:
        return DataError(cause, self._output.path, self._written + index)

    def _prepare_to_encode(self) -> None:
        self._check_open()
        if self._record == "raw":
            raise UsageError("a writer of raw records takes only write_payload.")
        self._flush()

    def _flush(self) -> None:
        with self._aborting():
            if self._held_rows:
                self._emit(self._encoder.take())
            elif self._payloads:
                self._emit(Chunk(self._payloads))
            self._payloads, self._held_rows, self._held_payload_bytes = [], 0, 0

    def _emit(self, chunk: Chunk) -> None:
        with self._aborting():
            self._shards.write(chunk)
            self._written += len(chunk)


def _files(path: str, compression: str | None, to: str | None) -> RecordFiles:
    try:
        to = to or choose_format(None, path)
    except UsageError:
        advice = 'Choose another name, or pass to="tfrecord".'
        warnings.warn(f"{path} is named like another format than TFRecord. {advice}", stacklevel=3)
    return RecordFiles.named(path, compression, to or "tfrecord")


def _open_shards(
    output: Output, start_file: RecordFiles, limit: int | None
) -> RoundRobin | SizeLimited:
    if limit is None:
        are_many = (output.shard_count or 1) > _MOST_COMPRESSORS
        return RoundRobin(output, replace(start_file, are_many=are_many))
    if output.shard_count:
        raise UsageError(f"{output.path}: give a number of shards or max_shard_size, not both.")
    return SizeLimited(output, start_file, limit)


def _encoded(table: Any, encoder: TableEncoder) -> Iterator[Chunk]:
    import pyarrow as pa

    if isinstance(table, pa.RecordBatch | pa.Table):
        batches = table.to_batches() if isinstance(table, pa.Table) else [table]
        # Encoding overlaps writing. Not so for a stream, whose source may be tied to its thread.
        return ordered_map(encoder.encode, _slices(batches), threads=1)
    given = type(table).__name__
    if not hasattr(table, "__arrow_c_stream__"):
        raise UsageError(f"write_batch takes an Arrow batch, table or stream, not {given}")
    try:
        stream = pa.RecordBatchReader.from_stream(table)
    except (pa.ArrowException, OverflowError) as error:
        cause = ": ".join(map(str, reversed(error.args)))
        raise UsageError(f"this {given} cannot be made an Arrow table: {cause}") from None
    return map(encoder.encode, _slices(stream))


def _size(batch: pa.RecordBatch) -> int:
    try:
        return int(batch.nbytes)
    except TypeError:  # Older pyarrow cannot measure a slice of its view types.
        return int(batch.get_total_buffer_size())


def _slices(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        step = max(1, len(batch) * _SLICE_BYTES // (_size(batch) + FRAMING_BYTES * len(batch) + 1))
        yield from (batch.slice(start, step) for start in range(0, len(batch), step))


def _warn_of_pixels(row: Mapping[str, Any]) -> None:
    if (key := next(_pixel_keys(row), None)) is not None:
        warnings.warn(
            f"feature {key!r} looks like pixels, which this Writer stores as a flat list of int64."
            " tfrkit.tfds.Writer stores images with their shapes. If the list is what you want,"
            " flatten the array.",
            stacklevel=3,
        )


def _pixel_keys(value: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _pixel_keys(inner, (*path, name))
    elif isinstance(value, list | tuple) and value:
        yield from _pixel_keys(value[0], path)
    elif str(getattr(value, "dtype", "")).endswith("uint8") and len(value.shape) > 2:
        *_, height, width, channels = value.shape
        if min(height, width) > 1 and channels in (1, 3, 4):
            yield "/".join(path)
