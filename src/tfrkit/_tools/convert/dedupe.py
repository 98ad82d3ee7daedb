"""`--dedupe`: the first of the records that agree in some features."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tfrkit._errors import DataError, UsageError
from tfrkit._tools.convert.repeats import FIRST, find_repeats
from tfrkit._tools.convert.subset import Unreported
from tfrkit._tools.diff.records import canonical

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from tfrkit._dataset.reader import Reader
    from tfrkit._native import Chunk
    from tfrkit._tools.convert.condition import Condition
    from tfrkit._tools.convert.subset import Subset, Test


class Firsts:
    """Takes a pass over a replayable reader. Only what `skip` and `condition` keep is compared."""

    def __init__(
        self, reader: Reader, subset: Subset, condition: Condition | None, stack: ExitStack
    ) -> None:
        # Where a record came from is no part of it, unless that is asked for by name.
        options = reader.options.as_stored
        if "*" not in subset.dedupe:
            options = replace(reader.options.unselected, select=subset.dedupe)
        decoding = Unreported(options)
        keys = _keys(reader.but(decoding=decoding), subset.skip, condition)
        self._verdicts = find_repeats(keys, stack)
        unmatched = set(decoding.selection.unmatched() if decoding.selection else ())
        if (unmatched := unmatched.intersection(subset.dedupe)) and self._verdicts.read(1):
            raise UsageError(f"--dedupe {min(unmatched)!r} matches no feature.")

    def for_pass(self) -> Test:
        seen = 0

        def are_firsts(chunk: Chunk) -> NDArray[np.bool_]:
            nonlocal seen
            self._verdicts.seek(seen)
            verdicts = np.frombuffer(self._verdicts.read(len(chunk)), np.uint8)
            if len(verdicts) < len(chunk):
                raise DataError("the input changed while it was being read.")
            seen += len(chunk)
            return np.equal(verdicts, FIRST)

        return are_firsts


def _keys(reader: Reader, skip: int, condition: Condition | None) -> Iterator[list[bytes | None]]:
    passes = reader.decode(
        lambda kind, chunk: (chunk, canonical(kind, chunk)), label="Finding repeats", threads=1
    )
    for chunk, keys in passes:
        counts = condition.holds(chunk) if condition else np.ones(len(chunk), bool)
        counts[:skip] = False
        skip = max(0, skip - len(chunk))
        yield [key if is_in else None for key, is_in in zip(keys, counts.tolist(), strict=True)]
