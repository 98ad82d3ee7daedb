"""Finds the command that a command line names."""

from __future__ import annotations

import importlib
import sys
from functools import partial
from typing import TYPE_CHECKING

import click

from tfrkit._cli.shortcut import COMMANDS
from tfrkit._cli.status import status_of

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_OWN_FLAGS = ("-h", "--help", "--version")


def _command(name: str) -> click.Command:
    command: click.Command = importlib.import_module(f"{__package__}.{name}").command
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args and ctx.resilient_parsing:
            return super().parse_args(ctx, args)
        if not args and sys.stdin.isatty():  # Versions of click differ in what they would do.
            click.echo(ctx.get_help(), err=True)
            ctx.exit(click.UsageError.exit_code)
        if not args or args[0] not in (*COMMANDS, *_OWN_FLAGS):
            args = ["cat", *args]
        return super().parse_args(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        from click.shell_completion import CompletionItem

        found = super().shell_complete(ctx, incomplete)
        found += _command("cat").shell_complete(click.Context(_command("cat")), incomplete)
        return found or [CompletionItem(incomplete, type="file")]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_options(ctx, formatter)
        rows = (parameter.get_help_record(ctx) for parameter in _command("cat").params)
        with formatter.section("Options of cat"):
            formatter.write_dl([row for row in rows if row])

    def invoke(self, ctx: click.Context) -> None:
        # Here, because click itself would turn a closed pipe and Ctrl-C into status 1.
        ctx.exit(status_of(partial(super().invoke, ctx)))


@click.command(
    "tfr",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    subcommand_metavar="[COMMAND] [ARGS]...",
)
@click.version_option(package_name="tfrkit", message="tfr %(version)s")
def tfr() -> None:
    """Read, check, mend, convert and write TFRecord files.

    With no command, tfr prints records as `tfr cat` does. An input is a file, a folder, a quoted
    glob, a shard set (train@64), a TFDS folder or a URL; with none, it is standard input.

    Example: tfr -f -n 3 train.tfrecord
    """
