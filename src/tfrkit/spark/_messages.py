"""Errors and warnings, for someone who has Spark's options and not the command's flags."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from tfrkit._errors import Error

_SPARK_TERMS = {
    r"Use --skip-damaged": 'Use option("onDamage", "skip")',
    r"out with --select": "out of a schema that you give",
    r"(?<= )-r example\b": 'option("recordType", "Example")',
    r"(?<= )-r sequence_example\b": 'option("recordType", "SequenceExample")',
    r"(?<= )-r (auto or -r )?\w+(?= to )": 'option("recordType", "ByteArray")',
    r"^select (?=.* matched nothing)": "the column ",
}


def _reworded(message: object) -> str:
    text = str(message)
    for flag, term in _SPARK_TERMS.items():
        text = re.sub(flag, term, text)
    return text


def tell(message: object, *_: object, **__: object) -> None:
    """To standard error, which Spark passes on to the driver's or the executor's own."""
    print(f"tfrkit: {_reworded(message)}", file=sys.stderr, flush=True)


@contextmanager
def in_spark_terms() -> Iterator[None]:
    """Also tells every warning: a worker outlives its job, and Python would tell each only once."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = tell
        try:
            yield
        except Error as error:
            error.args = (_reworded(error),)
            raise
