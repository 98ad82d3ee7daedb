"""Event files as TensorBoard sees them: runs of tagged summary values."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfrkit._dataset.decoding import Decoding
from tfrkit._dataset.sources import ChunkSource
from tfrkit._errors import Fault, UsageError, counted
from tfrkit._records.arrow_buffers import to_numpy
from tfrkit._records.event import Event
from tfrkit._records.event_scalars import tags_of
from tfrkit._records.messages.columns import MessageColumns
from tfrkit._records.messages.picks import picked

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from tfrkit._dataset.reader import Reader
    from tfrkit._framing.parts import Item, Meter, Part
    from tfrkit._native import Chunk
    from tfrkit._storage.inputs import Shard

Result = TypeVar("Result")

PLUGIN_NAME = "metadata/plugin_data/plugin_name"
# Not one after which intact records were found, which is damage.
_CUT_END = re.compile(r"truncated: the file ends [^;]*")


@dataclass(frozen=True)
class Summaries:
    """The events of a chunk, which all come from one file."""

    run: str
    chunk: Chunk
    events: pa.RecordBatch

    @property
    def lists(self) -> pa.ListArray:
        """Each event's summary values."""
        return self.events["summary"].field("value")

    @property
    def owners(self) -> NDArray[Any]:
        """For each summary value, the index of its event."""
        sizes = np.diff(to_numpy(self.lists.offsets, np.int32))
        return np.repeat(np.arange(len(sizes)), sizes)

    def values(self, path: str) -> pa.Array:
        """One field of each summary value."""
        return pc.struct_field(self.lists.values, path.split("/"))

    def tags(self) -> pa.Array:
        return tags_of(self.lists.values)


class Logs:
    """A reader's event files. Selecting is left to each table, since it is of tags or names."""

    def __init__(self, reader: Reader) -> None:
        self.sources = reader.decoding.source_columns
        self.reader = reader.but(
            parts=_event_files(reader.parts),
            source=_Growing(reader.source),
            decoding=Decoding(reader.options.as_stored),
        )
        self._selecting = reader.decoding
        self._runs = run_names([part.shard for part in reader.parts])

    @classmethod
    def for_table(cls, reader: Reader, table: str) -> Logs:
        logs = cls(reader)
        found = logs.reader.record_type()
        if logs.reader.decoding.is_settled and not isinstance(found, Event):
            raise UsageError(
                f"the table {table} is made of TensorBoard's event files, but these records are"
                f" of the type {found.name}."
            )
        return logs

    def is_selected(self, name: str) -> bool:
        selection = self._selecting.selection
        return selection is None or selection.matches(name)

    def read(self, paths: Sequence[str], work: Callable[[Summaries], Result]) -> Iterator[Result]:
        """`work` on threads, given each value's tag and its fields at `paths`."""
        event = Event(self.reader.record_type().reading)
        inner = (f"summary/value/{path}" for path in ("tag", "node_name", *paths))
        picks = picked(event.descriptor, ["step", "wall_time", *inner])
        columns = MessageColumns(event.definitions, event.descriptor, picks)

        def summarise(record_type: Any, chunk: Chunk) -> Result:
            run = self._runs[chunk.place(0)[0].path]
            return work(Summaries(run, chunk, columns.batch(record_type.decoder, chunk)))

        yield from self.reader.decode(summarise)
        self._selecting.report_unmatched()


def run_names(shards: Sequence[Shard]) -> dict[str, str]:
    """By path, each file's folder below the input, or below what several inputs have in common."""
    steps = [shard.file.location.split("/") for shard in shards]
    inputs = [
        path[: -1 - shard.relative.count("/")] for path, shard in zip(steps, shards, strict=True)
    ]
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*inputs, strict=False))))
    return {
        shard.file.path: "/".join(path[shared:-1]) or "."
        for path, shard in zip(steps, shards, strict=True)
    }


def _event_files(parts: Sequence[Part]) -> Sequence[Part]:
    """Training scripts keep their data beside their logs, which TensorBoard knows by name."""
    named = [part for part in parts if "tfevents" in part.shard.file.name]
    if named and (others := len(parts) - len(named)):
        first = next(part.shard.file for part in parts if "tfevents" not in part.shard.file.name)
        more = f" and {counted(others - 1, 'more file')}" if others > 1 else ""
        warnings.warn(f"{first.path}{more}: passed over, as not named like logs.", stacklevel=2)
    return named or parts


class _Growing(ChunkSource):
    """A writer flushes at any byte, so a log that ends inside a record is not damaged."""

    def __init__(self, whole: ChunkSource) -> None:
        self._whole = whole
        self._told: set[str] = set()

    def items(self, parts: Sequence[Part], meter: Meter) -> Generator[Item, None, None]:
        with closing(self._whole.items(parts, meter)) as items:
            for item in items:
                if not (isinstance(item, Fault) and _CUT_END.fullmatch(item.cause)):
                    yield item
                elif item.path not in self._told:
                    self._told.add(item.path)
                    warnings.warn(
                        f"{item.path}: the file ends inside record {item.record or 0:,}, as one"
                        " that is still being written does. The records before it are read.",
                        stacklevel=2,
                    )
