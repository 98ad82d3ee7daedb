"""The `tfr` command. Each command is a module here, imported only when it is named."""

from tfrkit._cli.group import main

__all__ = ["main"]
