"""Numbers of bytes as people write them."""

from __future__ import annotations

import re

from tfrkit._errors import UsageError

_SIZE = r"([0-9]{1,20}(?:\.[0-9]+)?) *(?:([KMGT])I?)?B?"
_UNITS = {None: 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}


def parse_size(name: str, value: str | float) -> int:
    """`4096`, `"256M"` or `"1.5 GB"`, in bytes. Units are powers of 1,024."""
    match = re.fullmatch(_SIZE, str(value).strip().upper())
    size = int(float(match[1]) * _UNITS[match[2]]) if match else 0
    if size < 1:
        raise UsageError(f"{name} must be a size such as 4096, 256M or 1.5G, not {value!r}")
    return size
