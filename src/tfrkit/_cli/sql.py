"""`tfr sql`."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from tfrkit._cli.convert import FORMATS, check_printable
from tfrkit._cli.options import force_option, inputs_argument, reading_options, schema_option
from tfrkit._cli.terminal import printable, say, write
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import open_reader

if TYPE_CHECKING:
    import pyarrow as pa

_MOST_ROWS = 200
_MOST_CHARACTERS = 60


@click.command("sql")
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines, as into a pipe.")
@click.option("-o", "--output", "out", metavar="OUT", help="Write the result as `convert` would.")
@click.option("--to", type=click.Choice(FORMATS), help="The format, if OUT's suffix does not say.")
@click.option("--name", metavar="NAME", help="The name of a dataset that is written as a folder.")
@click.option("--fps", type=float, metavar="RATE", help="Steps a second, for LeRobot.")
@force_option
@schema_option
@reading_options
@click.argument("query")
@inputs_argument
def command(
    query: str,
    paths: list[str],
    reading: dict[str, Any],
    as_json: bool,
    schema: str | None,
    out: str | None,
    force: bool,
    **writing: Any,
) -> None:
    """Run a DuckDB query over the table `records`, or `scalars`, `hparams` or `steps`.

    Example: tfr sql 'SELECT payment, avg(fare) FROM records GROUP BY ALL' rides.tfrecord
    """
    from tfrkit._schema.schema_file import read_schema
    from tfrkit._tables.json_text import json_lines
    from tfrkit._tables.sinks import text_bytes
    from tfrkit._tools.sql import run_query

    options, known = Options(**reading), None if schema is None else read_schema(schema)
    if out is None and (force or any(each is not None for each in writing.values())):
        raise click.UsageError("--to, --name, --fps and --force need -o OUT.")
    if out is not None and as_json:
        raise click.UsageError("--json prints the result. With -o, use --to jsonl.")
    check_printable(out, writing["to"])
    reader = open_reader(paths, options)
    with closing(run_query(query, reader, known)) as batches:
        if out is not None:
            from tfrkit._tools.sql_output import write_result

            write_result(batches, reader, out, overwrite=force, **writing)
            return
        if sys.stdout.isatty() and not as_json:
            _print_table(batches)
            return
        for batch in batches:
            write(text_bytes(json_lines(batch)))


def _print_table(batches: Iterable[pa.RecordBatch]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table, has_more = Table(box=box.SIMPLE_HEAD, show_edge=False), False
    for batch in batches:
        for name in () if table.columns else batch.schema.names:
            table.add_column(Text(printable(name)), overflow="fold")
        room = _MOST_ROWS - table.row_count
        for row in zip(*map(_cells, batch.slice(0, room).columns), strict=True):
            table.add_row(*map(Text, row))
        if has_more := len(batch) > room:
            break
    if table.columns:
        Console().print(table)
    if has_more:
        say(f"only the first {_MOST_ROWS} rows are shown. --json, or a pipe, gets them all.")


def _cells(column: pa.Array) -> list[str]:
    import json

    from tfrkit._tables.json_text import json_text

    cells = json_text(column).fill_null("NULL").tolist()
    shown = (printable(json.loads(cell)) if cell.startswith('"') else cell for cell in cells)
    return [c if len(c) <= _MOST_CHARACTERS else f"{c[: _MOST_CHARACTERS - 1]}…" for c in shown]
