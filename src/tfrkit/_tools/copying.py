"""What repair and reshard share: they move payloads between TFRecord files, undecoded."""

from __future__ import annotations

from collections.abc import Iterator

from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader
from tfrkit._errors import UsageError
from tfrkit._framing.containers import CONTAINERS
from tfrkit._framing.origin import Origin
from tfrkit._framing.shards import StartFile, write_evenly
from tfrkit._native import Chunk
from tfrkit._storage.outputs import Output


def check_copying(job: str, options: Options) -> None:
    decoding = ("select", "proto") if options.record == "raw" else ("select", "proto", "record")
    options.refuse(decoding, f"{job} copies whole payloads without decoding them")
    options.refuse(("check_crc",), f"{job} must not give damaged records new checksums")


def require_tfrecord(origin: Origin) -> None:
    if origin.container != "tfrecord":
        what = "a Paddle file" if origin.header else CONTAINERS[origin.container].noun
        raise UsageError(
            f"{origin.path} is {what}, and only TFRecord files can be repaired or resharded."
            " `tfr convert` can make one of it."
        )


def tfrecord_chunks(reader: Reader, label: str) -> Iterator[Chunk]:
    for item in reader.framed(label=label):
        if isinstance(item, Origin):
            require_tfrecord(item)
        else:
            yield item


def copy_in_order(reader: Reader, output: Output, start_file: StartFile) -> list[int]:
    if output.shard_count:
        reader.make_replayable()
    return write_evenly(tfrecord_chunks(reader, "Writing"), output, start_file, reader.count)
