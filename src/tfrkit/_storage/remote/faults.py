"""Which failures are tried again, for how long, and how they are told without secrets."""

from __future__ import annotations

import html
import json
import os
import random
import re
import time
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import unquote

from tfrkit._background import in_background
from tfrkit._errors import Error, StorageError, UsageError
from tfrkit._storage.base import DeniedError, NotFoundError, storage_error
from tfrkit._storage.remote.client import Address, Client, Refusal
from tfrkit._storage.remote.stopping import pause

_ATTEMPTS = 6
_TIMEOUTS_ENDURED = 3
_DEFAULT_TIMEOUT = 10.0
_LONGEST_WAIT = 600
_NOTICE_INTERVAL = 60
_REASON_CHARACTERS = 400
NOT_FOUND = "not found: there is no such bucket, folder or file"
# By server, since many requests wait at once.
_next_notice: dict[str, float] = {}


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
        self._failures, self._waited_as_told = 0, 0.0
        self._since = time.monotonic()

    def endure(self, error: Exception) -> None:
        """Pauses before the next attempt, or raises the one error that the user will see."""
        # `from None` throughout: a traceback of the library's error could show a signed URL.
        if isinstance(error, Error):
            raise error from None
        refusal = self._client.refusal(error)
        if verdict := self._verdict(error, refusal):
            raise verdict from None
        if refusal and (seconds := _retry_after(refusal.headers)) is not None:
            return self._wait_as_told(seconds, self._cause(error, refusal))
        self._failures += 1
        timeout = self._client.address.timeout
        waited = time.monotonic() - self._since - self._waited_as_told
        if self._failures == _ATTEMPTS or (
            self._failures >= _TIMEOUTS_ENDURED and waited >= _TIMEOUTS_ENDURED * timeout
        ):
            cause = f"gave up after {self._failures} attempts: {self._cause(error, refusal)}"
            raise storage_error(self._path, cause) from None
        seconds = min(timeout, _DEFAULT_TIMEOUT) / 100 * 2**self._failures
        return pause(seconds * random.uniform(0.7, 1))

    def _wait_as_told(self, seconds: float, cause: str) -> None:
        seconds = max(seconds, 1)
        self._waited_as_told += seconds
        if self._waited_as_told > _LONGEST_WAIT:
            cause = f"gave up, as the wait asked for would pass {_LONGEST_WAIT} s: {cause}"
            raise storage_error(self._path, cause) from None
        server, now = self._client.address.server, time.monotonic()
        if now >= _next_notice.get(server, now):
            _next_notice[server] = now + _NOTICE_INTERVAL
            warnings.warn(f"{server}: waiting {seconds:.0f} s, as asked: {cause}.", stacklevel=1)
        pause(seconds)

    def _verdict(self, error: Exception, refusal: Refusal | None) -> Error | None:
        """The error for a failure that another attempt would only repeat."""
        if refusal is None:
            passing = not isinstance(error, TypeError | ValueError | NotImplementedError)
        elif refusal.status in (404, 410):
            return storage_error(self._path, NOT_FOUND, NotFoundError)
        elif refusal.status in (401, 403):
            said = self._reason(refusal)
            cause = f"access denied{said}"
            if advice := self._client.credentials_advice(refusal.status):
                cause = f"no credentials were found, and this is not public{said}. {advice}"
            return storage_error(self._path, cause, DeniedError)
        else:
            passing = refusal.status > 501 or refusal.status in (408, 429, 500)
        return None if passing else storage_error(self._path, self._cause(error, refusal))

    def _cause(self, error: Exception, refusal: Refusal | None) -> str:
        if refusal:
            return f"the server answered with status {refusal.status}{self._reason(refusal)}"
        if "Timeout" in type(error).__name__:
            return f"timed out, with no answer for {self._client.address.timeout:g} s"
        return without_secrets(str(error), self._client.address) or type(error).__name__

    def _reason(self, refusal: Refusal) -> str:
        reason = without_secrets(refusal.reason, self._client.address, refusal.secrets)
        return reason and f" ({reason[:_REASON_CHARACTERS]})"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks for. A date is measured by the server's own clock."""
    text = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        return float(text)
    with suppress(ValueError, OverflowError):
        if then := parsedate_tz(text):
            now = parsedate_tz(headers.get("date", ""))
            return mktime_tz(then) - (mktime_tz(now) if now else time.time())
    return None


@contextmanager
def undone_on_failure(cancel: Callable[[], object]) -> Iterator[None]:
    """For an upload in parts, which the store would otherwise keep open, and charge for."""
    try:
        yield
    except BaseException:
        try:
            in_background(cancel).result()  # On a thread that the interrupt does not stop.
        except NotFoundError:
            pass
        except StorageError as error:
            warnings.warn(f"an unfinished upload is left open: {error}", stacklevel=1)
        raise


def reason_in(page: str) -> str:
    """The message in an error page: Google's JSON, S3's XML, or else all its text."""
    with suppress(ValueError, LookupError, TypeError):
        return str(json.loads(page)["error"]["message"])
    if message := re.search(r"<Message>([^<]*)", page):
        page = message[1]
    text = re.sub(r"(?is)<(head|script|style)\b.*?(</\1>|$)|<[^<>]*>", " ", page)
    return " ".join(html.unescape(text).split())


def without_secrets(text: str, address: Address, others: Any = ()) -> str:
    """The first line of a library's or a server's words, less URLs and all that may be secret."""
    text = re.sub(r"\w+://[^\s'\"]+|\?[^\s='\"]+=[^\s'\"]*", "...", text)
    login = unquote(address.login)
    values = [field.split("=", 1)[-1] for field in address.query[1:].split("&")]
    secrets = [address.options, login.split(":"), b64encode(login.encode()).decode(), values]
    for secret in sorted(_texts([secrets, others]), key=len, reverse=True):
        text = text.replace(secret, "...")
    return "".join(filter(str.isprintable, text.strip().partition("\n")[0])).rstrip(".")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        # The last word is the token in "Bearer TOKEN".
        forms = value, unquote(value), value.rpartition(" ")[2]
        yield from (form for form in forms if len(form) > 3)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
