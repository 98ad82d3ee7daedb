"""Google Cloud Storage, through its JSON API.

gcsfs gives only the settings and the credentials: its requests hide Retry-After, the generation
and an open upload's address, and have retries that cannot be turned off.
"""

from __future__ import annotations

import json
import os
import uuid
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

from fsspec.config import apply_config
from gcsfs.checkers import get_consistency_checker

# Not gcsfs.GCSFileSystem, which also calls a second service, whatever the endpoint.
from gcsfs.core import GCSFileSystem
from google.auth.exceptions import GoogleAuthError

from tfrkit._storage.base import join, split_name
from tfrkit._storage.remote.client import (
    PART_BYTES,
    Address,
    Body,
    Entry,
    Refusal,
    Retry,
    WritingClient,
)
from tfrkit._storage.remote.faults import undone_on_failure
from tfrkit._storage.remote.http import Session, body_of, content_of, range_header, socket_timeouts

_CHUNK_BYTES = 2 * PART_BYTES
_MORE_WANTED = 308
_CANCELLED = 499
_JSON = {"Content-Type": "application/json"}


class GcsClient(WritingClient):
    def __init__(self, address: Address) -> None:
        super().__init__(address)
        options = apply_config(GCSFileSystem, dict(address.options))
        self._fs = fs = _file_system(options | {"skip_instance_cache": True})
        self._session, self._timeout = Session(fs.session_kwargs), options.get("requests_timeout")
        self._payer = fs.project if fs.requester_pays is True else fs.requester_pays or None

    def _request(self, method: str, url: str, headers: Any = (), data: bytes | None = None) -> Any:
        headers = {"Accept-Encoding": "identity", **dict(headers)}
        try:
            self._fs.credentials.apply(headers)
        except Exception as error:
            # google-auth cannot always tell a passing failure from a lasting one.
            cause = error.__cause__ or error
            raise ConnectionError(f"the credentials were not refreshed: {cause}") from None
        deadline = self.deadline(len(data)) if data else None
        timeout = self._timeout or socket_timeouts(self.address.timeout, deadline)
        options = {"headers": headers, "data": data, "timeout": timeout}
        return self._session.request(method, url, allow_redirects=method == "GET", **options)

    def _json(self, method: str, url: str, **options: Any) -> Any:
        return json.loads(content_of(self._request(method, url, **options)) or "{}")

    def _url(self, path: str, service: str = "", **query: str | None) -> str:
        given = {
            name: text for name, text in (query | {"userProject": self._payer}).items() if text
        }
        root = self._fs.base.removesuffix("storage/v1/")
        return f"{root}{service}storage/v1/{path}?{urlencode(given, quote_via=quote)}"

    def _object(self, location: str, service: str = "", **query: str) -> str:
        generation = self._fs.split_path(location)[2]
        return self._url(self._path(location), service, generation=generation, **query)

    def _path(self, location: str) -> str:
        bucket, key, _ = self._fs.split_path(location)
        return f"b/{bucket}/o/{quote(key, '')}"

    def _page(self, folder: str, **query: Any) -> Any:
        bucket, key, _ = self._fs.split_path(folder)
        prefix = join(key, "")
        return self._json("GET", self._url(f"b/{bucket}/o", prefix=prefix, delimiter="/", **query))

    def describe(self, location: str) -> Entry:
        key = self._fs.split_path(location)[1]
        try:
            if key and not location.endswith("/"):
                return _entry(location, self._json("GET", self._object(location)))
        except Refusal as refusal:
            if refusal.status != 404:
                raise
        page = self._page(location, maxResults="1")
        if key and not any(map(page.get, ("items", "prefixes", "nextPageToken"))):
            raise FileNotFoundError
        return Entry(location, split_name(location.rstrip("/"))[1], is_folder=True)

    def list(self, folder: str) -> list[Entry]:
        entries, token = [], None
        while True:
            page = self._page(folder, pageToken=token)
            for prefix in page.get("prefixes", ()):
                if name := split_name(prefix[:-1])[1]:
                    entries.append(Entry(join(folder, name), name, is_folder=True))
            for item in page.get("items", ()):
                if name := split_name(item["name"])[1]:  # Not the folder's own marker.
                    entries.append(_entry(join(folder, name), item))
            if not (token := page.get("nextPageToken")):
                return entries

    def read(self, location: str, start: int, stop: int | None) -> Body:
        # Accepting gzip gets an object that was uploaded with that encoding as it is stored.
        headers = {"Range": range_header(start, stop), "Accept-Encoding": "gzip"}
        response = self._request("GET", self._object(location, "download/", alt="media"), headers)
        body = body_of(response, response.headers.get("x-goog-generation"))
        return body if body.version else replace(body, version=self.describe(location).version)

    def upload(self, local: str, location: str, retry: Retry) -> None:
        bucket, key, _ = self._fs.split_path(location)
        is_small = os.path.getsize(local) <= PART_BYTES
        kind = "multipart" if is_small else "resumable"
        url = self._url(f"b/{bucket}/o", "upload/", uploadType=kind)
        metadata = json.dumps({"name": key}).encode()
        checker = get_consistency_checker(self._fs.consistency)
        with open(local, "rb") as file:
            if is_small:
                stored = self._send_whole(url, metadata, file.read())
            else:
                stored = self._send_chunks(url, metadata, file, retry)
            file.seek(0)
            while self._fs.consistency != "none" and (piece := file.read(PART_BYTES)):
                checker.update(piece)
        checker.validate_json_response(stored)

    def _send_whole(self, url: str, metadata: bytes, data: bytes) -> Any:
        edge = uuid.uuid4().hex
        head = f"--{edge}\r\nContent-Type: application/%s\r\n\r\n".encode()
        parts = head % b"json" + metadata, head % b"octet-stream" + data, f"--{edge}--".encode()
        headers = {"Content-Type": f'multipart/related; boundary="{edge}"'}
        return self._json("POST", url, headers=headers, data=b"\r\n".join(parts))

    def _send_chunks(self, url: str, metadata: bytes, file: Any, retry: Retry) -> Any:
        size = os.fstat(file.fileno()).st_size
        opened = self._request("POST", url, _JSON, metadata)
        with closing(body_of(opened)):
            url = opened.headers["Location"]
        kept, is_sure = 0, True

        def post(extent: str, data: bytes) -> Any:
            nonlocal kept
            # Not PUT, which aiohttp repeats by itself after a drop.
            response = self._request("POST", url, {"Content-Range": f"bytes {extent}/{size}"}, data)
            content = content_of(response)
            kept = int(response.headers.get("Range", "").partition("-")[2] or -1) + 1
            return None if response.status == _MORE_WANTED else json.loads(content)

        def send_chunk() -> Any:
            nonlocal is_sure
            # After a failure only the server knows how much it has.
            if not is_sure and (stored := post("*", b"")):
                return stored
            is_sure, start = False, file.seek(kept)
            data = file.read(_CHUNK_BYTES)
            stored = post(f"{start}-{start + len(data) - 1}", data)
            if not stored and kept <= start:
                raise ConnectionError("the server kept none of the bytes sent")
            is_sure = True
            return stored

        with undone_on_failure(lambda: retry(lambda: self._cancel(url))):
            while not (stored := retry(send_chunk)):
                pass
        return stored

    def _cancel(self, url: str) -> None:
        try:
            content_of(self._request("DELETE", url))
        except Refusal as refusal:
            if refusal.status != _CANCELLED:
                raise

    def place(self, source: str, target: str, retry: Retry) -> None:
        path = f"{self._path(source)}/rewriteTo/{self._path(target)}"
        state: dict[str, Any] = {}
        while not state.get("done"):
            url = self._url(path, rewriteToken=state.get("rewriteToken"))
            state = retry(partial(self._json, "POST", url, headers=_JSON))

    def remove(self, location: str) -> None:
        self._json("DELETE", self._object(location))

    def credentials_advice(self, status: int) -> str | None:
        advice = (
            "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS"
        )
        return advice if self._fs.credentials.credentials is None else None


def _file_system(options: dict[str, Any]) -> Any:
    if os.environ.get("NO_GCE_CHECK") != "true" or options.get("token"):
        return GCSFileSystem(**options)
    # Older versions of gcsfs would ask the machine's metadata server all the same, for 15 s.
    for token in ("google_default", "cache"):
        with suppress(GoogleAuthError, ValueError):
            return GCSFileSystem(**options | {"token": token})
    return GCSFileSystem(**options | {"token": "anon"})


def _entry(location: str, item: dict[str, Any]) -> Entry:
    version = str(item.get("generation", "")) or None
    return Entry(location, split_name(location)[1], False, int(item["size"]), version)
