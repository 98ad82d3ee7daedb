"""Finds the records in which a feature has a value."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tfrkit._dataset.decoding import Decoding
from tfrkit._dataset.options import check_choice
from tfrkit._native import Chunk
from tfrkit._records.base import FeatureType
from tfrkit._view.split import Split

_TESTS: dict[str, Callable[[Any, Any], Any]] = {
    "is": operator.eq,
    "contains": operator.eq,
    "above": operator.gt,
    "below": operator.lt,
}


@dataclass(frozen=True)
class Filter:
    """A record passes if any value of the feature does."""

    feature: str
    test: str
    value: str

    def __post_init__(self) -> None:
        check_choice("test", self.test, tuple(_TESTS))

    @cached_property
    def _number(self) -> float | None:
        """An integer stays one, since a float would lose its last digits."""
        text = {"true": "1", "false": "0"}.get(self.value.lower(), self.value)
        for parse in (int, float):
            with suppress(ValueError):
                return parse(text)
        return None

    def accepts(self, value: Any) -> bool:
        if isinstance(value, str | bytes):
            text = value if isinstance(value, str) else value.decode(errors="replace")
            if self.test == "contains":
                return self.value.casefold() in text.casefold()
            return bool(_TESTS[self.test](text, self.value))
        if value is None or self._number is None:
            return False
        if self._number != self._number:
            return bool(np.any(value != value))
        if isinstance(value, np.floating):  # NumPy 1 would compare a scalar as a double.
            value = np.atleast_1d(value)
        with np.errstate(all="ignore"), suppress(OverflowError):
            return bool(np.any(_TESTS[self.test](value, self._number)))
        return False


class Search:
    def __init__(self, split: Split, wanted: Filter) -> None:
        self._annotations, self._wanted = split.annotations, wanted
        self._decoding = split.reader.decoding
        record_type = self._decoding.record_type
        if isinstance(record_type, FeatureType):
            # Decoding one feature is much faster.
            options = replace(split.reader.options, select=(wanted.feature,))
            self._decoding = Decoding(options, record_type.name)
        classes = split.annotations.classes.get(wanted.feature, {})
        is_by_name = wanted.test in ("is", "contains")
        self._classes = [at for at, name in classes.items() if is_by_name and wanted.accepts(name)]

    def matches(self, chunk: Chunk) -> Iterator[int]:
        """Their indices. A record that does not decode is not one of them."""
        index = 0
        while index < len(chunk):
            results, _ = self._decoding.attempt(lambda kind, part: kind.rows(part), chunk[index:])
            for row in results[0] if results else ():
                contents = self._annotations.contents(row, self._decoding.record_type)
                if any(map(self._accepts, contents.by_name().get(self._wanted.feature, ()))):
                    yield index
                index += 1
            # A record is passed over only if it fails as the first: it may have lacked room.
            index += not results

    def _accepts(self, value: Any) -> bool:
        is_named = bool(self._classes) and bool(np.isin(value, self._classes).any())
        return is_named or self._wanted.accepts(value)
