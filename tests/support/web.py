"""A web server for a folder: Python's own, and one that adds ranges and ETags to it."""

import functools
import os
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.servers import HOST


class PlainHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


class RangeHandler(PlainHandler):
    def do_GET(self):
        path = Path(self.translate_path(self.path))
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if not wanted or not os.path.isfile(path):
            return super().do_GET()
        data, start = path.read_bytes(), int(wanted[1])
        if start >= len(data):
            return self.send_error(416)
        part = data[start : int(wanted[2] or len(data)) + 1]
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {start}-{start + len(part) - 1}/{len(data)}")
        self.send_header("Content-Length", len(part))
        self.send_header("ETag", f'"{hash(data)}"')
        self.end_headers()
        return self.wfile.write(part)


class WebServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, folder, handler=RangeHandler):
        super().__init__((HOST, 0), functools.partial(handler, directory=folder))
        self.url = f"http://{HOST}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, address):
        """Readers hang up when they have had enough."""

    def server_close(self):
        self.shutdown()
        super().server_close()
