"""A web server and S3 bucket on loopback that adds 50 ms to each request. It only lists and reads.

It sends with the kernel's help, since it shares two cores with the job that it serves.
"""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock
from urllib.parse import parse_qs, unquote, urlsplit

DELAY_SECONDS = 0.05


@contextmanager
def slow_server(files: dict[str, Path]) -> Iterator[str]:
    """The server's address. It has each file at `/bucket/KEY`."""
    with _Server(files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def slow_bucket(folder: Path) -> Iterator[str]:
    """The folder's URL. Jobs that are started meanwhile are pointed at the server."""
    with slow_server({f"data/{file.name}": file for file in sorted(folder.iterdir())}) as address:
        keys = {"AWS_ACCESS_KEY_ID": "none", "AWS_SECRET_ACCESS_KEY": "none"}
        with mock.patch.dict(os.environ, keys, AWS_ENDPOINT_URL=address):
            yield "s3://bucket/data"


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, files: dict[str, Path]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files = files

    def handle_error(self, *arguments: object) -> None:
        """A job that ends resets its idle connections."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        time.sleep(DELAY_SECONDS)
        address = urlsplit(self.path)
        if "list-type" in address.query:
            self._list(parse_qs(address.query).get("prefix", [""])[0])
        elif file := self.server.files.get(unquote(address.path).removeprefix("/bucket/")):
            self._send(file)
        else:
            self._start(404, 0)

    do_HEAD = do_GET

    def _list(self, prefix: str) -> None:
        entries = [
            f'<Contents><Key>{key}</Key><Size>{file.stat().st_size}</Size><ETag>"1"</ETag></Contents>'
            for key, file in self.server.files.items()
            if key.startswith(prefix)
        ]
        count = f"<KeyCount>{len(entries)}</KeyCount>"
        body = f"<ListBucketResult>{count}{''.join(entries)}</ListBucketResult>".encode()
        self._start(200, len(body))
        self.wfile.write(body)

    def _send(self, file: Path) -> None:
        size = file.stat().st_size
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        first, last = (int(wanted[1]), min(int(wanted[2]), size - 1)) if wanted else (0, size - 1)
        self._start(206 if wanted else 200, last + 1 - first, f"bytes {first}-{last}/{size}")
        if self.command == "GET":
            with file.open("rb") as stored:
                self.connection.sendfile(stored, first, last + 1 - first)

    def _start(self, status: int, length: int, span: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.send_header("ETag", '"1"')
        if status == 206:
            self.send_header("Content-Range", span)
        self.end_headers()

    def log_message(self, *arguments: object) -> None:
        pass
