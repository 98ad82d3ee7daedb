"""What is wrong with one file, and what to do about it."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING

from tfrkit._errors import Fault, StorageError
from tfrkit._framing.stored_as import StoredAs

if TYPE_CHECKING:
    from tfrkit._tools.verify.records import Misfits

# Of each file's payloads that do not decode, and of its misfits.
MOST_LISTED = 1000
# A record's path, number and offset.
Place = tuple[str, int, int | None]


class Remedy(Enum):
    """Each kind of fault, and what to do about it."""

    UNREADABLE = "Check the permissions and the connection for the files that could not be read."
    MISSING = "Copy the missing shards again, or rerun the job that wrote them."
    FOREIGN = "Fetch the files that are not TFRecord files again, or move them out of the dataset."
    DAMAGED = (
        "Copy the damaged files again if you can. Otherwise `tfr repair IN -o OUT` saves the"
        " intact records, and --skip-damaged reads past the damage."
    )
    MISCOUNTED = (
        "Fetch the miscounted shards again. If they are as they should be,"
        " `tfr repair IN -o OUT` makes a copy with true counts."
    )
    UNDECODABLE = (
        "Payloads that do not decode have sound checksums, so they were written that way: fix"
        " the program that wrote them, or name their type with -r."
    )
    BAD_TABLE = (
        "Mend the tables where they say, and verify them again: each stops at its first fault."
    )
    OTHER_TYPE = "A dataset has one record type: verify the files of another type by themselves."
    MISFIT = (
        "Features that do not hold what they should have sound checksums, so they were written"
        " that way: fix the program that wrote them."
    )
    DEPARTURE = (
        "If the departures are meant, `tfr schema --json IN` prints the new schema. A bound that"
        " is set to null there is lifted."
    )
    BAD_DECLARATION = "Fetch features.json again: no record was checked against it."
    STALE = "Run `tfr index --force IN` to write the stale indexes again."


@dataclass
class Findings:
    records: int = 0
    faults: list[tuple[Fault, Remedy]] = field(default_factory=list)
    layout: StoredAs | None = None
    is_empty: bool = False
    bad_payloads: int = 0
    # What the listed ones read as; None stands for no type.
    their_types: set[str | None] = field(default_factory=set)
    misfits: Misfits | None = None

    def add(self, path: str, cause: str, remedy: Remedy) -> None:
        """A fault of a whole file."""
        self.faults.append((Fault(path, None, None, None, cause), remedy))

    def add_unreadable(self, path: str, error: StorageError) -> None:
        cause = str(error).removeprefix(f"{path}: ").removesuffix(".")
        self.add(path, f"could not be read: {cause}", Remedy.UNREADABLE)
