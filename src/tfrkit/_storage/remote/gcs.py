"""Google Cloud Storage, through gcsfs."""

from __future__ import annotations

import inspect
from dataclasses import replace
from typing import Any

from fsspec.config import apply_config

# Not gcsfs.GCSFileSystem, which also calls a second service, whatever the endpoint.
from gcsfs.core import GCSFileSystem
from gcsfs.retry import HttpError
from google.auth.exceptions import RefreshError

from tfrkit._storage.remote.client import Body
from tfrkit._storage.remote.filesystem import PART_BYTES, BucketClient, on_loop
from tfrkit._storage.remote.web import body_of, get, range_header, socket_timeouts


class _SingleAttempts(GCSFileSystem):  # type: ignore[misc]
    """Without gcsfs's retries, which would multiply ours and log tracebacks."""

    _request = inspect.unwrap(GCSFileSystem._request)


class GcsClient(BucketClient):
    version_keys = ("generation",)

    def _file_system(self) -> Any:
        defaults = {"requests_timeout": socket_timeouts(self.address.timeout)}
        options = defaults | apply_config(GCSFileSystem, dict(self.address.options))
        return _SingleAttempts(
            **options | {"use_listings_cache": False, "skip_instance_cache": True}
        )

    def read(self, location: str, start: int, stop: int | None) -> Body:
        # cat_file would hide the generation, and lose the bytes that came before a drop.
        # Accepting gzip gets an object that was uploaded with that encoding as it is stored.
        headers = {"Range": range_header(start, stop), "Accept-Encoding": "gzip"}
        request = get(
            self._call("set_session"),
            self.fs.url(location),
            headers=self.fs._get_headers(headers),
            params=self.fs._get_params({}),
            timeout=self.fs.requests_timeout,
        )
        response = on_loop(request)
        body = body_of(response, response.headers.get("x-goog-generation"))
        return body if body.version else replace(body, version=self.describe(location).version)

    def upload(self, local: str, location: str, **options: Any) -> None:
        super().upload(local, location, chunksize=2 * PART_BYTES, **options)

    def status(self, error: Exception) -> int | None:
        if isinstance(error, HttpError):
            return int(error.code) if error.code else None
        if isinstance(error, RefreshError) and not error.retryable:
            return 401
        return 403 if str(error).startswith("Forbidden") else super().status(error)

    def credentials_advice(self, status: int) -> str | None:
        advice = (
            "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS"
        )
        return advice if self.fs.credentials.credentials is None else None
