"""Checks every record of every file, and goes on past each fault."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import partial
from typing import TYPE_CHECKING

from tfrkit._dataset.options import Options, ReadingKeywords
from tfrkit._dataset.reader import Reader, open_reader
from tfrkit._errors import DataError, Fault, StorageError, counted
from tfrkit._framing.index import index_fault
from tfrkit._framing.origin import FileLayout, Origin
from tfrkit._framing.parts import Item, Meter, Part
from tfrkit._native import BadRecord, Chunk
from tfrkit._progress import Task, track
from tfrkit._storage.inputs import Inputs, Paths
from tfrkit._threads import ordered_map
from tfrkit._tools.verify.payloads import PayloadCheck

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MOST_PAYLOAD_FAULTS = 1000
# A smaller file is checked sooner than threads of its own can be started.
_THREADED_BYTES = 2 << 20
_Checked = tuple[Item, list[tuple[int, BadRecord]]]


class _Remedy(Enum):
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
    STALE = "Run `tfr index --force IN` to write the stale indexes again."


@dataclass(frozen=True)
class VerifyReport:
    """The dataset is sound if `faults` is empty.

    `records` counts those whose checksums hold. `unreadable` names the files whose fault is that
    they could not be read, and `advice` says what to do next. `layouts` has each file's container
    and compression.
    """

    files: int
    records: int
    record_type: str
    faults: tuple[Fault, ...]
    unreadable: tuple[str, ...]
    advice: tuple[str, ...]
    layouts: tuple[FileLayout, ...] = ()


@dataclass
class _Findings:
    records: int = 0
    faults: list[tuple[Fault, _Remedy]] = field(default_factory=list)
    layout: FileLayout | None = None
    bad_payloads: int = 0
    # What the listed ones read as; None stands for no type.
    their_types: set[str | None] = field(default_factory=set)

    def add(self, path: str, cause: str, remedy: _Remedy) -> None:
        """A fault of a whole file."""
        self.faults.append((Fault(path, None, None, None, cause), remedy))


def verify(paths: Paths, **reading: Unpack[ReadingKeywords]) -> VerifyReport:
    """Checks checksums, payloads, shard sets, TFDS counts and indexes, and reports every fault.

    `paths` and the keywords are those of `tfrkit.open`. Every split of a TFDS folder is checked
    unless one is named. A fault is reported, never raised.
    """
    options = replace(Options(**reading), on_damage="skip")
    options.refuse(("select", "max_damaged", "check_crc"), "verify checks everything")
    reader, payloads = open_reader(paths, options, every_split=True), PayloadCheck(options)
    inputs = reader.inputs
    _recognise(reader, payloads)
    sizes = [shard.file.size for shard in inputs.shards]
    with track("Verifying", None if None in sizes else sum(filter(None, sizes))) as task:
        # The first job runs alone, so it is the one that reads nothing.
        jobs: list[Callable[[], _Findings]] = [partial(_missing_shards, inputs)]
        jobs += (partial(_check_file, reader, part, payloads, task) for part in reader.parts)
        findings = list(ordered_map(lambda job: job(), jobs))
    payloads.decoding.report_unknown_fields()
    found = [pair for finding in findings for pair in finding.faults]
    remedies = {remedy for _, remedy in found}
    return VerifyReport(
        files=len(inputs.shards),
        records=sum(finding.records for finding in findings),
        record_type=payloads.decoding.record_type.name,
        faults=tuple(fault for fault, _ in found),
        unreadable=tuple(fault.path for fault, remedy in found if remedy is _Remedy.UNREADABLE),
        advice=tuple(remedy.value for remedy in _Remedy if remedy in remedies),
        layouts=tuple(finding.layout for finding in findings if finding.layout),
    )


def _recognise(reader: Reader, payloads: PayloadCheck) -> None:
    """Fixes the type from the first records, before files race for it. A pipe must wait."""
    source = reader.source
    for part in reader.parts:
        if payloads.decoding.is_settled or part.shard.file.is_pipe:
            return
        try:
            for item in payloads.recognising(source.items([part], Meter())):
                if isinstance(item, Chunk):
                    return
        except (DataError, StorageError):
            continue  # It is reported when the file's turn comes.


def _missing_shards(inputs: Inputs) -> _Findings:
    findings = _Findings()
    for path in inputs.missing:
        findings.add(path, "missing shard", _Remedy.MISSING)
    return findings


def _check_file(reader: Reader, part: Part, payloads: PayloadCheck, task: Task) -> _Findings:
    findings, shard, path = _Findings(), part.shard, part.shard.file.path
    try:
        items = payloads.recognising(reader.source.items([part], Meter(task)))
        is_small = shard.file.size is not None and shard.file.size < _THREADED_BYTES
        check = partial(_with_bad_records, payloads)
        checked = map(check, items) if is_small else ordered_map(check, items)
        _list_faults(checked, payloads, findings)
        _sum_up_payloads(path, findings)
        if stale := index_fault(shard, reader.options.framing):
            findings.faults.append((stale, _Remedy.STALE))
    except StorageError as error:
        cause = str(error).removeprefix(f"{path}: ").removesuffix(".")
        findings.add(path, f"could not be read: {cause}", _Remedy.UNREADABLE)
    except DataError as error:  # Of a table, which is read no further.
        fault = Fault(error.path or path, error.record, None, None, error.cause)
        findings.faults.append((fault, _Remedy.BAD_TABLE))
    return findings


def _with_bad_records(payloads: PayloadCheck, item: Item) -> _Checked:
    return item, payloads.bad_records(item) if isinstance(item, Chunk) else []


def _list_faults(checked: Iterable[_Checked], payloads: PayloadCheck, findings: _Findings) -> None:
    for item, bad_records in checked:
        if isinstance(item, Fault):
            findings.faults.append((item, _remedy(item)))
        elif isinstance(item, Origin):
            findings.layout = FileLayout.of(item)
        else:
            findings.records += len(item)
            for index, bad in bad_records[: max(0, _MOST_PAYLOAD_FAULTS - findings.bad_payloads)]:
                fault, other = payloads.fault(item[index : index + 1], bad)
                findings.faults.append((fault, _Remedy.UNDECODABLE))
                findings.their_types.add(other)
            findings.bad_payloads += len(bad_records)


def _sum_up_payloads(path: str, findings: _Findings) -> None:
    """One fault stands for a file of another type, or for the payloads too many to list."""
    others = findings.their_types
    if findings.bad_payloads == findings.records > 1 and len(others) == 1 and None not in others:
        findings.faults = [pair for pair in findings.faults if pair[1] is not _Remedy.UNDECODABLE]
        cause = f"its {findings.records:,} records are of another type: they read as {others.pop()}"
        findings.add(path, cause, _Remedy.OTHER_TYPE)
    elif (unlisted := findings.bad_payloads - _MOST_PAYLOAD_FAULTS) > 0:
        cause = f"{counted(unlisted, 'more record')} whose payload does not decode"
        findings.add(path, cause, _Remedy.UNDECODABLE)


def _remedy(fault: Fault) -> _Remedy:
    if fault.record is not None:
        return _Remedy.DAMAGED
    return _Remedy.MISCOUNTED if fault.offset is None else _Remedy.FOREIGN
