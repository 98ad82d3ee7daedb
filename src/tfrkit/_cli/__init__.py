"""The `tfr` command. Each command is a module here, imported only when it is named."""

import gc


def main() -> None:
    # Collections during the imports and at exit find nothing, and are a tenth of a short run.
    gc.set_threshold(50_000)
    from tfrkit._cli.group import tfr

    try:
        tfr(prog_name="tfr")
    finally:
        gc.freeze()
