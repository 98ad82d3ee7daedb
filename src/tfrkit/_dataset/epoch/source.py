"""What an epoch asks of each thing that it draws from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from tfrkit._dataset.epoch.feeds import Cursor, Feed
    from tfrkit._dataset.epoch.plan import Plan
    from tfrkit._errors import DataError


class Source(ABC):
    """Its feed hands out pieces, which have a length and slices. They are prepared, and decoded."""

    # What a saved state is checked against.
    outline: Any
    # Whether it takes a share of the shuffle buffer.
    is_buffered = False

    @property
    def is_counted(self) -> bool:
        return True

    @property
    def job_size(self) -> int:
        """The most records that one thread should decode at a time."""
        return 1 << 30

    @abstractmethod
    def quota(self, plan: Plan) -> int:
        """The records of the plan's whole rank."""

    @abstractmethod
    def feed(self, plan: Plan, cursor: Cursor | None, buffer: int) -> Feed: ...

    @abstractmethod
    def joined(self, pieces: Sequence[Any]) -> Any: ...

    def prepared(self, piece: Any) -> Any:
        """The work that is done in order, on one thread at a time."""
        return piece

    @abstractmethod
    def items(self, prepared: Any) -> Iterable[Any]: ...

    def batches(self, pieces: Sequence[Any], places: NDArray[np.intp], size: int) -> list[Any]:
        """Of the prepared pieces of sources like this one, end to end, in the order of `places`."""
        raise NotImplementedError

    def pass_over(self, error: DataError) -> None:
        """As `Reader.pass_over`."""
        raise error

    def following(self, single: Any) -> Iterator[Any]:
        """The records after a prepared one, each prepared by itself, round the whole source."""
        raise NotImplementedError
