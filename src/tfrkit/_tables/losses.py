"""Messages about what a conversion changed, each given once."""

from __future__ import annotations

import warnings

from tfrkit._errors import LossWarning


class Losses:
    def __init__(self) -> None:
        self._told: set[tuple[str | None, str]] = set()

    def is_told(self, feature: str, subject: str) -> bool:
        return (feature, subject) in self._told

    def tell(self, feature: str, subject: str, change: str) -> None:
        """Once for each feature and subject."""
        self._warn((feature, subject), f"feature {feature!r}: {change}")

    def note(self, message: str) -> None:
        """Of a whole file, however many times it is read."""
        self._warn((None, message), message)

    def _warn(self, key: tuple[str | None, str], message: str) -> None:
        if key not in self._told:
            self._told.add(key)
            warnings.warn(f"{message}.", LossWarning, stacklevel=3)
