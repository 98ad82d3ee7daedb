"""Records as a PyTorch dataset that splits, shuffles, mixes and resumes by itself."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from tfrkit._dataset.epoch.loaders import (
    Dealer,
    calling_batch_size,
    find_dealer,
    is_stateful_loader_calling,
)
from tfrkit._dataset.epoch.passes import Pass, Recipe, check_same
from tfrkit._dataset.epoch.plan import Seat, Settings
from tfrkit._dataset.epoch.sources import open_sources
from tfrkit._dataset.options import check_choice
from tfrkit._errors import UsageError, import_extra
from tfrkit._parse.ragged import Ragged
from tfrkit._storage.sizes import parse_size

if TYPE_CHECKING:
    import torch
else:
    torch = import_extra("torch", "torch")

__all__ = ["RecordStream"]

# What the main process and its workers share. An epoch is new from `set_epoch` to its first item.
_EPOCH, _READ_BY_WORKERS, _EPOCH_IS_NEW = _SHARED = range(3)


class RecordStream(torch.utils.data.IterableDataset[Any]):
    """One pass is one epoch: each record comes once, on one rank and in one worker.

    Numbers come as tensors and bytes as lists.

    Args:
        source: Paths, a dataset, or `[(source, weight), ...]`. Weights are the odds of each
            draw, among the sources that have records left.
        spec: A parse spec, as for `Dataset.parse`. Without one, items are rows.
        batch_size: Yields batches, so give the DataLoader `batch_size=None`. It needs a `spec`, or
            TFDS sources.
        shuffle: Whether to shuffle shards and records, by `seed` and the epoch.
        shuffle_buffer: The bytes of records that each worker shuffles at a time.
        seed: Must be the same on every rank.
        even: `drop` or `pad`, to give every rank the same number of records and batches.
        transform: Called in the worker on each item.
        rank: With `world_size`, in place of those of `torch.distributed`.
        length: The records of an epoch, over all ranks. Sources start again as their weights need.
    """

    # What the process that pickled the stream knew: a spawned worker cannot find it out.
    _sent_ranks: tuple[int, int] = (0, 1)
    _sent_dealer: Dealer | None = None
    # Whether a loader's state gave way to a later epoch, of which no item has been asked for yet.
    _moved_on = False
    # Once `len()` has answered: the records that a worker must take at a time for that to hold.
    _promised_step: int | None = None

    def __init__(
        self,
        source: Any,
        *,
        spec: Mapping[str, Any] | None = None,
        batch_size: int | None = None,
        shuffle: bool = False,
        shuffle_buffer: str | int = "256M",
        seed: int = 0,
        even: str | None = None,
        transform: Callable[[Any], Any] | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        length: int | None = None,
    ) -> None:
        if batch_size is not None:
            batch_size = _whole("batch_size", batch_size, 1)
        if length is not None:
            length = _whole("length", length, 0)
        if even is not None:
            check_choice("even", even, ("drop", "pad"))
        buffer = parse_size("shuffle_buffer", shuffle_buffer)
        settings = Settings(
            batch_size, bool(shuffle), buffer, _whole("seed", seed, None), even, length
        )
        self._ranks = _given_ranks(rank, world_size)
        self._recipe = Recipe(*open_sources(source, spec, settings), settings)
        self._description = self._recipe.describe()
        self._transform = transform
        self._shared = torch.zeros(len(_SHARED), dtype=torch.int64)
        self._share()
        self._pass: Pass | None = None
        self._resumes = False

    def set_epoch(self, epoch: int) -> None:
        """Sets the order of the passes to come, in persistent workers too."""
        epoch = _whole("epoch", epoch, 0)
        if self._moved_on and epoch != self._shared[_EPOCH]:
            self._moved_on = False
            warnings.warn(
                f"epoch {int(self._shared[_EPOCH])} was not read: the loader's state was saved at"
                " the last batch of an earlier epoch. Resume in the state's own epoch.",
                stacklevel=2,
            )
        if (dealer := self._find_dealer()) and dealer.has_many_workers:
            self._recipe.count()
        self._shared[_EPOCH], self._shared[_READ_BY_WORKERS] = epoch, False
        self._shared[_EPOCH_IS_NEW] = True
        if not (self._resumes and self._pass and self._pass.epoch == epoch):
            self._pass, self._resumes = None, False

    def __len__(self) -> int:
        """The items or batches that this rank yields in an epoch, if none is skipped."""
        length = self._recipe.length(Seat(*self._find_ranks(), 0, 0), int(self._shared[_EPOCH]))
        step = (calling_batch_size() or 1) * (self._recipe.settings.batch_size or 1)
        if step > (self._promised_step or 1) and torch.utils.data.get_worker_info() is None:
            self._promised_step = step
        return length

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        # Not a generator: a loader asks for the state before it asks for the first item.
        seat = self._seat()
        start = self._pass if self._pass and self._resumes else self._fresh_pass()
        self._pass, self._resumes = start.taken_up(seat), False
        self._shared[_READ_BY_WORKERS] = seat.num_workers > 0
        return self._converted(self._pass.items())

    def state_dict(self) -> dict[str, Any]:
        """Where this process stands, in plain numbers, lists and dicts."""
        if self._shared[_READ_BY_WORKERS] and torch.utils.data.get_worker_info() is None:
            raise UsageError(
                "the stream is being read by workers, and only they know how far. Use torchdata's"
                " StatefulDataLoader and its state_dict(), or call set_epoch() first."
            )
        return {**(self._pass or self._fresh_pass()).state(), "stream": dict(self._description)}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass yield what was still to come, in the state's epoch."""
        saved = Pass.from_state(self._recipe, state)
        check_same(state.get("stream", {}), self._description)
        # A StatefulDataLoader holds its state back until it is iterated, which is after set_epoch.
        is_past = self._shared[_EPOCH_IS_NEW] and saved.epoch < self._shared[_EPOCH]
        if is_past and is_stateful_loader_calling():
            saved, self._moved_on = self._fresh_pass(), True
        if saved.seat:
            rank, world_size = self._find_ranks()
            check_same(asdict(saved.seat), {"world_size": world_size, "rank": rank})
        if torch.utils.data.get_worker_info() is None:
            self._shared[_READ_BY_WORKERS] = False
        self._pass, self._resumes = saved, True

    def __getstate__(self) -> dict[str, Any]:
        sent = {"_sent_ranks": self._find_ranks(), "_sent_dealer": self._find_dealer()}
        return {**self.__dict__, **sent}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if missing := len(_SHARED) - len(self._shared):  # Pickled by an earlier version.
            self._shared = torch.nn.functional.pad(self._shared, (0, missing))
        self._share()

    def _share(self) -> None:
        self._shared.share_memory_()  # type: ignore[no-untyped-call]

    def _fresh_pass(self) -> Pass:
        return Pass(self._recipe, int(self._shared[_EPOCH]))

    def _find_dealer(self) -> Dealer | None:
        dealer = find_dealer() or self._sent_dealer
        if dealer and self._ranks not in (None, (0, 1)):
            raise UsageError(
                "Accelerate splits this loader among the processes, so a stream that is split too"
                " would lose records. Leave out rank and world_size, or leave the loader out of"
                " prepare()."
            )
        return dealer

    def _find_ranks(self) -> tuple[int, int]:
        if self._find_dealer():
            return 0, 1
        group = torch.distributed
        if self._ranks is None and group.is_available() and group.is_initialized():
            return group.get_rank(), group.get_world_size()
        return self._ranks or self._sent_ranks

    def _seat(self) -> Seat:
        worker, step = torch.utils.data.get_worker_info(), None
        if worker is None:
            return Seat(*self._find_ranks(), 0, 0)
        size = self._recipe.settings.batch_size
        # Accelerate drops or repeats records of a short step, which each worker would end with.
        if worker.num_workers > 1 and (dealer := self._find_dealer()):
            step = dealer.step * (size or 1)
        elif worker.num_workers > 1:  # So that the number of batches does not depend on them.
            step = self._promised_step or (size if self._recipe.is_counted() else None)
        return Seat(*self._find_ranks(), worker.id, worker.num_workers, step)

    def _converted(self, items: Iterator[Any]) -> Iterator[Any]:
        # Not in __iter__: by the first item, every worker of a loader has been given its state.
        self._shared[_EPOCH_IS_NEW] = self._moved_on = False
        for item in map(_tensors, items):
            yield item if self._transform is None else self._transform(item)


