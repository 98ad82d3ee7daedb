"""The one damage policy: stop, or go on and account for what was lost."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

from tfrkit._dataset.options import Options, parse_share
from tfrkit._errors import DamageWarning, DataError, Fault, counted

_ADVICE = "Use --skip-damaged to read past it, or `tfr repair` to save the intact records."
SKIPPING_IMAGES = 'Use on_bad_image="skip" to leave out what holds such an image.'
_MOST_WARNINGS = 20


class BadImageError(DataError):
    """An image does not decode, although its record's checksums hold."""


def pass_over(error: DataError, options: Options, known: dict[Fault, None]) -> None:
    """Raises the error, unless it is about a bad image and those are skipped."""
    if not isinstance(error, BadImageError) or options.on_bad_image != "skip":
        raise error
    fault = Fault(error.path or "", error.record, error.offset, None, error.cause)
    if fault not in known:
        known[fault] = None
        if len(known) <= _MOST_WARNINGS or len(known) % 1000 == 0:
            so_far = (
                f" That is {len(known):,} faults so far." if len(known) >= _MOST_WARNINGS else ""
            )
            warnings.warn(
                f"{fault}. What holds it is left out.{so_far}", DamageWarning, stacklevel=2
            )


def error_for(fault: Fault) -> DataError:
    if fault.record is not None:
        return DataError(fault.cause, fault.path, fault.record, fault.offset, _ADVICE)
    # The text of a fault of a whole file names no byte.
    error = DataError(fault.cause, fault.path)
    error.offset = fault.offset
    return error


class DamageAccount:
    """The faults of one pass. `known` holds those of earlier passes, which were told already."""

    def __init__(self, options: Options, known: dict[Fault, None], stored: int | None) -> None:
        self._options = options
        self._known = known
        self._stored = stored
        self._lost = self._places = self._new = 0
        self._told_share = False

    def add(self, fault: Fault, *, compressed: bool) -> None:
        if not self._options.framing.skip_damage:
            raise error_for(fault)
        self._lost += fault.length or 0
        self._places += 1
        # How much a compressed file holds is known only at its end.
        total = None if compressed else self._stored
        if fault not in self._known:
            self._known[fault] = None
            self._new += 1
            self._told_share = bool(total) and self._new == 1
            share = (
                f", {_percent(fault.length, total)} of the input" if fault.length and total else ""
            )
            if self._new <= _MOST_WARNINGS:
                warnings.warn(f"{fault}{share}.", DamageWarning, stacklevel=2)
        if total:
            self._check_budget(total)

    def add_missing(self, paths: Sequence[str]) -> None:
        """Shards that their set lacks."""
        if paths and _missing(paths[0]) not in self._known:
            self._known.update(dict.fromkeys(map(_missing, paths)))
            more = f", as well as {len(paths) - 1:,} more" if len(paths) > 1 else ""
            warnings.warn(f"{_missing(paths[0])}{more}.", DamageWarning, stacklevel=2)

    def close(self, total: int) -> None:
        """Sums up, given the uncompressed bytes that the pass read."""
        total = max(total, self._lost, 1)
        if self._new and not self._told_share:
            places = counted(self._places, "place")
            warnings.warn(f"{self._summary(total)}, in {places}.", DamageWarning, stacklevel=2)
        self._check_budget(total)

    def _summary(self, total: int) -> str:
        return f"{counted(self._lost, 'byte')} lost, {_percent(self._lost, total)} of the input"

    def _check_budget(self, total: int) -> None:
        budget = self._options.max_damaged
        if budget is not None and self._lost > parse_share("max_damaged", budget) * total:
            last = next(reversed(self._known))
            cause = f"{self._summary(total)}, which is more than --max-damaged {budget} allows"
            raise DataError(cause, last.path, last.record, last.offset)


def _missing(path: str) -> Fault:
    return Fault(path, None, None, None, "this shard is missing")


def _percent(part: int, total: int) -> str:
    share = 100 * part / total
    if 99.9 < share < 100:
        return "over 99.9%"
    return "under 0.01%" if 0 < share < 0.01 else f"{share:.3g}%"
