"""Errors and warnings, for someone who has Spark's options and not the command's flags."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from tfrkit._errors import Error

_SPARK_TERMS = {
    "--skip-damaged": 'option("onDamage", "skip")',
    "with --select": "of a schema that you give",
    "-r example": 'option("recordType", "Example")',
    "-r sequence_example": 'option("recordType", "SequenceExample")',
}
_ANY_OTHER_TYPE = 'option("recordType", "ByteArray")'
_FLAGS = re.compile(r"(?<= )(--skip-damaged|with --select|-r auto or -r fields|-r \w+)")


def _reworded(message: object) -> str:
    return _FLAGS.sub(lambda flag: _SPARK_TERMS.get(flag[0], _ANY_OTHER_TYPE), str(message))


def tell(message: object, *_: object, **__: object) -> None:
    """To standard error, which Spark passes on to the driver's or the executor's own."""
    print(f"tfrkit: {_reworded(message)}", file=sys.stderr, flush=True)


@contextmanager
def in_spark_terms() -> Iterator[None]:
    """Also tells every warning: a worker outlives its job, and Python would tell each only once."""
    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = tell
        try:
            yield
        except Error as error:
            error.args = (_reworded(error),)
            raise
