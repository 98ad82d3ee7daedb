"""Starts `tfr view` on 127.0.0.1, and a real Chromium that calls nobody."""

import http.client
import json
import shutil
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import parse_qs, urlencode, urlsplit

from support import needs
from support.command import ON_WINDOWS, TFR, hear_ctrl_c

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@dataclass
class Viewer:
    """`status` and `err` are set once it has stopped."""

    address: str
    status: int | None = None
    err: str = ""

    @property
    def port(self):
        return urlsplit(self.address).port

    @property
    def token(self):
        return parse_qs(urlsplit(self.address).query)["token"][0]

    def get(self, route, headers=None, **query):
        """The response, with its `body` read."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        target = f"{route}?{urlencode({'token': self.token} | query, doseq=True)}"
        connection.request("GET", target, headers=headers or {})
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def json(self, route, **query):
        response = self.get(route, **query)
        assert response.status == 200, response.body
        return json.loads(response.body)


@contextmanager
def viewing(*arguments, stdin=subprocess.DEVNULL):
    for module in ("starlette", "uvicorn", "PIL"):
        needs.module(module)
    process = subprocess.Popen(
        [TFR, "view", "--no-browser", *map(str, arguments)],
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=hear_ctrl_c,
    )
    viewer = Viewer(process.stdout.readline().strip())
    try:
        assert viewer.address.startswith("http://127.0.0.1:"), process.stderr.read()
        yield viewer
    finally:
        process.send_signal(signal.SIGTERM if ON_WINDOWS else signal.SIGINT)
        try:
            viewer.err = process.communicate(timeout=30)[1]
        finally:
            process.kill()
        viewer.status = process.returncode
        assert "Traceback" not in viewer.err, viewer.err


def widths(images):
    """Of the pictures that a Playwright locator finds, once they have loaded."""
    script = "all => Promise.all(all.map(image => image.decode().then(() => image.naturalWidth)))"
    return images.evaluate_all(script)


@contextmanager
def chromium():
    playwright = needs.module("playwright.sync_api")
    program = shutil.which("chromium") or needs.missing("chromium is not on PATH")
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=_QUIET)
