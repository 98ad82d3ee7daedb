"""Checks every record of every file, and goes on past each fault."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from tfrkit._dataset.options import Options, ReadingKeywords
from tfrkit._dataset.reader import Reader, open_reader
from tfrkit._errors import DataError, Fault, StorageError
from tfrkit._framing.parts import Meter
from tfrkit._framing.stored_as import StoredAs
from tfrkit._native import Chunk
from tfrkit._progress import track
from tfrkit._schema.schema import Schema
from tfrkit._schema.schema_file import given_schema
from tfrkit._storage.inputs import Paths
from tfrkit._threads import ordered_map
from tfrkit._tools.verify.departures import Departure, Departures
from tfrkit._tools.verify.files import check_file
from tfrkit._tools.verify.findings import Findings, Remedy
from tfrkit._tools.verify.payloads import PayloadCheck

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from tfrkit._tools.verify.records import RecordCheck


@dataclass(frozen=True)
class Undecoded:
    """Values that `deep` could not check. `extra` names the extra that would, if there is one."""

    format: str
    extra: str | None
    count: int


@dataclass(frozen=True)
class VerifyReport:
    """The dataset is sound if `faults` is empty.

    `records` counts those whose checksums hold. `unreadable` names the files whose fault is that
    they could not be read, and `advice` says what to do next. `layouts` has each file's container
    and compression, and `empty` the files with no records. `decoded` counts the images, sounds and
    tensors that `deep` found whole. Each of `departures` is among the faults too.
    """

    files: int
    records: int
    record_type: str
    faults: tuple[Fault, ...]
    unreadable: tuple[str, ...]
    advice: tuple[str, ...]
    layouts: tuple[StoredAs, ...] = ()
    empty: tuple[str, ...] = ()
    decoded: int = 0
    undecoded: tuple[Undecoded, ...] = ()
    departures: tuple[Departure, ...] = ()


def verify(
    paths: Paths,
    *,
    deep: bool = False,
    schema: Schema | str | os.PathLike[str] | None = None,
    **reading: Unpack[ReadingKeywords],
) -> VerifyReport:
    """Checks checksums, payloads, shard sets, TFDS folders and indexes, and reports every fault.

    A fault is reported, never raised.

    Args:
        paths: As for `tfrkit.open`, whose keywords `reading` takes. Every split of a TFDS folder is
            checked unless one is named.
        deep: Whether to decode every image, sound and tensor too, and to check them against the
            sizes, formats and boxes that the record states.
        schema: A schema, or a file from `tfr schema --json`, from which no record may depart.
    """
    options = replace(Options(**reading), on_damage="skip")
    options.refuse(("select", "max_damaged", "check_crc"), "verify checks everything")
    known = given_schema(schema)
    reader, payloads = open_reader(paths, options, every_split=True), PayloadCheck(options)
    inputs, overall = reader.inputs, Findings()
    for path in inputs.missing:
        overall.add(path, "missing shard", Remedy.MISSING)
    checks: list[RecordCheck | None] = [None] * len(reader.parts)
    if deep or known or inputs.tfds or inputs.folders:
        from tfrkit._tools.verify.records import record_checks

        checks = [*record_checks(reader, overall, deep=deep, schema=known)]
    _recognise(reader, payloads)
    sizes = [shard.file.size for shard in inputs.shards]
    with track("Verifying", None if None in sizes else sum(filter(None, sizes))) as task:
        # The first job runs alone, so it is the one that reads nothing.
        jobs: list[Callable[[], Findings]] = [lambda: overall]
        jobs += (
            partial(check_file, reader, part, payloads, records, task)
            for part, records in zip(reader.parts, checks, strict=True)
        )
        findings = list(ordered_map(lambda job: job(), jobs))
    payloads.decoding.report_unknown_fields()
    return _report(reader, findings, payloads.decoding.record_type.name)


def _report(reader: Reader, findings: list[Findings], record_type: str) -> VerifyReport:
    """The first findings are of no one file."""
    misfits = [finding.misfits for finding in findings if finding.misfits]
    undecoded = sum(
        (each.contents.undecoded for each in misfits), Counter[tuple[str, str | None]]()
    )
    departures = Departures()
    for each in misfits:
        departures.merge(each.departures.values())
    found = [pair for finding in findings for pair in finding.faults]
    found += ((departure.fault(), Remedy.DEPARTURE) for departure in departures.values())
    remedies = {remedy for _, remedy in found}
    files = zip(reader.parts, findings[1:], strict=True)
    return VerifyReport(
        files=len(reader.inputs.shards),
        records=sum(finding.records for finding in findings),
        record_type=record_type,
        faults=tuple(fault for fault, _ in found),
        unreadable=tuple(fault.path for fault, remedy in found if remedy is Remedy.UNREADABLE),
        advice=tuple(remedy.value for remedy in Remedy if remedy in remedies),
        layouts=tuple(finding.layout for finding in findings if finding.layout),
        empty=tuple(part.shard.file.path for part, finding in files if finding.is_empty),
        decoded=sum(each.contents.decoded for each in misfits),
        undecoded=tuple(Undecoded(*what, count) for what, count in undecoded.items()),
        departures=tuple(departures.values()),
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
