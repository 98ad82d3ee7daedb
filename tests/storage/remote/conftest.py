import pytest

from support.stores import (
    any_store,
    bucket,
    gcs,
    hdfs,
    http_store,
    s3,
    web,
    webhdfs,
    writable_store,
)

__all__ = [
    "any_store",
    "bucket",
    "gcs",
    "hdfs",
    "http_store",
    "s3",
    "web",
    "webhdfs",
    "writable_store",
]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setenv("TFRKIT_TIMEOUT", "1")
