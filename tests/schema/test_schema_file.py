import json

import pytest

import tfrkit
from tfrkit._schema.schema_file import read_schema

from support.examples import sequence_example
from support.in_process import tfr
from support.records import write_bytes, write_records


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_printed_schema_reads_back_equal(tmp_path, encoding):
    payloads = [sequence_example({"é": value}, {"x": [["a"], None]}) for value in ([1], [1.0])]
    data = write_records(tmp_path / "data", payloads)
    saved = write_bytes(tmp_path / "schema", tfr("schema", "--json", data).out.encode(encoding))
    assert read_schema(saved) == tfrkit.open(data).schema()


def test_keys_of_a_later_version_are_ignored(tmp_path):
    document = {
        "records": 1,
        "new": 1,
        "features": {"a": {"kind": "float", "present": 1, "new": 1}},
    }
    saved = write_bytes(tmp_path / "schema", json.dumps(document).encode())
    assert read_schema(saved).features["a"].kind == "float"


def test_whole_number_with_a_point_is_a_count(tmp_path):
    saved = write_bytes(tmp_path / "schema", b'{"records": 3.0, "features": {}}')
    assert repr(read_schema(saved).records) == "3"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not JSON at line 1"),
        (b"\x89PNG\r\n", "not UTF-8"),
        (b"[]", "must be an object"),
        (b"[" * 100_000, "nests too deeply"),
        (b'{"records": 1}', "lacks 'features'"),
        (b'{"records": true, "features": {}}', "'records' .* must be a count"),
        (b'{"records": 1, "features": {"a": {"kind": "int32"}}}', "'kind' of feature 'a'"),
        (b'{"records": 1, "features": {"a": {}, "a": {}}}', "'a' comes twice"),
    ],
    ids=range(8),
)
def test_wrong_file_is_refused_with_its_cause(tmp_path, data, cause):
    with pytest.raises(tfrkit.Error, match=f"saved: not a schema: .*{cause}"):
        read_schema(write_bytes(tmp_path / "saved", data))
