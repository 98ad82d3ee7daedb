"""Checks one file, a chunk at a time."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from tfrkit._dataset.reader import Reader
from tfrkit._errors import DataError, Fault, StorageError, counted
from tfrkit._framing.index import index_fault
from tfrkit._framing.origin import Origin
from tfrkit._framing.parts import Item, Meter, Part, has_large_records
from tfrkit._framing.stored_as import stored_as
from tfrkit._native import BadRecord, Chunk
from tfrkit._progress import Task
from tfrkit._threads import ordered_map
from tfrkit._tools.verify.findings import MOST_LISTED, Findings, Remedy
from tfrkit._tools.verify.payloads import PayloadCheck

if TYPE_CHECKING:
    from tfrkit._tools.verify.records import Misfits, RecordCheck

    _Checked = tuple[Item, list[tuple[int, BadRecord]], Misfits | None]

# A smaller file is checked sooner than threads of its own can be started.
_THREADED_BYTES = 2 << 20


def check_file(
    reader: Reader, part: Part, payloads: PayloadCheck, records: RecordCheck | None, task: Task
) -> Findings:
    findings, shard, path = Findings(), part.shard, part.shard.file.path
    try:
        items = payloads.recognising(reader.source.items([part], Meter(task)))
        is_small = shard.file.size is not None and shard.file.size < _THREADED_BYTES
        check = partial(_checked, payloads, records)
        _list_faults(
            map(check, items)
            if is_small
            else ordered_map(check, items, is_large=has_large_records),
            payloads,
            findings,
        )
        is_whole = shard.start == 0 and shard.stop in (None, shard.expected)
        is_intact = all(remedy is Remedy.MISCOUNTED for _, remedy in findings.faults)
        findings.is_empty = is_whole and is_intact and not findings.records
        _sum_up_payloads(path, findings)
        framing = reader.options.framing
        stale = [index_fault(shard, framing), *(records.stale(shard, framing) if records else ())]
        findings.faults += ((fault, Remedy.STALE) for fault in stale if fault)
    except StorageError as error:
        findings.add_unreadable(path, error)
    except DataError as error:  # Of a table, which is read no further.
        fault = Fault(error.path or path, error.record, None, None, error.cause)
        findings.faults.append((fault, Remedy.BAD_TABLE))
    if findings.misfits:
        findings.faults += ((fault, Remedy.MISFIT) for fault in findings.misfits.listed(path))
    return findings


def _checked(payloads: PayloadCheck, records: RecordCheck | None, item: Item) -> _Checked:
    if not isinstance(item, Chunk):
        return item, [], None
    bad, record_type = payloads.bad_records(item), payloads.decoding.record_type
    return item, bad, records.misfits(record_type, item, [at for at, _ in bad]) if records else None


def _list_faults(checked: Iterable[_Checked], payloads: PayloadCheck, findings: Findings) -> None:
    for item, bad_records, misfits in checked:
        if isinstance(item, Fault):
            findings.faults.append((item, _remedy(item)))
        elif isinstance(item, Origin):
            findings.layout = stored_as(item)
        else:
            findings.records += len(item)
            for index, bad in bad_records[: max(0, MOST_LISTED - findings.bad_payloads)]:
                fault, other = payloads.fault(item[index : index + 1], bad)
                findings.faults.append((fault, Remedy.UNDECODABLE))
                findings.their_types.add(other)
            findings.bad_payloads += len(bad_records)
            if findings.misfits and misfits:
                findings.misfits.merge(misfits)
            else:
                findings.misfits = misfits


def _sum_up_payloads(path: str, findings: Findings) -> None:
    """One fault stands for a file of another type, or for the payloads too many to list."""
    others = findings.their_types
    if findings.bad_payloads == findings.records > 1 and len(others) == 1 and None not in others:
        findings.faults = [pair for pair in findings.faults if pair[1] is not Remedy.UNDECODABLE]
        cause = f"its {findings.records:,} records are of another type: they read as {others.pop()}"
        findings.add(path, cause, Remedy.OTHER_TYPE)
    elif (unlisted := findings.bad_payloads - MOST_LISTED) > 0:
        cause = f"{counted(unlisted, 'more record')} whose payload does not decode"
        findings.add(path, cause, Remedy.UNDECODABLE)


def _remedy(fault: Fault) -> Remedy:
    if fault.record is not None:
        return Remedy.DAMAGED
    return Remedy.MISCOUNTED if fault.offset is None else Remedy.FOREIGN
