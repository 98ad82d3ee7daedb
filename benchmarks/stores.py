"""Stores: 64 small shards from a web server on loopback that adds 50 ms to each request."""

import itertools
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import Bench, Job, print_comparison, print_times

SHARDS = 64
RECORDS_PER_SHARD = 200
DELAY_SECONDS = 0.05


def run(bench: Bench) -> None:
    import tfrkit

    payloads = tfrkit.open(bench.workload("tabular")).payloads()
    size = sum(len(payload) + 16 for payload in itertools.islice(payloads, RECORDS_PER_SHARD))
    with bench.workload("tabular").open("rb") as file, SlowServer(file.read(size)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/part"
        ours = bench.job(__file__, "count", url)
        print_comparison(
            f"{SHARDS} shards of {size / 1000:.0f} kB, {DELAY_SECONDS * 1000:.0f} ms a request",
            [
                ("`count()`", ours, peer, bench.job(__file__, peer, url))
                for peer in ("fsspec-open", "fsspec-cat")
            ],
        )
        server.shutdown()


class SlowServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, shard: bytes) -> None:
        super().__init__(("127.0.0.1", 0), SlowHandler)
        self.shard = shard

    def handle_error(self, *arguments: object) -> None:
        """A job that ends resets its idle connections."""


class SlowHandler(BaseHTTPRequestHandler):
    server: SlowServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_HEAD(self) -> bytes:
        time.sleep(DELAY_SECONDS)
        body = self.server.shard if "-of-" in self.path else b""
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        self.send_response(404 if not body else 206 if wanted else 200)
        if body and wanted:
            first, last = int(wanted[1]), min(int(wanted[2]), len(body) - 1)
            self.send_header("Content-Range", f"bytes {first}-{last}/{len(body)}")
            body = body[first : last + 1]
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self) -> None:
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments: object) -> None:
        pass


def shard_urls(url: str) -> list[str]:
    return [f"{url}-{index:05}-of-{SHARDS:05}" for index in range(SHARDS)]


def count(url: str) -> Job:
    import tfrkit

    tfrkit.open(shard_urls(url)[0]).count()  # Imports are left out, as the peers' are.

    def read() -> None:
        assert tfrkit.open(f"{url}@{SHARDS}").count() == SHARDS * RECORDS_PER_SHARD

    return read


def fsspec_open(url: str) -> Job:
    """Only fetches the bytes, with two requests a shard: its size, then its content."""
    import fsspec

    web = fsspec.filesystem("http")
    return lambda: [web.open(shard).read() for shard in shard_urls(url)]


def fsspec_cat(url: str) -> Job:
    """Only fetches the bytes, with one request a shard."""
    import fsspec

    web = fsspec.filesystem("http")
    return lambda: [web.cat_file(shard) for shard in shard_urls(url)]


if __name__ == "__main__":
    prepare = {job.__name__.replace("_", "-"): job for job in (count, fsspec_open, fsspec_cat)}
    print_times(prepare[sys.argv[1]](*sys.argv[2:]))
