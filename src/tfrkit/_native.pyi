"""The C++ core. Calls that make no Python objects release the GIL."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Buffer

_Kind: TypeAlias = Literal["bytes", "float", "int64"]
_Stop: TypeAlias = Literal["more", "full", "header", "payload", "limit"]
_Strings: TypeAlias = tuple[
    NDArray[np.uint64], NDArray[np.int64], NDArray[np.int64], NDArray[np.object_]
]

MAX_RECORD_BYTES: int
MAX_FEATURES: int
LABEL_BYTES: int

class BadRecord(Exception):
    """Raised with `(index, cause)`: the record at that index of a chunk does not decode."""

class WrongType(BadRecord):
    """A `BadRecord` that is not a message of the type asked for."""

def uses_fast_paths() -> bool: ...
def use_portable_paths(portable: bool) -> None:
    """Turns the processor-specific paths off or on, so that tests can compare them."""

# Framing

def allocate(size: int) -> memoryview:
    """Writable bytes from a pool, not cleared."""

def masked_crc(data: Buffer) -> int: ...
def header_length(data: Buffer) -> int | None:
    """The payload length, if `data` starts with a header whose checksum holds."""

def length_for_checksum(masked: int) -> int:
    """The one length below 2**32 whose header has this checksum."""

def find_header(data: Buffer) -> int | None:
    """The offset of the first header whose checksum holds."""

def scan(
    data: Buffer, origin: object, number: int, offset: int, *, delimited: bool, check_crc: bool
) -> tuple[Chunk, int, _Stop, int]:
    """The whole records at the front of `data`, which must not change afterwards.

    Also gives the bytes they take, why the scan stopped, and the size of the next record with
    its framing (0 if unknown).
    """

@final
class Chunk:
    """An immutable run of whole records, each of which knows where it came from."""

    def __init__(self, payloads: Sequence[bytes], origin: object = None, number: int = 0) -> None:
        """Records numbered from `number`, with no byte offsets."""
    @staticmethod
    def join(chunks: Sequence[Chunk]) -> Chunk: ...
    def __len__(self) -> int: ...
    def __getitem__(self, span: slice) -> Chunk: ...
    def take(self, indices: NDArray[np.int64]) -> Chunk:
        """Like a slice, this shares the buffers and keeps them alive."""
    def compact(self) -> Chunk:
        """A copy that keeps only its own payloads alive."""
    def placed(self, origin: object, number: int) -> Chunk:
        """The same payloads, numbered from `number`, with no byte offsets."""
    def with_payloads(self, payloads: Sequence[bytes]) -> Chunk:
        """Other payloads, one for each record, that say they came from the same places."""
    @property
    def nbytes(self) -> int:
        """The payloads' total size."""
    def payload(self, index: int) -> bytes: ...
    def payloads(self) -> list[bytes]: ...
    def place(self, index: int) -> tuple[Any, int, int | None]:
        """The record's origin, its number within its file, and the offset of its header."""
    def sizes(self) -> NDArray[np.int64]: ...
    def offsets(self) -> NDArray[np.int64]: ...
    def framed(self) -> memoryview:
        """The records as the bytes of a TFRecord file."""

# Any message

def wire_fields(payload: bytes) -> list[tuple[int, int, Any]]:
    """Each field's number, wire type, and unsigned number, bytes or (for a group) fields."""

def json_floats(packed: bytes) -> str:
    """Float32s as a message's JSON has them, with commas between."""

def patterns_of(selection: Selection) -> list[str]: ...

@final
class MessagePlan:
    """What to decode of a message: `_records.messages.plans` makes these."""

    def __init__(self, types: list[list[Any]], enums: list[list[tuple[int, str]]]) -> None: ...

@final
class MessageDecoder:
    """Decodes chunks of any message by a plan, on any number of threads at once.

    A strict one refuses unknown fields. The other kind remembers the first.
    """

    def __init__(self, *, strict: bool) -> None: ...
    def unknown_field(self) -> tuple[Any, int, int | None] | None: ...
    def check(self, plan: MessagePlan, chunk: Chunk) -> None: ...
    def json(
        self, plan: MessagePlan, chunk: Chunk
    ) -> tuple[memoryview, list[tuple[int, int, int, bytes]]]:
        """Lines, and for each hole in them its offset, record, field and serialized value."""
    def rows(self, plan: MessagePlan, chunk: Chunk) -> Iterator[dict[str, Any]]:
        """Checks at once, and makes each row's objects when it is asked for."""
    def project(self, plan: MessagePlan, chunk: Chunk) -> Chunk:
        """The records as protobuf would write them, with no hidden or unknown field."""
    def arrow_array(self, plan: MessagePlan, chunk: Chunk) -> object:
        """An `arrow_array` capsule of a struct. Only opaque fields may make the plan recursive."""

# Example and SequenceExample

