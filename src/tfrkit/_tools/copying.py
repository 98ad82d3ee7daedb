"""What repair and reshard share: they move payloads between TFRecord files, undecoded."""

from __future__ import annotations

from collections.abc import Iterator

from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader
from tfrkit._errors import UsageError
from tfrkit._framing.origin import Origin
from tfrkit._framing.sink import InOrder, RoundRobin, Shards
from tfrkit._native import Chunk
from tfrkit._storage.outputs import Output
from tfrkit._tools.keywords import refuse

_OTHER_CONTAINERS = {
    "array_record": "an ArrayRecord file",
    "delimited": "a delimited file",
    "message": "a single message",
}


def check_copying(job: str, options: Options) -> None:
    decoding = ("select", "proto") if options.record == "raw" else ("select", "proto", "record")
    refuse(options, decoding, f"{job} copies whole payloads without decoding them")
    refuse(options, ("check_crc",), f"{job} must not give damaged records new checksums")


def require_tfrecord(origin: Origin) -> None:
    if origin.container != "tfrecord":
        what = "a Paddle file" if origin.header else _OTHER_CONTAINERS[origin.container]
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


def copy_in_order(reader: Reader, output: Output, compression: str | None) -> list[int]:
    """Fills the output's shards evenly, and returns their counts. One file takes one pass."""
    shards: Shards
    if (output.shard_count or 1) == 1:
        shards = RoundRobin(output, compression)
    else:
        reader.make_replayable()
        shards = InOrder(output, compression, sum(map(len, tfrecord_chunks(reader, "Counting"))))
    for chunk in tfrecord_chunks(reader, "Writing"):
        shards.write(chunk)
    return shards.close()
