"""What repair and reshard share: they move payloads between files, undecoded."""

from __future__ import annotations

from collections.abc import Iterator

from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader
from tfrkit._errors import UsageError
from tfrkit._framing.containers import CONTAINERS
from tfrkit._framing.shards import StartFile, write_evenly
from tfrkit._native import Chunk
from tfrkit._storage.outputs import Output


def check_copying(job: str, options: Options) -> None:
    decoding = ("select", "proto") if options.record == "raw" else ("select", "proto", "record")
    options.refuse(decoding, f"{job} copies whole payloads without decoding them")
    options.refuse(("check_crc",), f"{job} must not give damaged records new checksums")


def payload_chunks(reader: Reader, label: str) -> Iterator[Chunk]:
    for item in reader.framed(label=label):
        if isinstance(item, Chunk):
            yield item
        elif item.container in ("delimited", "message"):
            what = "a Paddle file" if item.header else CONTAINERS[item.container].noun
            raise UsageError(
                f"{item.path} is {what}, which cannot be repaired or resharded."
                " `tfr convert` can make a TFRecord file of it."
            )


def copy_in_order(reader: Reader, output: Output, start_file: StartFile) -> list[int]:
    if output.shard_count:
        reader.make_replayable()
    return write_evenly(payload_chunks(reader, "Writing"), output, start_file, reader.count)
