"""Amazon S3 and the stores that speak its protocol, through s3fs."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

from botocore.exceptions import NoCredentialsError
from fsspec.asyn import get_loop
from fsspec.config import apply_config
from s3fs import S3FileSystem

from tfrkit._storage.remote.client import Body
from tfrkit._storage.remote.filesystem import PART_BYTES, BucketClient
from tfrkit._storage.remote.web import body_of, range_header

_MOST_PARTS = 9000
# S3 says these with status 400.
_STATUS_OF_CODE = {"RequestTimeout": 408, "ExpiredToken": 403, "InvalidToken": 403}


class S3Client(BucketClient):
    def _file_system(self) -> Any:
        fs = self._session()
        try:
            # Signing needs no server, and shows whether the usual places held credentials.
            fs.url(f"{self.address.server}/key")
        except NoCredentialsError:
            return self._session(anon=True)
        return fs

    def _session(self, **overrides: Any) -> Any:
        options = apply_config(S3FileSystem, dict(self.address.options)) | overrides
        options["config_kwargs"] = {
            "connect_timeout": self.address.timeout,
            "read_timeout": self.address.timeout,
            "max_pool_connections": 64,
            # botocore and s3fs would each multiply our retries by five.
            "retries": {"total_max_attempts": 1},
            **(options.get("config_kwargs") or {}),
        }
        fs = S3FileSystem(**options | {"use_listings_cache": False, "skip_instance_cache": True})
        fs.retries = 1
        fs.connect()
        return fs

    def read(self, location: str, start: int, stop: int | None) -> Body:
        # cat_file would hide the ETag, and lose the bytes that came before a drop.
        bucket, key, _ = self.fs.split_path(location)
        wanted = {"Bucket": bucket, "Key": key, "Range": range_header(start, stop)}
        answer = self._call("call_s3", "get_object", **wanted | self.fs.req_kw)
        stream, version = answer["Body"], answer.get("ETag", "").strip('"') or None
        # Before aiobotocore 3 the stream stood in for the response itself.
        body = body_of(getattr(stream, "raw_stream", stream), version)
        return replace(body, close=lambda: get_loop().call_soon_threadsafe(stream.close))

    def upload(self, local: str, location: str, **options: Any) -> None:
        part = max(PART_BYTES, os.path.getsize(local) // _MOST_PARTS)
        super().upload(local, location, chunksize=part, max_concurrency=2, **options)

    def status(self, error: Exception) -> int | None:
        if response := getattr(error.__cause__, "response", None):
            status: int = response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
            return _STATUS_OF_CODE.get(response.get("Error", {}).get("Code"), status)
        return super().status(error)

    def credentials_advice(self, status: int) -> str | None:
        advice = "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        return advice if self.fs.anon else None
