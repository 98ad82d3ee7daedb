"""The `tfr` command. Each command is a module here, imported only when it is named."""

import gc
import sys

from tfrkit._cli.signals import ending_cleanly


def main() -> None:
    # Collections during the imports and at exit find nothing, and are a tenth of a short run.
    gc.set_threshold(50_000)
    try:
        with ending_cleanly():
            _run()
    finally:
        gc.freeze()


def _run() -> None:
    from tfrkit._cli.shortcut import plain_line
    from tfrkit._cli.terminal import reopen_closed_streams, write_utf8

    reopen_closed_streams()
    write_utf8()
    if line := plain_line(sys.argv[1:]):
        from tfrkit._cli.record_lines import print_records
        from tfrkit._cli.status import status_of
        from tfrkit._dataset.options import Options
        from tfrkit._records.base import Printing

        printing = Printing(flat=line.flat)
        sys.exit(status_of(lambda: print_records(line.paths, Options(), printing, 0, line.number)))
    from tfrkit._cli.group import tfr

    # Inputs expand their own globs. On Windows click would also turn `--select "*"` into files.
    tfr(prog_name="tfr", windows_expand_args=False)
