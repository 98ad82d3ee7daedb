"""Web servers, and what every store that is read over HTTP shares."""

from __future__ import annotations

import copy
import re
import warnings
from collections.abc import Mapping
from contextlib import closing
from html.parser import HTMLParser
from typing import Any
from urllib.parse import quote, unquote, urldefrag, urljoin

import aiohttp
import fsspec
from fsspec.asyn import get_loop
from yarl import URL

from tfrkit._storage.base import join, split_name
from tfrkit._storage.remote.client import Address, Body, Client, Entry, StatusError
from tfrkit._storage.remote.filesystem import on_loop


def socket_timeouts(seconds: float) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(total=None, sock_connect=seconds, sock_read=seconds)


def range_header(start: int, stop: int | None) -> str:
    return f"bytes={start}-{'' if stop is None else stop - 1}"


def _extent(headers: Mapping[str, str]) -> tuple[int, int | None]:
    """Where a body starts in its file, and the size of the whole file."""
    if match := re.fullmatch(r"bytes (\d+)-\d+/(?:(\d+)|\*)", headers.get("content-range", "")):
        return int(match[1]), int(match[2]) if match[2] else None
    return 0, int(headers["content-length"]) if "content-length" in headers else None


async def get(session: aiohttp.ClientSession, url: str, **options: Any) -> aiohttp.ClientResponse:
    """The response once its headers have come. Its bytes are the stored ones, never inflated."""
    # Escapes stay as they were typed, since a signature covers them.
    exact = URL(quote(url, safe="%/:=&?~+!$,;'@()*[]"), encoded=True)
    response = await session.get(exact, auto_decompress=False, **options)
    if response.status >= 300:
        response.close()
        raise StatusError(response.status)
    return response


async def _next_piece(content: aiohttp.StreamReader) -> bytes:
    try:
        return await content.readany()
    except aiohttp.ClientError:
        # aiohttp reports a drop ahead of the bytes that came before it. The next read fails again.
        if arrived := content._read_nowait(-1):
            return arrived
        raise


def body_of(response: aiohttp.ClientResponse, version: str | None) -> Body:
    return Body(
        lambda: on_loop(_next_piece(response.content)),
        lambda: get_loop().call_soon_threadsafe(response.release),
        *_extent(response.headers),
        version,
    )


class WebClient(Client):
    """Files by their addresses. A folder is an index page, at an address that ends in a slash."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        options = {"client_kwargs": {"trust_env": True}, **address.options}
        self._fs = fsspec.filesystem("http", skip_instance_cache=True, **options)
        self._session = on_loop(self._fs.set_session())

    def for_address(self, address: Address) -> Client:
        client = copy.copy(self)
        client.address = address
        return client

    def _get(self, location: str, **headers: str) -> aiohttp.ClientResponse:
        address = self.address
        url = location.replace("://", f"://{address.login}@", 1) if address.login else location
        options = {"timeout": socket_timeouts(address.timeout), **self._fs.kwargs}
        options["headers"] = {
            "Accept-Encoding": "identity",
            **options.get("headers", {}),
            **headers,
        }
        response: aiohttp.ClientResponse = on_loop(
            get(self._session, url + address.query, **options)
        )
        return response

    def describe(self, location: str) -> Entry:
        name = unquote(split_name(location.rstrip("/"))[1])
        try:
            # Not HEAD, which a signed URL does not allow and which says nothing of ranges.
            response = self._get(location, Range=range_header(0, 1))
        except StatusError as error:
            if error.status == 416:
                return Entry(location, name, size=0)
            raise
        with closing(body_of(response, _version(response))) as body:
            if response.url.path.endswith("/") and response.content_type == "text/html":
                return Entry(location, name, is_folder=True)
            framed = "Transfer-Encoding" in response.headers or "Content-Length" in response.headers
            if body.size is None and not framed:
                warnings.warn(
                    f"{location}: the server gives no length, so a dropped connection "
                    "cannot be told from the end of the file.",
                    stacklevel=2,
                )
            if has_ranges := response.status == 206:
                body.read()  # Taking the one byte lets the connection be used again.
            return Entry(location, name, False, body.size, body.version, has_ranges)

    def list(self, folder: str) -> list[Entry]:
        """Names only: an index page gives neither sizes nor versions."""
        folder = join(folder, "")
        with closing(body_of(response := self._get(folder), None)) as body:
            if response.content_type != "text/html":
                return []
            links = _Links()
            links.feed(b"".join(iter(body.read, b"")).decode(errors="replace"))
        targets = {urldefrag(urljoin(folder, link)).url for link in links.found}
        tails = [target.removeprefix(folder) for target in targets if target.startswith(folder)]
        return [
            Entry(folder + match[1], unquote(match[1]), is_folder=bool(match[2]))
            for tail in tails
            if (match := re.fullmatch(r"([^/?]+)(/?)", tail))
            and not re.fullmatch(r"\.\.?|.*/.*", unquote(match[1]), re.DOTALL)
        ]

    def read(self, location: str, start: int, stop: int | None) -> Body:
        response = self._get(location, Range=range_header(start, stop))
        return body_of(response, _version(response))

    def credentials_advice(self, status: int) -> str | None:
        given = self.address.login or self.address.options or self.address.query
        return "Put them in the URL or in storage_options" if status == 401 and not given else None


def _version(response: aiohttp.ClientResponse) -> str | None:
    return response.headers.get("ETag") or response.headers.get("Last-Modified")


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (link := dict(attrs).get("href")):
            self.found.append(link)
