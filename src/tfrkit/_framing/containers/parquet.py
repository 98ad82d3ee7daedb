"""The Parquet shards of a TFDS folder, whose one column holds serialized records."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfrkit._errors import Fault
from tfrkit._framing.containers.base import Container, OpenPart
from tfrkit._native import Chunk
from tfrkit._storage.files import on_disk

if TYPE_CHECKING:
    from tfrkit._framing.parts import Item
    from tfrkit._framing.window import Window
    from tfrkit._storage.inputs import Shard

_CHUNK_BYTES = 1 << 20


class ParquetShard(Container):
    name, noun = "parquet", "a Parquet shard"
    is_choice = False

    def is_certain(self, window: Window, shard: Shard) -> bool:
        """Any other Parquet file is a table."""
        return shard.split is not None and bytes(window.view(0, 4)) == b"PAR1"

    def scan(self, opened: OpenPart) -> Iterator[Item]:
        """Damage costs the rest of its row group."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        yield (origin := opened.origin)
        file, errors, start = on_disk(opened.part.shard.file), (pa.ArrowException, OSError), 0
        try:
            shard = pq.ParquetFile(file.location, pre_buffer=False, page_checksum_verification=True)
        except errors as error:
            yield Fault(origin.path, None, 0, file.size, f"not a readable Parquet file: {error}")
            return
        with shard:
            if shard.schema_arrow.types != [pa.binary()]:
                yield Fault(origin.path, None, 0, file.size, "it is not one column of records")
                return
            for index in range(shard.num_row_groups):
                group, number = shard.metadata.row_group(index), start
                rows = group.num_rows * _CHUNK_BYTES // (group.total_byte_size + 1) + 1
                try:
                    for batch in shard.iter_batches(rows, [index], use_threads=False):
                        yield Chunk(batch[0].to_pylist(), origin, number)
                        number += len(batch)
                except (*errors, TypeError) as error:  # The last is for a null.
                    size = group.column(0).total_compressed_size
                    yield Fault(origin.path, number, None, size, f"damaged Parquet data: {error}")
                start += group.num_rows
