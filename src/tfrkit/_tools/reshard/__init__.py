"""Splits or merges a dataset into even shards, in order or shuffled."""

from __future__ import annotations

import os
import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

from tfrkit._dataset.options import Options, ReadingKeywords
from tfrkit._dataset.reader import Reader, open_reader
from tfrkit._errors import Fault, UsageError, import_extra
from tfrkit._framing.shards import EvenShards, RecordFiles, StartFile
from tfrkit._progress import track
from tfrkit._storage.inputs import Paths
from tfrkit._storage.outputs import Output
from tfrkit._storage.sizes import parse_size
from tfrkit._tools.copying import check_copying, copy_in_order, payload_chunks

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class ReshardReport:
    """`counts` has the records in each of `paths`; `faults` is the damage that was skipped."""

    paths: tuple[str, ...]
    records: int
    counts: tuple[int, ...]
    faults: tuple[Fault, ...]


def reshard(
    paths: Paths,
    out: str | os.PathLike[str],
    *,
    shuffle: bool = False,
    seed: int = 0,
    memory: str | int = "256M",
    spark: Any = None,
    compression: str | None = "auto",
    overwrite: bool = False,
    to: str | None = None,
    **reading: Unpack[ReadingKeywords],
) -> ReshardReport:
    """Copies the payloads, untouched, into shards whose record counts differ by at most one.

    Args:
        paths: The input, as for `tfrkit.open`, whose keywords `reading` takes.
        out: `NAME@N` for N shards, or a plain name for one file.
        shuffle: Whether to put the records in a uniformly random order.
        seed: The same seed and records give the same order.
        memory: What a shuffle may hold. The rest goes to a temporary file.
        spark: A SparkSession or a master URL, to do the work on a cluster.
        compression: `auto` (gzip if `out` ends in `.gz`), `none`, `gzip` or `zlib`.
        overwrite: Whether to replace an output that exists, whatever its number of shards.
        to: `tfrecord` or `array_record`; by default, from `out`'s suffix.
    """
    options = Options(**reading)
    check_copying("reshard", options)
    _check_seed(seed, shuffle)
    budget = parse_size("memory", memory)
    reader = open_reader(paths, options)
    with Output(
        out,
        overwrite=overwrite,
        storage_options=options.storage_options,
        inputs=reader.inputs.files,
    ) as output:
        files = RecordFiles.named(output.path, compression, to)
        if spark is not None:
            import_extra("pyspark", "spark")
            from tfrkit._tools.reshard.on_spark import reshard_with_spark

            counts = reshard_with_spark(
                reader, output, spark, shuffle=shuffle, seed=seed, memory=budget, files=files
            )
        elif shuffle:
            counts = _copy_shuffled(reader, output, files, seed, budget)
        else:
            counts = copy_in_order(reader, output, files)
    return ReshardReport(output.paths, sum(counts), tuple(counts), tuple(reader.damage))


def _check_seed(seed: object, shuffle: bool) -> None:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise UsageError(f"seed must be a whole number from 0, not {seed!r}")
    if seed and not shuffle:
        warnings.warn("the seed has no effect without --shuffle (shuffle=True).", stacklevel=3)


def _copy_shuffled(
    reader: Reader, output: Output, start_file: StartFile, seed: int, memory: int
) -> list[int]:
    from tfrkit._tools.reshard.shuffle import Shuffle

    with Shuffle(seed, memory) as shuffle:
        for chunk in payload_chunks(reader, "Shuffling"):
            shuffle.add(chunk)
        shards = EvenShards(output, start_file, shuffle.records)
        with track("Writing", shuffle.nbytes) as task:
            for chunk in shuffle.chunks():
                shards.write(chunk)
                task.done += chunk.nbytes
        return shards.close()
