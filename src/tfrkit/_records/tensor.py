"""Files of serialized tensors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from tfrkit._native import Chunk
from tfrkit._records.base import Printing, Row
from tfrkit._records.definitions import Message
from tfrkit._records.each_record import RecordByRecord, each
from tfrkit._records.json_text import json_plain, nested_lists, tensor_members
from tfrkit._records.message import KnownMessage
from tfrkit._records.messages.picks import Picks, every_field
from tfrkit._records.tensor_codec import check_tensor, is_plausible, to_array

if TYPE_CHECKING:
    import pyarrow as pa
    from numpy.typing import NDArray

# The member of the `values` column for each NumPy kind, and the dtype that holds all of that kind.
_MEMBERS = {
    "O": ("string", "object"),
    "b": ("bool", "bool"),
    "c": ("complex", "complex128"),
    "f": ("float", "float64"),
    "V": ("float", "float64"),  # bfloat16
    "i": ("int", "int64"),
    "u": ("uint", "uint64"),
}
_STORED_AS = {"dtype": "dtype", "tensor_shape": "shape"}


class Tensor(KnownMessage, RecordByRecord[Message]):
    """A selection picks from `dtype`, `shape` and `values`, whichever fields store them."""

    name = "tensor"
    full_name = "tensorflow.TensorProto"

    @cached_property
    def picks(self) -> Picks | None:
        return tuple(
            pick
            for pick in every_field(self.descriptor)
            if self.is_selected(_STORED_AS.get(pick.field.name, "values"))
        )

    def is_typical(self, message: Message) -> bool:
        return is_plausible(message)

    def are_typical(self, verdicts: Iterator[bool]) -> bool:
        # Among many small messages, one is bound to look like a tensor.
        first = list(islice(verdicts, 100))
        return 2 * sum(first) > len(first)

    def check(self, chunk: Chunk) -> None:
        each(self.decoded(chunk), check_tensor)

    def lines(self, chunk: Chunk, printing: Printing) -> bytes:
        return (KnownMessage if printing.text else RecordByRecord).lines(self, chunk, printing)

    def batch(self, chunk: Chunk) -> pa.RecordBatch:
        return RecordByRecord.batch(self, chunk)

    def json(self, record: Message, printing: Printing) -> str:
        if printing.tensors and self.reading.selection is None:
            return nested_lists(to_array(record))
        return json_plain(self.row(record))

    def row(self, record: Message) -> Row:
        return self.selected(tensor_members(to_array(record)))

    def rows(self, chunk: Chunk) -> Iterable[Row]:
        # One at a time, since a tensor can be far larger than its record.
        self.check(chunk)
        return map(self.row, self.decoded(chunk))

    def arrow_schema(self) -> pa.Schema:
        import pyarrow as pa

        elements = {
            "bool": pa.bool_(),
            "complex": pa.struct({"real": pa.float64(), "imag": pa.float64()}),
            "float": pa.float64(),
            "int": pa.int64(),
            "string": pa.large_binary(),
            "uint": pa.uint64(),
        }
        values = pa.struct({name: pa.large_list(element) for name, element in elements.items()})
        columns = {"dtype": pa.string(), "shape": pa.list_(pa.int64()), "values": values}
        return pa.schema(self.selected(columns))

    def cells(self, record: Message) -> Row:
        row = self.row(record)
        return row | {"values": _values_cell(row["values"])} if "values" in row else row


def _values_cell(array: NDArray[Any]) -> Row:
    member, dtype = _MEMBERS[array.dtype.kind]
    values = array.ravel().astype(dtype, copy=False)
    if member == "complex":
        return {member: [(value.real, value.imag) for value in values.tolist()]}
    return {member: values}