@final
class Selection:
    """Exact names or fnmatch globs. Remembers which of them have matched."""

    def __init__(self, patterns: Sequence[str], excluded: Selection | None = None) -> None: ...
    @property
    def excluded(self) -> Selection | None:
        """What it matches is left out, whatever the patterns say."""
    def matches(self, name: str) -> bool: ...
    def unmatched(self) -> list[str]: ...

@final
class Decoder:
    """Decodes chunks of Examples or SequenceExamples, on any number of threads at once.

    A strict one refuses unknown fields and keys that are unlike names. The other kind follows
    protobuf, and remembers the first unknown field.
    """

    def __init__(self, *, sequence: bool, strict: bool, selection: Selection | None) -> None: ...
    def unknown_field(self) -> tuple[Any, int, int | None] | None:
        """The place of a record in which an unknown field was passed over."""
    def check(self, chunk: Chunk) -> None: ...
    def json(self, chunk: Chunk, *, flat: bool) -> memoryview: ...
    def exact_json(self, chunk: Chunk) -> memoryview:
        """The lossless JSON Lines form."""
    def rows(self, chunk: Chunk) -> Iterator[dict[str, Any]]:
        """Decodes at once, and makes each row's objects when it is asked for."""
    def project(self, chunk: Chunk) -> Chunk:
        """The records with only the selected features. One that has no others is untouched."""
    def rename(self, chunk: Chunk, names: Mapping[str, str]) -> Chunk:
        """The selected features, some under new names. Two of one name are a `BadRecord`."""
    def canonical(self, chunk: Chunk) -> Chunk:
        """The selected features, written so that equal messages have equal bytes."""
    def pieces(
        self, chunk: Chunk, apart: Sequence[str]
    ) -> list[list[tuple[str, int, int, int, int, bytes]] | None]:
        """Where each feature's values lie in each payload, or None if they are not in one piece.

        That is the name, the kind's field number, and the offset, size and masked checksum; for a
        name in `apart`, also those three of each bytes value, as little-endian uint32s.
        """
    def survey(self, chunk: Chunk, *, gather: bool = False) -> list[Tally]:
        """What each selected feature holds in this chunk, up to one more than `MAX_FEATURES`."""
    def columns(
        self,
        chunk: Chunk,
        wanted: Sequence[tuple[str, bool, _Kind | None]],
        *,
        closed: bool,
        for_arrow: bool = False,
    ) -> Columns:
        """One column for each `(name, is a feature list, kind)`.

        Another kind is a `BadRecord`; if `closed`, so is a selected feature that is not wanted.
        It need not name the first bad record: `Decoding.attempt` finds that one.
        Bytes are laid out either `for_arrow`, or for `Columns.values`.
        """

def count_strings(values: Sequence[bytes]) -> _Strings:
    """Each distinct value's hash, count, size, and start: up to one more than `LABEL_BYTES`."""

@final
class Tally:
    """One feature over one chunk. For a feature list, kinds and lengths are those of its steps."""

    name: str
    is_list: bool
    present: int
    no_kind: int
    empty: int
    min_length: int | None
    max_length: int | None
    min_steps: int | None
    max_steps: int | None
    kinds: dict[_Kind, int]  # the index of the first record with each kind
    text_values: int  # these two leave out the empty values
    binary_heads: bytes  # the first 20 bytes of each value that is not UTF-8, padded with 0xFF

    def gathered(
        self,
    ) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float32], _Strings]:
        """With `gather`: how many values each record has, and the values of each kind."""

@final
class Columns:
    """Decoded columns in Arrow's layout. Arrays share the buffers; bytes values are copied."""

    def __len__(self) -> int: ...
    def states(self, column: int) -> NDArray[np.uint8]:
        """For each record: 0 absent, 1 no kind, 2 present with a kind."""
    def count(self, column: int, state: int) -> int:
        """How many records are in that state."""
    def row_splits(self, column: int) -> NDArray[np.int32]:
        """Splits the values, or a feature list's steps, into records."""
    def step_splits(self, column: int) -> NDArray[np.int32]:
        """Splits a feature list's values into steps."""
    def values(self, column: int) -> NDArray[Any]:
        """int64, float32, or objects that are bytes."""
    def arrow_array(self) -> object:
        """An `arrow_array` capsule: a struct of list<int64>, list<float>, list<large_binary> or
        null, with one more list around a feature list's."""

@final
class Encoder:
    """Encodes Examples or SequenceExamples, and holds each feature to its first kind.

    A row that cannot be encoded is a `BadRecord`, and leaves no trace.
    """

    def __init__(self, *, sequence: bool) -> None: ...
    def add(self, row: Mapping[str, Any]) -> int:
        """Holds the row's payload, and returns the bytes held."""
    def take(self) -> Chunk: ...
    def encode_arrow(self, batch: object, null_is_no_kind: Sequence[bool]) -> Chunk:
        """Columns of null, int64, float32, binary or string, in up to two levels of lists."""
    def narrowed(self) -> list[str]:
        """The features in which a value was changed to fit float32, each told once."""
