"""Single requests over HTTP, for web servers and GCS, and the bodies of S3's answers."""

from __future__ import annotations

import asyncio
import atexit
import os
import re
import string
from collections.abc import Callable, Coroutine, Mapping
from contextlib import closing, suppress
from typing import Any
from urllib.parse import quote

import aiohttp
from fsspec.asyn import get_loop
from fsspec.implementations.http import get_client
from yarl import URL

from tfrkit._storage.remote.client import Body, Refusal
from tfrkit._storage.remote.faults import reason_in

_REASON_BYTES = 1 << 14


def _on_loop(coroutine: Coroutine[Any, Any, Any]) -> Any:
    return asyncio.run_coroutine_threadsafe(coroutine, get_loop()).result()


def socket_timeouts(seconds: float, total: float | None = None) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(total=total, sock_connect=seconds, sock_read=seconds)


def range_header(start: int, stop: int | None) -> str:
    return f"bytes={start}-{'' if stop is None else stop - 1}"


class _ExactRequest(aiohttp.ClientRequest):
    """Escapes only what cannot be sent, in a redirect too, since a signature covers the rest."""

    def __init__(self, method: str, url: URL, **options: Any) -> None:
        exact = quote(str(url), string.punctuation, errors="surrogateescape")
        super().__init__(method, URL(exact, encoded=True), **options)


class Session:
    def __init__(self, options: Mapping[str, Any], make: Callable[..., Any] = get_client) -> None:
        exact = {"requote_redirect_url": False, "request_class": _ExactRequest}
        self._session = _on_loop(make(**{**exact, **options}))
        atexit.register(self._close, os.getpid())

    def _close(self, owner: int) -> None:
        if os.getpid() == owner:
            _on_loop(self._session.close())

    def request(self, method: str, url: str, **options: Any) -> aiohttp.ClientResponse:
        """The response once its headers have come. Its bytes are the stored ones, not inflated."""
        exact = URL(quote(url, safe="%/:=&?~+!$,;'@()*[]"), encoded=True)

        async def send() -> Any:
            return await self._session.request(method, exact, auto_decompress=False, **options)

        response: aiohttp.ClientResponse = _on_loop(send())
        # GCS asks for the next chunk of an upload with 308.
        if response.status >= 300 and (method, response.status) != ("POST", 308):
            reason = _reason(response)
            raise Refusal(response.status, reason, response.headers, [*response.url.query.values()])
        return response


def _reason(response: aiohttp.ClientResponse) -> str:
    page = b""
    with closing(body_of(response)) as body, suppress(aiohttp.ClientError):
        while len(page) < _REASON_BYTES and (piece := body.read()):
            page += piece
    text = "" if "Content-Encoding" in response.headers else page.decode(errors="replace")
    return reason_in(text) or response.reason or ""


async def _next_piece(content: aiohttp.StreamReader) -> bytes:
    try:
        return await content.readany()
    except aiohttp.ClientError:
        # aiohttp reports a drop ahead of the bytes that came before it, and has no public way to
        # them. The next read fails again.
        if arrived := content._read_nowait(-1):
            return arrived
        raise


def body_of(response: aiohttp.ClientResponse, version: str | None = None) -> Body:
    headers, loop = response.headers, get_loop()
    offset, size = 0, headers.get("content-length")
    if match := re.fullmatch(r"bytes (\d+)-\d+/(?:(\d+)|\*)", headers.get("content-range", "")):
        offset, size = int(match[1]), match[2]
    return Body(
        lambda: _on_loop(_next_piece(response.content)),
        # On this process's loop: a forked child that drops the body must not close the socket.
        lambda: loop.call_soon_threadsafe(response.release),
        offset,
        int(size) if size else None,
        version,
    )


def content_of(response: aiohttp.ClientResponse) -> bytes:
    with closing(body_of(response)) as body:
        return b"".join(iter(body.read, b""))
