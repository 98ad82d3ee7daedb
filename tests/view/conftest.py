"""One browser for each module. A test that uses it fails on any message in its console."""

import re
from contextlib import ExitStack

import pytest

from support.stores import s3
from support.viewer import Viewer, chromium, viewing

__all__ = ["s3"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    """Gives a page at the address of a viewer, which it starts if it is given a path."""
    page, complaints, hosts = browser.new_page(), [], set()
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: hosts.add(re.sub(r":\d+/.*", "", request.url)))
    with ExitStack() as viewers:

        def start(what, fragment=""):
            viewer = what if isinstance(what, Viewer) else viewers.enter_context(viewing(what))
            page.goto(viewer.address + fragment)
            return page

        yield start
        page.close()
    assert complaints == []
    assert {host for host in hosts if not host.startswith("data:")} == {"http://127.0.0.1"}
