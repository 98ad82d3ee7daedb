"""How a file is stored, as reports give it."""

from dataclasses import dataclass

from tfrkit._framing.origin import Origin


@dataclass(frozen=True)
class StoredAs:
    path: str
    container: str
    compression: str | None


def stored_as(origin: Origin) -> StoredAs:
    return StoredAs(origin.path, origin.container, origin.compression)
