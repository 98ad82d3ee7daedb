import pyarrow as pa

import tfrkit

from support.in_process import tfr
from support.records import write_records

PAYLOADS = [b"abcd", b"\xff\x00", "é\x1b\x9b".encode(), b""]


def test_payloads_print_as_text_or_base64_without_control_characters(tmp_path):
    path = write_records(tmp_path / "data", PAYLOADS)
    assert tfr(path).out.split() == [
        '{"payload":"abcd"}',
        '{"payload":"/wA="}',
        r'{"payload":"é\u001b\u009b"}',
        '{"payload":""}',
    ]
    literals = tfr("--format", "text", path).out.split()[1::2]
    assert literals == ['"abcd"', r'"\377\000"', r'"é\033\302\233"', '""']


def test_payloads_are_one_column(tmp_path):
    dataset = tfrkit.open(write_records(tmp_path / "data", PAYLOADS))
    assert pa.table(dataset).to_pydict() == {"payload": PAYLOADS}
