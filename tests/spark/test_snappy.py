"""Files that Hadoop's own codecs wrote."""

import random

import pytest

import tfrkit

from support.records import frame
from support.spark import spark

__all__ = ["spark"]
SMALL = [b"record %d " % number * 9 for number in range(9000)]
# Hadoop frames a write that is larger than its buffer in another way.
LARGE = [b"small", random.Random(0).randbytes(300_000) + bytes(900_000)]


@pytest.mark.parametrize("name", ["SnappyCodec", "BZip2Codec", "DefaultCodec"])
@pytest.mark.parametrize("payloads", [SMALL, LARGE, []], ids=["small", "large", "empty"])
def test_records_are_those_that_went_in(spark, tmp_path, name, payloads):
    java = spark.sparkContext._jvm
    codec = getattr(java.org.apache.hadoop.io.compress, name)()
    codec.setConf(java.org.apache.hadoop.conf.Configuration())
    stream = codec.createOutputStream(java.java.io.FileOutputStream(str(tmp_path / "part")))
    for start in range(0, len(payloads), 200):
        stream.write(bytearray(frame(*payloads[start : start + 200])))
    stream.close()
    assert list(tfrkit.open(tmp_path / "part").payloads()) == payloads
