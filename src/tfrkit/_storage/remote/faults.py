"""Which failures are tried again, for how long, and how they are told without secrets."""

from __future__ import annotations

import os
import random
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any

from tfrkit._errors import Error, UsageError
from tfrkit._storage.base import DeniedError, NotFoundError, storage_error
from tfrkit._storage.remote.client import Client

_ATTEMPTS = 6
_TIMEOUTS_ENDURED = 3
_DEFAULT_TIMEOUT = 10.0
NOT_FOUND = "not found: there is no such bucket, folder or file"


def timeout_seconds() -> float:
    """How long a server may stay silent."""
    text = os.environ.get("TFRKIT_TIMEOUT") or str(_DEFAULT_TIMEOUT)
    if not re.fullmatch(r"[0-9]{0,6}\.?[0-9]+", text) or not float(text):
        raise UsageError(f"TFRKIT_TIMEOUT must be a number of seconds above 0, not {text!r}.")
    return float(text)


class Patience:
    """Counts the failures of one operation since it last made progress."""

    def __init__(self, client: Client, path: str) -> None:
        self._client, self._path = client, path
        self.renew()

    def renew(self) -> None:
        self._failures = 0
        self._since = time.monotonic()

    def endure(self, error: Exception) -> None:
        """Pauses before the next attempt, or raises the one error that the user will see."""
        # `from None` throughout: a traceback of the library's error could show a signed URL.
        if isinstance(error, Error):
            raise error from None
        status = self._client.status(error)
        if verdict := self._verdict(error, status):
            raise verdict from None
        self._failures += 1
        timeout = self._client.address.timeout
        waited = time.monotonic() - self._since
        if self._failures == _ATTEMPTS or (
            self._failures >= _TIMEOUTS_ENDURED and waited >= _TIMEOUTS_ENDURED * timeout
        ):
            cause = f"gave up after {self._failures} attempts: {self._cause(error, status)}"
            raise storage_error(self._path, cause) from None
        time.sleep(
            min(timeout, _DEFAULT_TIMEOUT) / 100 * 2**self._failures * random.uniform(0.7, 1)
        )

    def _verdict(self, error: Exception, status: int | None) -> Error | None:
        """The error for a failure that another attempt would only repeat."""
        if status in (404, 410):
            return storage_error(self._path, NOT_FOUND, NotFoundError)
        if status in (401, 403):
            cause = "access denied"
            if advice := self._client.credentials_advice(status):
                cause = f"no credentials were found, and this is not public. {advice}"
            return storage_error(self._path, cause, DeniedError)
        if status is None:
            passing = not isinstance(error, TypeError | ValueError | NotImplementedError)
        else:
            passing = status >= 500 or status in (408, 429)
        return None if passing else storage_error(self._path, self._cause(error, status))

    def _cause(self, error: Exception, status: int | None) -> str:
        if status is not None:
            return f"the server answered with status {status}"
        if "Timeout" in type(error).__name__:
            return f"timed out, with no answer for {self._client.address.timeout:g} s"
        address = self._client.address
        return without_secrets(error, [address.options, address.login.split(":"), address.query])


def without_secrets(error: Exception, secrets: Any) -> str:
    """The first line of a library's message, less URLs and every text within `secrets`."""
    text = re.sub(r"\w+://[^\s'\"]+", "...", str(error))
    for secret in sorted(_texts(secrets), key=len, reverse=True):
        text = text.replace(secret, "...")
    return text.strip().partition("\n")[0].rstrip(".") or type(error).__name__


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str) and len(value) > 3:
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
