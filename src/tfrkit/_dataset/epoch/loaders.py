"""What the loader that is calling a stream does with it.

Accelerate and torchdata tell a dataset nothing, and a process may hold loaders of several kinds,
so the call stack is the only witness. A forked worker has its parent's stack, and a spawned one is
sent the answer.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType

from tfrkit._errors import UsageError

_ACCELERATE = "accelerate.data_loader"


@dataclass(frozen=True)
class Dealer:
    """A loader that splits a stream among the ranks by itself, `step` items at a time."""

    step: int
    has_many_workers: bool


def find_dealer() -> Dealer | None:
    """The loader from Accelerate's `prepare` that is calling, if it serves several processes."""
    accelerate = sys.modules.get(_ACCELERATE)
    if accelerate is None:
        return None
    # Outermost first, because only the loader knows its workers.
    for frame in reversed(list(_calls_from(_ACCELERATE))):
        caller = frame.f_locals.get("self")
        has_many_workers = getattr(caller, "num_workers", 0) > 1
        if isinstance(caller, accelerate.DataLoaderDispatcher) and caller.state.num_processes > 1:
            return Dealer(caller.batch_size or 1, has_many_workers)
        shard = caller.dataset if isinstance(caller, accelerate.DataLoaderShard) else caller
        if isinstance(shard, accelerate.IterableDatasetShard) and shard.num_processes > 1:
            if shard.batch_size is None:
                raise UsageError(
                    "with dispatch_batches=False, Accelerate cannot split a DataLoader that has"
                    " batch_size=None. Pass batch_size to the DataLoader and not to the stream, or"
                    " leave the loader out of prepare() and pass even='pad' to the stream."
                )
            batches = 1 if shard.split_batches else shard.num_processes
            return Dealer(shard.batch_size * batches, has_many_workers)
    return None


def calling_batch_size() -> int | None:
    """That of the DataLoader which is calling, if one is."""
    callers = (frame.f_locals.get("self") for frame in _calls_from("torch.utils.data.dataloader"))
    return next((getattr(caller, "batch_size", None) for caller in callers), None)


def is_stateful_loader_calling() -> bool:
    return any(_calls_from("torchdata.stateful_dataloader"))


def _calls_from(package: str) -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame:
        if frame.f_globals.get("__name__", "").startswith(package):
            yield frame
        frame = frame.f_back
