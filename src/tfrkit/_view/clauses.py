"""What one line of a filter asks of a single value, as SQL. What is typed stays text."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tfrkit._dataset.options import check_choice

_SIGNS = {"above": ">", "below": "<", "at least": ">=", "at most": "<="}
_TESTS = ("is", "is not", "contains", *_SIGNS, "within", "size within")
# Small letters that do not come back from their capitals.
_FOLDS = {"ß": "ss", "ς": "\N{GREEK SMALL LETTER SIGMA}"}
_GROUPED = re.compile(r"[-+]?\d{1,3}(,\d{3})+(\.\d*)?")


class UnaskableError(Exception):
    """The clause makes no sense for the feature. The message says why."""


@dataclass(frozen=True)
class Clause:
    """A record passes if any value of the feature does, or for `is not` if none is the value."""

    feature: str
    test: str
    value: str

    def __post_init__(self) -> None:
        check_choice("test", self.test, _TESTS)

    def sql(self, item: str, kind: pa.DataType, classes: Mapping[int, str]) -> str:
        """About the expression `item`, of this type. For `is not`, it is that of `is`."""
        if pa.types.is_string(kind) or pa.types.is_large_string(kind):
            return self._of_text(item, f"strlen({item})")
        if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
            return self._of_text(f"decode({item}, 'replace')", f"octet_length({item})")
        if self.test == "size within":
            raise UnaskableError(f"{self.feature} holds numbers, which have no size.")
        if named := self._classes_named(classes):
            return f"{item} IN ({', '.join(map(str, named))})"
        if classes and number_in(self.value) is None and self.test != "within":
            raise UnaskableError(f"{self.feature} has no class called {self.value!r}.")
        return self._of_number(f"{item}::INTEGER" if pa.types.is_boolean(kind) else item, kind)

    def _classes_named(self, classes: Mapping[int, str]) -> list[int]:
        if self.test == "contains":
            return [at for at, name in classes.items() if self.value.lower() in name.lower()]
        if self.test not in ("is", "is not"):
            return []
        exact = [at for at, name in classes.items() if name == self.value]
        return exact or [at for at, name in classes.items() if name.lower() == self.value.lower()]

    def _comparisons(self) -> list[tuple[str, str]]:
        if not self.test.endswith("within"):
            return [(_SIGNS.get(self.test, "="), self.value)]
        low, word, high = self.value.partition(" to ")
        if not word:
            raise UnaskableError(f"Write a range as 10 to 20, not as {self.value!r}.")
        return [(">=", low), ("<", high)]

    def _of_text(self, text: str, size: str) -> str:
        if self.test == "contains":
            return self._contained_in(text)
        if self.test == "size within":
            return self._of_number(size, pa.int64())
        pairs = self._comparisons()
        if pairs[0][0] != "=" and all(number_in(value) is not None for _, value in pairs):
            return self._of_number(f"try_cast({text} AS DOUBLE)", pa.float64())
        return " AND ".join(f"{text} {sign} {literal(value)}" for sign, value in pairs)

    def _contained_in(self, text: str) -> str:
        text, sought = f"lower({text})", self.value
        for letter, folded in _FOLDS.items():
            sought = sought.replace(letter, folded)
            if folded in sought.casefold():
                text = f"replace({text}, '{letter}', '{folded}')"
        return f"contains({text}, lower({literal(sought)}))"

    def _of_number(self, item: str, kind: pa.DataType) -> str:
        pairs = [(sign, self._number(value)) for sign, value in self._comparisons()]
        if any(number != number for _, number in pairs):
            return f"isnan({item})" if pairs[0][0] == "=" else "false"
        parts = [f"{item} {sign} {_number_sql(number, kind)}" for sign, number in pairs]
        # To DuckDB, NaN is above every number.
        if pa.types.is_floating(kind) and pairs[-1][0].startswith(">"):
            parts.append(f"NOT isnan({item})")
        return " AND ".join(parts)

    def _number(self, text: str) -> float:
        if (number := number_in(text)) is None:
            raise UnaskableError(f"{self.feature} needs a number here, and {text!r} is not one.")
        return number


def number_in(text: str) -> float | None:
    """An integer stays one, since a float would lose its last digits."""
    text = text.strip().lower()
    text = {"true": "1", "false": "0"}.get(text, text)
    text = text.replace(",", "") if _GROUPED.fullmatch(text) else text
    with suppress(ValueError):
        if abs(whole := int(text)) <= 2**64:
            return whole
    with suppress(ValueError):
        return float(text)
    return None


def _number_sql(number: float, kind: pa.DataType) -> str:
    """Rounded as the column's values are, so that 0.1 finds the float32 that is shown as 0.1."""
    if not pa.types.is_floating(kind):
        is_whole = math.isfinite(number) and number == int(number) and abs(number) <= 2**64
        return str(int(number)) if is_whole else f"'{number}'::DOUBLE"
    if isinstance(number, int) and abs(number) < 2**24:
        return str(number)
    with np.errstate(over="ignore"):
        return f"'{(np.float32 if kind == pa.float32() else float)(number)!s}'"


def literal(text: str) -> str:
    """Control characters are spelt out, since the SQL is also pasted into terminals."""
    quoted = "'" + text.replace("'", "''") + "'"
    spelt = re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: f"' || chr({ord(found[0])}) || '", quoted)
    return quoted if spelt == quoted else f"({spelt})"
