"""`Dataset.parse`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from numbers import Integral
from typing import Any

from tfrkit._dataset.reader import Reader
from tfrkit._dataset.stream import flattened
from tfrkit._errors import UsageError
from tfrkit._parse.parser import Batch, Parser


def parse_batches(reader: Reader, spec: Mapping[str, Any], batch_size: int) -> Iterator[Batch]:
    """Not a generator, so that a wrong argument is refused by the call."""
    if not isinstance(batch_size, Integral) or batch_size < 1:
        raise UsageError(f"batch_size must be 1 or more, not {batch_size!r}")
    size, parser = int(batch_size), Parser(spec, reader.record_type())
    work = partial(parser.batches, batch_size=size)
    results = reader.decode(work, multiple_of=size, columns=parser.cells, label="Parsing")
    return flattened(results)
