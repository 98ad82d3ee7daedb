"""`tfrkit.open` and what it returns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader, open_reader
from tfrkit._dataset.stream import flattened
from tfrkit._native import Chunk

if TYPE_CHECKING:
    import os
    from collections.abc import Iterable, Iterator, Mapping

    import pyarrow as pa

    from tfrkit._dataset.indexed import IndexedDataset
    from tfrkit._errors import Fault
    from tfrkit._records.base import Row
    from tfrkit._schema.schema import Schema
    from tfrkit._storage.inputs import Paths


class Dataset:
    """The records of some files. Each use reads them again; a pipe can be read once."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._schema: Schema | None = None

    def __repr__(self) -> str:
        paths = [part.shard.file.path for part in self._reader.parts]
        more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
        return f"<tfrkit dataset of {paths[0] if paths else 'no file'}{more}>"

    def __iter__(self) -> Iterator[Row]:
        """A dict for each record: int64 and float32 arrays, lists of bytes, None for no kind."""
        return flattened(self._reader.decode(lambda kind, chunk: kind.rows(chunk)))

    @property
    def damage(self) -> list[Fault]:
        """What `on_damage="skip"` has passed over so far."""
        return self._reader.damage

    def payloads(self) -> Iterator[bytes]:
        """Each record's bytes, undecoded."""
        return flattened(map(Chunk.payloads, self._reader.chunks()))

    def count(self) -> int:
        """The number of records. It reads them all, and checks their checksums."""
        return self._reader.count()

    def schema(self) -> Schema:
        """Every feature's kind, presence and lengths, from all records."""
        from tfrkit._dataset.inference import infer_schema

        if self._schema is None:
            self._reader.make_replayable()
            self._schema = infer_schema(self._reader)
        return self._schema

    def batches(
        self, batch_size: int | None = None, *, schema: Schema | None = None
    ) -> Iterator[pa.RecordBatch]:
        """Arrow batches with a list column for each feature. `schema` saves the first pass."""
        from tfrkit._dataset.batches import read_batches

        return read_batches(self._reader, batch_size, schema, self.schema)[1]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        import pyarrow as pa

        from tfrkit._dataset.batches import read_batches

        schema, batches = read_batches(self._reader, None, None, self.schema)
        stream = pa.RecordBatchReader.from_batches(schema, batches)
        return stream.__arrow_c_stream__(requested_schema)

    def table(self, name: str = "records") -> pa.RecordBatchReader:
        """Plain columns, as in files and SQL, with a row for each of what the name says.

        That is `records`, the `scalars` or `hparams` of TensorBoard logs, or episodes' `steps`.
        """
        import pyarrow as pa

        from tfrkit._dataset.named_tables import open_table

        table = open_table(self._reader, name)
        return pa.RecordBatchReader.from_batches(table.schema, table.batches())

    def parse(self, spec: Mapping[str, Any], batch_size: int) -> Iterator[dict[str, Any]]:
        """Dicts of NumPy arrays, by the rules of `tf.io.parse_example`."""
        from tfrkit._dataset.parsing import parse_batches

        return parse_batches(self._reader, spec, batch_size)

    def indexed(self) -> IndexedDataset:
        """A picklable sequence of rows: `len()`, `[i]` and slices."""
        from tfrkit._dataset.indexed import IndexedDataset

        return IndexedDataset(self._reader)


def open(
    paths: Paths,
    *,
    record: str | type = "auto",
    select: str | Iterable[str] | None = None,
    split: str | None = None,
    proto: str | os.PathLike[str] | None = None,
    container: str = "auto",
    on_damage: str = "raise",
    max_damaged: str | float | None = None,
    check_crc: bool = True,
    index_dir: str | os.PathLike[str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
    on_bad_image: str = "raise",
    exclude: str | Iterable[str] | None = None,
    with_source: bool = False,
) -> Dataset:
    """Opens files, folders, globs, shard sets (`train@64`), TFDS folders and URLs as one dataset.

    Compression, container and record type are recognised from the bytes.

    Args:
        paths: One input or several; `-` is standard input.
        record: A record type's name, a message's full name (with `proto`), or a message class.
        select: The features to read, as names or globs.
        split: The split of a TFDS folder, with slices: `train[:10%]+val`.
        proto: A `.proto` file or a descriptor set that defines `record`.
        container: `auto`, `tfrecord`, `delimited`, `message` or `array_record`.
        on_damage: `raise`, or `skip` to go on at the next intact record and warn.
        max_damaged: Skips damage up to this share of the bytes, such as `"1%"`.
        check_crc: Whether to check both checksums of each record.
        index_dir: Where indexes are, if not beside the files.
        storage_options: Passed to the store's fsspec client.
        on_bad_image: `raise`, or `skip` to leave out a record whose image does not decode.
        exclude: The features to leave out, written as for `select`.
        with_source: Adds `_file`, `_record` and a feature for each `key=value` folder.
    """
    options = Options(
        record=record,
        select=select,
        split=split,
        proto=proto,
        container=container,
        on_damage=on_damage,
        max_damaged=max_damaged,
        check_crc=check_crc,
        index_dir=index_dir,
        storage_options=storage_options,
        on_bad_image=on_bad_image,
        exclude=exclude,
        with_source=with_source,
    )
    return Dataset(open_reader(paths, options))
