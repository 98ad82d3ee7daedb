"""An empty place on each kind of store, filled and examined without tfrkit.

The fixtures point this process and its children at a server on loopback, behind a proxy.
"""

import contextlib
import json
import os
import uuid
from urllib.parse import quote
from urllib.request import Request, urlopen

import pytest

from support import needs, servers
from support.proxy import Proxy
from support.records import write_bytes
from support.servers import HOST
from support.web import WebServer


class Place:
    """`url(name)` goes through `proxy`; `put`, `get` and `names` go straight to the server."""

    def __init__(self, port, root, environment=None):
        self.proxy = Proxy(port)
        self._root = root.format(self.proxy.port)
        self.environment = {
            name: value.format(self.proxy.port) for name, value in (environment or {}).items()
        }

    def url(self, name=""):
        return f"{self._root}/{name}"


class S3Place(Place):
    def __init__(self, bucket):
        needs.module("s3fs")
        port = servers.s3_port()
        environment = {
            "AWS_ENDPOINT_URL": f"http://{HOST}:{{}}",
            "AWS_ACCESS_KEY_ID": "test-key",
            "AWS_SECRET_ACCESS_KEY": "test-secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
        super().__init__(port, f"s3://{bucket}", environment)
        self._bucket = bucket
        self._s3 = needs.module("boto3").client(
            "s3",
            "us-east-1",
            endpoint_url=f"http://{HOST}:{port}",
            aws_access_key_id="test-key",
            aws_secret_access_key="test-secret",
        )
        self._s3.create_bucket(Bucket=bucket)

    def put(self, name, data, **settings):
        self._s3.put_object(Bucket=self._bucket, Key=name, Body=data, **settings)

    def get(self, name):
        return self._s3.get_object(Bucket=self._bucket, Key=name)["Body"].read()

    def names(self):
        listing = self._s3.list_objects_v2(Bucket=self._bucket)
        return sorted(entry["Key"] for entry in listing.get("Contents", []))

    def open_uploads(self):
        return self._s3.list_multipart_uploads(Bucket=self._bucket).get("Uploads", [])


class GcsPlace(Place):
    def __init__(self, bucket):
        needs.module("gcsfs")
        port = servers.gcs_port()
        environment = {
            "STORAGE_EMULATOR_HOST": f"http://{HOST}:{{}}",
            "GOOGLE_APPLICATION_CREDENTIALS": "",
            "CLOUDSDK_CONFIG": os.devnull,
        }
        super().__init__(port, f"gs://{bucket}", environment)
        self._server, self._objects = f"http://{HOST}:{port}", f"storage/v1/b/{bucket}/o"
        self._ask("storage/v1/b", json.dumps({"name": bucket}).encode(), "application/json")

    def _ask(self, path, data=None, kind=None):
        headers = {} if data is None else {"Content-Type": kind}
        with urlopen(Request(f"{self._server}/{path}", data, headers)) as answer:
            return answer.read()

    def put(self, name, data):
        # Through a form, since the emulator fails on a request with an empty body.
        form = (
            b"--edge\r\nContent-Type: application/json\r\n\r\n%s\r\n"
            b"--edge\r\nContent-Type: application/octet-stream\r\n\r\n%s\r\n--edge--"
        ) % (json.dumps({"name": name}).encode(), data)
        path = f"upload/{self._objects}?uploadType=multipart"
        self._ask(path, form, 'multipart/related; boundary="edge"')

    def get(self, name):
        return self._ask(f"download/{self._objects}/{quote(name, '')}?alt=media")

    def names(self):
        return sorted(
            item["name"] for item in json.loads(self._ask(self._objects)).get("items", [])
        )


class HdfsPlace(Place):
    """Only the NameNode is behind the proxy."""

    def __init__(self, folder):
        cluster = servers.hdfs()
        super().__init__(*self._entrance(cluster, f"{HOST}:{{}}/{folder}"))
        self._native = needs.module("hdfs_native")
        self.client, self.folder = self._native.Client(cluster.url), f"/{folder}/"
        self.client.mkdirs(self.folder.rstrip("/"))
        self.client.set_permission(self.folder.rstrip("/"), 0o777)

    def _entrance(self, cluster, root):
        return cluster.port, f"hdfs://{root}"

    def put(self, name, data):
        with self.client.create(
            self.folder + name, self._native.WriteOptions(overwrite=True)
        ) as file:
            file.write(data)

    def get(self, name):
        return self.client.read(self.folder + name).read()

    def names(self):
        found = self.client.list_status(self.folder.rstrip("/"), recursive=True)
        return sorted(entry.path.removeprefix(self.folder) for entry in found if not entry.isdir)


class WebHdfsPlace(HdfsPlace):
    def _entrance(self, cluster, root):
        return cluster.web_port, f"webhdfs://{root}"


class WebPlace(Place):
    def __init__(self, server, folder):
        needs.module("aiohttp")
        super().__init__(server.server_port, f"http://{HOST}:{{}}")
        self._folder = folder

    def put(self, name, data):
        write_bytes(self._folder / name, data)


@contextlib.contextmanager
def _place(kind, tmp_path, monkeypatch):
    with contextlib.ExitStack() as stack:
        if kind == "http":
            place = WebPlace(stack.enter_context(WebServer(tmp_path / "web")), tmp_path / "web")
        else:
            kinds = {"s3": S3Place, "gcs": GcsPlace, "hdfs": HdfsPlace, "webhdfs": WebHdfsPlace}
            place = kinds[kind](uuid.uuid4().hex)
        stack.callback(place.proxy.close)
        for name, value in place.environment.items():
            monkeypatch.setenv(name, value)
        yield place


def _fixture(*kinds):
    @pytest.fixture(params=kinds)
    def fixture(request, tmp_path, monkeypatch):
        with _place(request.param, tmp_path, monkeypatch) as place:
            yield place

    return fixture


any_store = _fixture("s3", "gcs", "hdfs", "http")
writable_store = _fixture("s3", "gcs", "hdfs")
http_store = _fixture("s3", "gcs", "http")
bucket = _fixture("s3", "gcs")
s3 = _fixture("s3")
gcs = _fixture("gcs")
hdfs = _fixture("hdfs")
webhdfs = _fixture("webhdfs")
web = _fixture("http")
