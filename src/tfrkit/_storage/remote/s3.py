"""Amazon S3 and the stores that speak its protocol, through s3fs."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from botocore.exceptions import NoCredentialsError
from fsspec.config import apply_config
from s3fs import S3FileSystem

from tfrkit._storage.remote.client import PART_BYTES, Body, Entry, Refusal, Retry
from tfrkit._storage.remote.faults import undone_on_failure
from tfrkit._storage.remote.filesystem import FileSystemClient
from tfrkit._storage.remote.http import body_of, range_header
from tfrkit._storage.remote.stopping import stoppably

_MOST_PARTS = 9000
_COPY_PART_BYTES = 1 << 26
# S3 says these with status 400.
_STATUS_OF_CODE = {"RequestTimeout": 408, "ExpiredToken": 403, "InvalidToken": 403}


class S3Client(FileSystemClient):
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

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        """The sockets have timeouts, so a long listing or copy needs no deadline."""
        return getattr(self.fs, method)(*arguments, **options)

    def _request(self, operation: str, location: str, **fields: Any) -> Any:
        bucket, key, _ = self.fs.split_path(location)
        timeout = self.deadline(len(fields["Body"])) if "Body" in fields else None
        fields |= {"Bucket": bucket, "Key": key, **self.fs.req_kw}
        return self.fs.call_s3(operation, timeout=timeout, **fields)

    def describe(self, location: str) -> Entry:
        try:
            return super().describe(location)
        except OSError as error:
            # The answer to HEAD has no room for a reason.
            refusal = self.refusal(error)
            if refusal and refusal.status in (400, 403):
                if self.fs.split_path(location)[1]:
                    self.read(location, 0, 1).close()
                else:
                    self.list(location)
            raise

    def read(self, location: str, start: int, stop: int | None) -> Body:
        # cat_file would hide the ETag, and lose the bytes that came before a drop.
        answer = self._request("get_object", location, Range=range_header(start, stop))
        stream, version = answer["Body"], answer.get("ETag", "").strip('"') or None
        # Before aiobotocore 3 the stream stood in for the response itself.
        body = body_of(getattr(stream, "raw_stream", stream), version)
        return replace(body, close=lambda: self.fs.loop.call_soon_threadsafe(stream.close))

    def upload(self, local: str, location: str, retry: Retry) -> None:
        def send(start: int, stop: int, operation: str = "upload_part", **part: Any) -> Any:
            with open(local, "rb") as file:
                file.seek(start)
                return self._request(operation, location, Body=file.read(stop - start), **part)

        if (size := os.path.getsize(local)) < 2 * PART_BYTES:
            send(0, size, "put_object")
        else:
            self._in_parts(location, size, PART_BYTES, send, retry)

    def place(self, source: str, target: str, retry: Retry) -> None:
        origin = dict(zip(("Bucket", "Key"), self.fs.split_path(source), strict=False))

        def copy(start: int, stop: int, **part: Any) -> Any:
            part |= {"CopySource": origin, "CopySourceRange": range_header(start, stop)}
            return self._request("upload_part_copy", target, **part)["CopyPartResult"]

        if (size := self.describe(source).size or 0) < 2 * _COPY_PART_BYTES:
            self._request("copy_object", target, CopySource=origin)
        else:
            self._in_parts(target, size, _COPY_PART_BYTES, copy, retry)

    def _in_parts(
        self, location: str, size: int, step: int, send: Callable[..., Any], retry: Retry
    ) -> None:
        """s3fs would start again after one part fails, and stay open after an interrupt."""
        step = max(step, size // _MOST_PARTS)
        upload = {"UploadId": self._request("create_multipart_upload", location)["UploadId"]}

        def send_part(start: int) -> dict[str, Any]:
            number = {"PartNumber": start // step + 1}
            sent = retry(lambda: send(start, min(start + step, size), **upload, **number))
            return number | {"ETag": sent["ETag"]}

        def end(operation: str, **fields: Any) -> None:
            retry(lambda: self._request(operation, location, **upload, **fields))

        with undone_on_failure(lambda: end("abort_multipart_upload")):
            parts = stoppably(send_part, range(0, size, step), 2)
            end("complete_multipart_upload", MultipartUpload={"Parts": parts})

    def refusal(self, error: Exception) -> Refusal | None:
        response = getattr(error.__cause__ or error, "response", None)
        if not isinstance(response, dict):
            return super().refusal(error)
        said, answer = response.get("Error", {}), response.get("ResponseMetadata", {})
        status = _STATUS_OF_CODE.get(said.get("Code"), answer.get("HTTPStatusCode", 500))
        # A copy can fail after its status has been sent as 200.
        status = 500 if status == 200 else status
        reason = said.get("Message") or said.get("Code") or ""
        return Refusal(status, reason, answer.get("HTTPHeaders", {}))

    def credentials_advice(self, status: int) -> str | None:
        advice = "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        return advice if self.fs.anon else None
