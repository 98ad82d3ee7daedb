import gzip

import pytest

import tfrkit

from support.records import unframe
from support.shards import numbered


def test_a_dataset_is_written_checked_mended_and_shuffled_in_a_bucket(s3):
    records = numbered(10)
    with tfrkit.Writer(s3.url("in/x@2")) as writer:
        for payload in records:
            writer.write_payload(payload)
    s3.put("in/x-00001-of-00002", s3.get("in/x-00001-of-00002")[:-1])
    (fault,) = tfrkit.verify(s3.url("in")).faults
    assert (fault.path, fault.record) == (s3.url("in/x-00001-of-00002"), 4)
    with pytest.warns(tfrkit.DamageWarning):
        tfrkit.repair(s3.url("in"), s3.url("fixed"))
    tfrkit.reshard(s3.url("fixed/x@2"), s3.url("mixed.gz"), shuffle=True)
    assert sorted(unframe(gzip.decompress(s3.get("mixed.gz")))) == records[:9]
    assert tfrkit.diff(s3.url("fixed"), s3.url("mixed.gz"), unordered=True).equal
