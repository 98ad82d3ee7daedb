"""The tensors inside logs, events and graphs, whose numbers are often stored as bytes."""

from __future__ import annotations

from contextlib import suppress

from tfrkit._errors import DataError
from tfrkit._records.base import Row
from tfrkit._records.definitions import built_in
from tfrkit._records.tensor_codec import to_array
from tfrkit._tools.contents import walk

_CONTENT = "tensor_content"


def unpack_tensors(message: Row) -> None:
    """Puts an array in place of each `tensor_content`. One that does not fit stays as bytes."""
    holders = [beside for path, _, beside in walk(message) if path[-1] == _CONTENT]
    for holder in holders:
        stored = {name: holder.get(name) for name in ("dtype", "tensor_shape", _CONTENT)}
        # Protobuf raises the last two for a message of the user's that only has these names.
        with suppress(DataError, TypeError, ValueError):
            tensor = built_in().message_class("tensorflow.TensorProto")(**stored)
            if tensor.tensor_content:
                holder[_CONTENT] = to_array(tensor)[()]
