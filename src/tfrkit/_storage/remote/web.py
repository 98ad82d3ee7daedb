"""Web servers."""

from __future__ import annotations

import copy
import re
import warnings
from contextlib import closing
from html.parser import HTMLParser
from urllib.parse import unquote, urldefrag, urljoin

import aiohttp
import fsspec

from tfrkit._storage.base import join, split_name
from tfrkit._storage.remote.client import Address, Body, Client, Entry, Refusal
from tfrkit._storage.remote.http import Session, body_of, content_of, range_header, socket_timeouts


class WebClient(Client):
    """Files by their addresses. A folder is an index page, at an address that ends in a slash."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._fs = fsspec.filesystem("http", skip_instance_cache=True, **address.options)
        self._session = Session({"trust_env": True, **self._fs.client_kwargs}, self._fs.get_client)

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
        return self._session.request("GET", url + address.query, **options)

    def describe(self, location: str) -> Entry:
        name = unquote(split_name(location.rstrip("/"))[1])
        try:
            # Not HEAD, which a signed URL does not allow and which says nothing of ranges.
            response = self._get(location, Range=range_header(0, 1))
        except Refusal as error:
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
        with closing(body_of(response := self._get(folder))):
            if response.content_type != "text/html":
                return []
            links = _Links()
            links.feed(content_of(response).decode(errors="replace"))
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
