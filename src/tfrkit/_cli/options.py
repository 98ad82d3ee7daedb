"""The flags that commands share."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import click

from tfrkit._dataset.named_tables import RECORDS, TABLES
from tfrkit._framing.containers import CONTAINER_CHOICES
from tfrkit._records.recognition import TYPES

Command = Callable[..., None]

_TYPES = ("auto", *TYPES)
_READING_FLAGS = {
    "record": click.option(
        "-r",
        "--record",
        default="auto",
        metavar="TYPE",
        help=f"{', '.join(_TYPES)}, or a message's name with --proto.",
        shell_complete=lambda _, __, start: [name for name in _TYPES if name.startswith(start)],
    ),
    "select": click.option(
        "--select", multiple=True, metavar="NAME", help="Only this feature or glob; may repeat."
    ),
    "exclude": click.option(
        "--exclude", multiple=True, metavar="NAME", help="Not this one; may repeat."
    ),
    "with_source": click.option(
        "--with-source", is_flag=True, help="Add _file, _record and key=value folders."
    ),
    "split": click.option(
        "--split", metavar="SPLIT", help="A TFDS folder's split, such as 'train[:10%]'."
    ),
    "proto": click.option(
        "--proto", type=click.Path(), help="A .proto file or descriptor set, for -r."
    ),
    "container": click.option(
        "--container",
        type=click.Choice(CONTAINER_CHOICES),
        default="auto",
        metavar="KIND",
        help=f"{', '.join(CONTAINER_CHOICES)}.",
    ),
    "skip_damaged": click.option(
        "--skip-damaged", is_flag=True, help="Go on at the next intact record."
    ),
    "max_damaged": click.option(
        "--max-damaged", metavar="SHARE", help="Skip damage up to a share, such as 1%."
    ),
    "index_dir": click.option("--index-dir", type=click.Path(), help="Where the indexes are."),
}


def output_option(metavar: str, help_text: str) -> Callable[[Command], Command]:
    """A required `-o`, passed as `out`."""
    path = click.Path(readable=False)
    return click.option(
        "-o", "--output", "out", required=True, type=path, metavar=metavar, help=help_text
    )


def reading_options(command: Command, *, without: tuple[str, ...] = ()) -> Command:
    """Adds the flags of `tfrkit.open`, and passes them as its keywords in `reading`."""
    flags = {name: flag for name, flag in _READING_FLAGS.items() if name not in without}

    @functools.wraps(command)
    def run(**given: Any) -> None:
        reading = {name: value for name in flags if (value := given.pop(name)) != ()}
        reading["on_damage"] = "skip" if reading.pop("skip_damaged") else "raise"
        command(reading=reading, **given)

    return functools.reduce(lambda built, flag: flag(built), reversed(flags.values()), run)


# For the commands that take records as they are stored, and have no features to drop or add.
stored_reading_options = functools.partial(reading_options, without=("exclude", "with_source"))


def _inputs_or_stdin(ctx: click.Context, _: click.Parameter, paths: tuple[str, ...]) -> list[str]:
    inputs = list(paths) or ["-"]
    if "-" in inputs and not ctx.resilient_parsing and sys.stdin.isatty():
        click.echo(ctx.get_help(), err=True)
        ctx.exit(click.UsageError.exit_code)
    return inputs


inputs_argument = click.argument(
    "paths", metavar="[IN]...", nargs=-1, type=click.Path(readable=False), callback=_inputs_or_stdin
)
number_option = click.option(
    "-n", "--number", type=click.IntRange(0), metavar="N", help="At most N records."
)
skip_option = click.option(
    "--skip", type=click.IntRange(0), default=0, metavar="N", help="Start after N records."
)
table_option = click.option(
    "--table",
    type=click.Choice(list(TABLES)),
    default=RECORDS,
    metavar="NAME",
    help=f"What a row is: {', '.join(TABLES)}.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
force_option = click.option("--force", is_flag=True, help="Replace an output that exists.")
compression_option = click.option(
    "--compression",
    type=click.Choice(["auto", "none", "gzip", "zlib"]),
    default="auto",
    help="auto means gzip if the output ends in .gz.",
)
schema_option = click.option(
    "--schema", type=click.Path(), metavar="FILE", help="From `tfr schema --json`; saves a pass."
)
