"""Stores that ask for a wait, or say why they refuse."""

import json
import time
from email.utils import formatdate

import pytest

from tfrkit._errors import StorageError
from tfrkit._storage.files import locate_file

from support import needs
from support.command import tfr
from support.records import frame
from support.web import RangeHandler, WebServer

pytestmark = pytest.mark.usefixtures("impatient")
REASON = "Bucket is a requester pays bucket but no user project provided"


@pytest.fixture
def pauses(monkeypatch):
    """Notes each pause in place of making it."""
    made = []
    # On a busy machine the usual second would pass, and the retry would add a pause.
    monkeypatch.setenv("TFRKIT_TIMEOUT", "60")
    monkeypatch.setattr("tfrkit._storage.remote.faults.pause", made.append, raising=False)
    return made


def read_through_a_busy_minute(place, pauses, status=503, headers="Retry-After: 5\r\n"):
    place.put("data", b"bytes")
    file = locate_file(place.url("data"))
    place.proxy.answer(status, times=12, headers=headers)
    with pytest.warns(UserWarning, match=f"waiting 5 s, as asked: .* {status}") as notices:
        assert file.read() == b"bytes"
    assert pauses == [5] * 12
    assert sum("waiting" in str(notice.message) for notice in notices) == 1


@pytest.mark.parametrize("status", [429, 503])
def test_busy_store_is_waited_for_as_it_asks(http_store, pauses, status):
    read_through_a_busy_minute(http_store, pauses, status)


def test_busy_webhdfs_is_waited_for_as_it_asks(webhdfs, pauses):
    read_through_a_busy_minute(webhdfs, pauses)


def test_wait_until_a_date_goes_by_the_clock_of_the_server(http_store, pauses):
    now, then = (formatdate(1e9 + seconds, usegmt=True) for seconds in (0, 5))
    read_through_a_busy_minute(
        http_store, pauses, headers=f"Date: {now}\r\nRetry-After: {then}\r\n"
    )


@pytest.mark.filterwarnings("ignore:.*waiting")
@pytest.mark.parametrize(("asked", "made"), [(86400, []), (250, [250, 250])])
def test_wait_past_ten_minutes_is_refused(web, pauses, asked, made):
    web.proxy.answer(429, headers=f"Retry-After: {asked}\r\n")
    with pytest.raises(StorageError, match="wait asked for would pass 600 s"):
        locate_file(web.url("data"))
    assert pauses == made


def test_command_says_that_it_waits_and_finishes(web):
    web.put("x", frame(b"a"))
    moments = []
    web.proxy.on_request = lambda _: moments.append(time.monotonic())
    web.proxy.answer(503, times=1, headers="Retry-After: 1\r\n")
    result = tfr("count", web.url("x"))
    assert (result.status, result.out) == (0, "1\n")
    assert "waiting 1 s" in result.err
    assert moments[1] - moments[0] >= 1


@pytest.mark.parametrize("status", [400, 403])
def test_refusal_gives_the_reason_of_the_server(http_store, status):
    http_store.put("data", b"bytes")
    file = locate_file(http_store.url("data"))
    page = json.dumps({"error": {"code": status, "message": REASON}})
    if file.path.startswith("s3"):
        page = f"<Error><Code>Refused</Code><Message>{REASON}</Message></Error>"
    http_store.proxy.answer(status, body=page)
    for action in (file.read, lambda: locate_file(file.path)):
        with pytest.raises(StorageError, match=f"data: .*{REASON}"):
            action()


def test_hdfs_refusal_names_the_user_refused(hdfs, monkeypatch):
    hdfs.put("data", b"private")
    hdfs.client.set_permission(hdfs.folder + "data", 0o600)
    monkeypatch.setenv("HADOOP_USER_NAME", "stranger")
    with pytest.raises(StorageError, match="access denied.*user=stranger"):
        locate_file(hdfs.url("data")).read()


def test_reason_is_shown_without_markup_escapes_or_secrets(tmp_path):
    needs.module("aiohttp")

    class Echoing(RangeHandler):
        def do_GET(self):
            token = self.headers["X-Token"].split()[1]
            said = f"Expired\x1b: {self.path} hunter/1 {token} {self.headers['Authorization']}"
            self.send_error(403, explain=said)

    with WebServer(tmp_path, Echoing) as server, pytest.raises(StorageError) as caught:
        url = server.url.replace("://", "://me:hunter2@") + "/x?sign=hunter%2F1"
        locate_file(url, {"headers": {"X-Token": "Bearer hunter3"}})
    assert "Expired: /x" in str(caught.value)
    assert not any(text in str(caught.value) for text in ("hunter", "bWU6", "<"))


def test_requester_pays_project_goes_with_every_request(gcs):
    gcs.put("data", b"bytes")
    assert locate_file(gcs.url("data"), {"requester_pays": "payer"}).read() == b"bytes"
    assert {"userProject=payer" in line for line in gcs.proxy.requests} == {True}


@pytest.mark.parametrize("status", [400, 500])
def test_failed_token_refresh_is_tried_again(gcs, tmp_path, status):
    from google.oauth2.credentials import Credentials

    answers = [(status, {"error": "hiccup"}), (200, {"access_token": "new", "expires_in": 3600})]

    class Tokens(RangeHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            status, answer = answers.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    gcs.put("data", b"bytes")
    with WebServer(tmp_path, Tokens) as server:
        token = Credentials(None, "old", token_uri=server.url, client_id="a", client_secret="b")
        assert locate_file(gcs.url("data"), {"token": token}).read() == b"bytes"
    assert answers == []