def _whole(name: str, value: object, least: int | None) -> int:
    if not isinstance(value, Integral) or (least is not None and int(value) < least):
        bound = "" if least is None else f" from {least}"
        raise UsageError(f"{name} must be a whole number{bound}, not {value!r}")
    return int(value)


def _given_ranks(rank: int | None, world_size: int | None) -> tuple[int, int] | None:
    if rank is None and world_size is None:
        return None
    if rank is None or world_size is None:
        raise UsageError("give both rank and world_size, or neither.")
    rank, world_size = _whole("rank", rank, 0), _whole("world_size", world_size, 1)
    if rank >= world_size:
        raise UsageError(f"rank must be below world_size, which is {world_size}, not {rank}")
    return rank, world_size


def _tensors(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return _tensor(value)
    if isinstance(value, dict):
        return {name: _tensors(inner) for name, inner in value.items()}
    if isinstance(value, list):
        is_bytes = value and isinstance(value[0], bytes)
        return value if is_bytes else [_tensors(inner) for inner in value]
    if isinstance(value, Ragged):
        return _TensorRagged(_tensors(value.values), _tensor(value.row_splits))
    return _tensor(np.array(value)) if isinstance(value, np.generic) else value


def _tensor(array: np.ndarray) -> Any:
    if array.dtype.kind in "OSU":
        return _tensors(array.tolist())
    if not array.flags.writeable:
        array = array.copy()
    try:
        return torch.from_numpy(array)
    except TypeError:  # A type of ml_dtypes, such as bfloat16, which torch has under its name.
        if not hasattr(torch, array.dtype.name):
            cause = f"PyTorch {torch.__version__} has no {array.dtype.name}"
            raise UsageError(f"{cause}: upgrade it, or leave that feature out.") from None
        bits = torch.from_numpy(array.view(f"i{array.itemsize}"))
        return bits.view(getattr(torch, array.dtype.name))


class _TensorRagged(Ragged):
    """A `Ragged` whose values are a tensor, a list of bytes, or another of these."""

    __slots__ = ()

    def to_list(self) -> list[Any]:
        return self._of_arrays().to_list()

    def to_dense(self, default_value: Any = None) -> Any:
        return _tensor(self._of_arrays().to_dense(default_value))

    def pad(self, length: int | Sequence[int], default_value: Any = None) -> tuple[Any, Any]:
        values, mask = self._of_arrays().pad(length, default_value)
        return _tensor(values), _tensor(mask)

    def _of_arrays(self) -> Ragged:
        values: Any = self.values
        if isinstance(values, _TensorRagged):
            values = values._of_arrays()
        else:
            values = np.array(values, object) if isinstance(values, list) else values.numpy()
        return Ragged(values, np.asarray(self.row_splits))
