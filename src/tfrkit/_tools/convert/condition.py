"""`--where`: a DuckDB condition, tried on each chunk of records."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tfrkit._dataset.batches import file_layout
from tfrkit._dataset.decoding import Decoding
from tfrkit._dataset.stream import Sizing
from tfrkit._errors import UsageError
from tfrkit._native import Chunk
from tfrkit._tables.layout import unused_name
from tfrkit._tools.duck import sql_names, translating

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from tfrkit._dataset.reader import Reader
    from tfrkit._schema.schema import Schema
    from tfrkit._tools.convert.subset import Test


class RowCondition:
    """Over batches that have this schema."""

    def __init__(self, text: str, connection: Any, schema: pa.Schema) -> None:
        self._text = text
        self._connection = connection
        self._names = sql_names(schema)
        self._row = unused_name("_tfrkit_row", [name.lower() for name in self._names])
        try:
            self.mask(pa.RecordBatch.from_pylist([], schema))
        except UsageError as error:
            bare = re.findall(r"\w+(?:[./]\w+)+", re.sub(r"\"[^\"]*\"|'[^']*'", "", text))
            if meant := {name.replace(".", "/") for name in bare}.intersection(self._names):
                advice = f'Write the name in double quotes: "{min(meant)}".'
                raise UsageError(f"{error}\n{advice}") from None
            raise

    def mask(self, batch: pa.RecordBatch) -> NDArray[np.bool_]:
        table = pa.table([*batch.columns, np.arange(len(batch))], [*self._names, self._row])
        with translating("--where"):
            matching = self._connection.from_arrow(table).filter(self._text)
            rows = matching.select(self._row).fetchnumpy()[self._row]
        mask = np.zeros(len(batch), bool)
        mask[rows] = True
        return mask


class Condition(RowCondition):
    """It sees every feature, selected or not. The reader must be replayable."""

    def __init__(self, text: str, connection: Any, reader: Reader, schema: Schema | None) -> None:
        self._reader = reader.but(decoding=Decoding(reader.options.unselected))
        self._layout = file_layout(self._reader, schema)
        super().__init__(text, connection, self._layout.schema)

    def for_pass(self) -> Test:
        return self.holds

    def holds(self, chunk: Chunk) -> NDArray[np.bool_]:
        """For each record, whether the condition is true, and not false or null."""
        masks = [np.zeros(0, bool)]
        for piece in Sizing(columns=len(self._names)).applied([chunk], stops_at_fault=False):
            assert isinstance(piece, Chunk)
            masks += map(self.mask, self._reader.decoding.outcome(self._layout.batch, piece, 1))
        return np.concatenate(masks)
