"""Refuses the reading keywords that a job cannot honour, rather than ignore them."""

from __future__ import annotations

from tfrkit._dataset.options import Options
from tfrkit._errors import UsageError

_SPELLINGS = {
    "check_crc": "check_crc=False",
    "max_damaged": "--max-damaged",
    "proto": "--proto",
    "record": "-r",
    "select": "--select",
}


def refuse(options: Options, names: tuple[str, ...], reason: str) -> None:
    for name in names:
        if getattr(options, name) != getattr(Options, name):
            raise UsageError(f"{reason}, so it does not take {_SPELLINGS[name]}.")
