"""`hparams`: a row for each run that has hyperparameters, from TensorBoard's hparams plugin."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tfrkit._dataset.named_tables import Table
from tfrkit._dataset.named_tables.logs import PLUGIN_NAME, Logs, Summaries
from tfrkit._native import Chunk
from tfrkit._records.arrow_buffers import from_texts
from tfrkit._records.base import Reading, Row
from tfrkit._records.definitions import built_in
from tfrkit._records.each_record import each, within_record
from tfrkit._records.message import MessageType
from tfrkit._tables.layout import unused_name
from tfrkit._tables.losses import Losses

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader

_CONTENT = "metadata/plugin_data/content"
_PLUGIN_DATA = MessageType(Reading(), built_in(), "tensorboard.hparams.HParamsPluginData")


class _Session(NamedTuple):
    run: str
    record: Chunk
    values: dict[str, Any]


def table_of(reader: Reader) -> Table:
    logs, losses = Logs.for_table(reader, "hparams"), Losses()
    sessions: dict[str, _Session] = {}
    for found in logs.read([PLUGIN_NAME, _CONTENT], lambda each: list(_sessions(logs, each))):
        for session in found:
            first = sessions.setdefault(session.run, session)
            if repr(first.values) != repr(session.values):  # NaN is not equal to itself.
                losses.note(
                    f"the run {session.run!r} has several sets of hyperparameters. As in"
                    " TensorBoard, the first counts"
                )
    names = sorted({name for session in sessions.values() for name in session.values})
    columns = {"run": from_texts([*sessions])}
    for name in names:
        values = [session.values.get(name) for session in sessions.values()]
        label = unused_name(name, ["run", *names]) if name == "run" else name
        columns[label] = _column(name, values, losses)
    sources = logs.sources.beside(columns)
    places = [sources.arrays(session.record) for session in sessions.values()]
    for at, field in enumerate(sources.fields()):
        columns[field.name] = pa.array([arrays[at][0].as_py() for arrays in places], field.type)
    batch = pa.RecordBatch.from_pydict(columns)
    return Table(batch.schema, lambda: iter([batch]))


def _sessions(logs: Logs, found: Summaries) -> Iterator[_Session]:
    places = pc.indices_nonzero(pc.equal(found.values(PLUGIN_NAME), "hparams"))
    records = found.owners[places.to_numpy()].tolist()
    contents = found.values(_CONTENT).take(places).to_pylist()
    decoded = each(contents, _plugin_data, records)
    for record, data in zip(records, decoded, strict=True):
        if (start := data.get("session_start_info")) is not None:
            values = sorted(start["hparams"].items())
            kept = {name: _plain(value) for name, value in values if logs.is_selected(name)}
            yield _Session(found.run, found.chunk[record : record + 1].compact(), kept)


def _plugin_data(content: bytes) -> Row:
    with within_record():
        return next(iter(_PLUGIN_DATA.rows(Chunk([content]))))


def _plain(value: Row) -> Any:
    """What a `google.protobuf.Value` stands for."""
    if "list_value" in value:
        return list(map(_plain, value["list_value"]["values"]))
    if "struct_value" in value:
        return {
            name: _plain(each) for name, each in sorted(value["struct_value"]["fields"].items())
        }
    return None if "null_value" in value else next(iter(value.values()), None)


def _column(name: str, values: list[Any], losses: Losses) -> pa.Array:
    types = {type(value) for value in values if value is not None}
    if len(types) > 1:
        losses.tell(name, "mixed", "it has several types among the runs, so all are text")
    if len(types) > 1 or types & {list, dict}:
        values = [value if isinstance(value, str | None) else json.dumps(value) for value in values]
    return pa.array(values)
