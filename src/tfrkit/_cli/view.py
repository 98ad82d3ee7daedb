"""`tfr view`."""

from __future__ import annotations

import os
import sys
import threading
from typing import Any

import click

from tfrkit._cli.options import inputs_argument, reading_options
from tfrkit._cli.terminal import say
from tfrkit._dataset.options import Options
from tfrkit._errors import import_extra


@click.command("view")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="P", help="By default, a free one."
)
@click.option(
    "--host", default="127.0.0.1", metavar="ADDRESS", help="Where to listen; 127.0.0.1 by default."
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@reading_options
@inputs_argument
def command(
    paths: list[str], reading: dict[str, Any], port: int, host: str, no_browser: bool
) -> None:
    """Browse a dataset in a web page.

    Example: tfr view 'train-*.tfrecord'
    """
    for module in ("starlette", "uvicorn", "PIL"):
        import_extra(module, "view")
    from tfrkit._view.served import ServedDataset
    from tfrkit._view.server import Server

    with ServedDataset(paths, Options(**reading)) as served, Server(served, host, port) as server:
        click.echo(server.address)
        say("the viewer is running. Press Ctrl-C to stop it.")
        if not no_browser and _has_desktop():
            # On a thread, since some browsers do not return until they are closed.
            threading.Thread(target=click.launch, args=(server.address,), daemon=True).start()
        server.run()


def _has_desktop() -> bool:
    """Without one, a text browser would take over the terminal."""
    return sys.platform == "darwin" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ))
