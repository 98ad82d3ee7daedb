import asyncio
import base64
import gzip
import random
import uuid
from unittest.mock import Mock

import pytest

from tfrkit._errors import StorageError, UsageError
from tfrkit._storage.files import locate_file
from tfrkit._storage.inputs import find_inputs

from support import needs
from support.command import tfr
from support.proxy import Proxy
from support.records import frame
from support.web import PlainHandler, RangeHandler, WebServer

aiohttp = needs.module("aiohttp")


@pytest.mark.parametrize("size", [600_000, 5_000_000])
def test_server_without_ranges_is_read_and_resumed(tmp_path, impatient, size):
    data = random.Random(0).randbytes(size)
    (tmp_path / "data").write_bytes(data)
    with WebServer(tmp_path, PlainHandler) as server:
        proxy = Proxy(server.server_port)
        file = locate_file(f"http://127.0.0.1:{proxy.port}/data")
        assert file.read_range(500_000, 5) == data[500_000:500_005]
        proxy.drop(after=400_000, times=2)
        assert file.read() == data
        proxy.drop(after=400_000)
        with pytest.raises(StorageError, match="gave up"):
            file.read()
        proxy.close()


def test_login_and_query_reach_the_server_as_typed(tmp_path):
    class Guarded(RangeHandler):
        def do_GET(self):
            login = "Basic " + base64.b64encode(b"me:word").decode()
            if self.headers["Authorization"] == login and self.path.endswith("?sign=a%2Fb%3D"):
                return super().do_GET()
            return self.send_error(401)

    (tmp_path / "x-00000-of-00001").write_bytes(b"data")
    with WebServer(tmp_path, Guarded) as server:
        url = server.url.replace("://", "://me:word@") + "/x@1?sign=a%2Fb%3D"
        (shard,) = find_inputs(url).shards
        assert (shard.file.path, shard.file.read()) == (f"{server.url}/x-00000-of-00001", b"data")
        with pytest.raises(StorageError, match="no credentials"):
            find_inputs(f"{server.url}/x@1")


def test_encoded_file_without_a_length_is_read_as_stored_with_a_warning(tmp_path):
    data = gzip.compress(b"data")

    class Unmeasured(PlainHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            self.wfile.write(data)

    with WebServer(tmp_path, Unmeasured) as server, pytest.warns(UserWarning, match="no length"):
        assert locate_file(f"{server.url}/x").read() == data


def test_index_page_links_that_lead_elsewhere_are_not_followed(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("out", "in/a#1"):
        (tmp_path / name).write_bytes(b"data")
    links = ["../out", "/out", "?C=N", "a%231", "./a%231#top", "%2E%2E/", "..%2Fout"]
    (tmp_path / "in/index.html").write_text("".join(f'<a href="{link}">x</a>' for link in links))
    with WebServer(tmp_path) as server:
        (shard,) = find_inputs(f"{server.url}/in").shards
        assert (shard.relative, shard.file.read()) == ("a#1", b"data")


@pytest.mark.parametrize("mark", "/?#")
def test_password_that_would_be_read_as_an_address_is_refused_unshown(web, mark):
    # The user's name is the server's, since it is what would be taken for the host.
    url = web.url("data").replace("://", f"://127.0.0.1:hunter{mark}two@")
    with pytest.raises(UsageError, match="%2F") as caught:
        find_inputs(url)
    assert "hunter" not in str(caught.value)


def test_at_sign_after_a_port_is_part_of_the_name(web):
    web.put("a@b", b"data")
    assert locate_file(web.url("a@b")).read() == b"data"


@pytest.mark.parametrize(
    ("target", "sent"),
    [("/a%2Fb%7e?sign=c%2Fd%3a%2B+e", "/a%2Fb%7e?sign=c%2Fd%3a%2B+e"), ("/a b", "/a%20b")],
)
def test_redirect_is_followed_byte_for_byte(tmp_path, target, sent):
    class Redirecting(RangeHandler):
        def do_GET(self):
            if self.path == sent:
                self.path = "/data"
                return super().do_GET()
            self.send_response(302 if self.path == "/x" else 403)
            self.send_header("Location", target)
            return self.end_headers()

    (tmp_path / "data").write_bytes(b"data")
    with WebServer(tmp_path, Redirecting) as server:
        assert locate_file(f"{server.url}/x").read() == b"data"


def test_mirrors_with_different_etags_are_read_only_when_allowed(tmp_path, monkeypatch):
    class Mirrors(RangeHandler):
        def send_header(self, name, value):
            super().send_header(name, f'"{uuid.uuid4()}"' if name == "ETag" else value)

    (tmp_path / "x").write_bytes(frame(b"a"))
    with WebServer(tmp_path, Mirrors) as server:
        url = f"{server.url}/x"
        with pytest.raises(StorageError, match="TFRKIT_IGNORE_ETAG=1.*ignore_etag"):
            locate_file(url).read()
        file = locate_file(url, {"ignore_etag": True})
        assert file.read() == frame(b"a")
        monkeypatch.setenv("TFRKIT_IGNORE_ETAG", "1")
        assert tfr("count", url).out == "1\n"
        (tmp_path / "x").write_bytes(frame(b"longer"))
        with pytest.raises(StorageError, match="replaced"):
            file.read()


def test_aiohttp_still_gives_up_the_bytes_that_came_before_a_drop():
    """This needs a private method of aiohttp's."""
    from tfrkit._storage.remote.http import _next_piece

    async def read_after_a_drop():
        content = aiohttp.StreamReader(Mock(), 1 << 16, loop=asyncio.get_running_loop())
        content.feed_data(b"arrived")
        content.set_exception(aiohttp.ClientPayloadError())
        assert await _next_piece(content) == b"arrived"
        with pytest.raises(aiohttp.ClientPayloadError):
            await _next_piece(content)

    asyncio.run(read_after_a_drop())
