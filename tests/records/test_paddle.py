import gzip

import pytest

import tfrkit

from support.examples import Empty, plain_row
from support.in_process import tfr
from support.messages import floats, number, varints, write_paddle
from support.records import field, write_bytes

HEADER_TEXT = "slot_defs {\n  type: INDEX\n  dim: 10\n}\n\n"


@pytest.fixture
def labels(tmp_path):
    """Every message is shorter than 8 bytes."""
    return write_paddle(tmp_path / "labels", [3], [varints(3, label) for label in (4, 5, 6)])


def test_text_is_the_header_and_then_each_sample(labels):
    expected = HEADER_TEXT + "id_slots: 4\n\nid_slots: 5\n\nid_slots: 6\n\n"
    assert tfr("--format", "text", labels).out == expected
    packed = write_bytes(labels.with_name("packed"), gzip.compress(labels.read_bytes()))
    assert tfr("--format", "text", packed).out == expected


def test_header_is_printed_whatever_samples_follow(labels, tmp_path):
    assert tfr("--format", "text", "--skip", 2, labels).out == HEADER_TEXT + "id_slots: 6\n\n"
    assert tfr("--format", "text", write_paddle(tmp_path / "none", [3], [])).out == HEADER_TEXT


def test_header_is_not_a_record(labels):
    assert tfr(labels).lines == [{"idSlots": [4]}, {"idSlots": [5]}, {"idSlots": [6]}]
    assert tfr("--flat", labels).lines == [{"slot_0": [4]}, {"slot_0": [5]}, {"slot_0": [6]}]
    assert tfrkit.open(labels).count() == 3


def test_every_part_of_every_slot_becomes_a_feature(tmp_path):
    vectors = [
        floats(1, 1, 2),
        b"",
        varints(2, 7) + floats(1, 0.5),
        floats(1, 3) + varints(3, 1, 1),
        field(4, b"\xff"),
    ]
    sample = number(1, 0) + b"".join(field(2, vector) for vector in vectors)
    sample += varints(3, 2**32 - 1) + field(4, varints(2, 8, 9))
    sample += field(5, number(1, 6) + number(2, 1) + number(2, 1))
    (row,) = tfrkit.open(write_paddle(tmp_path / "data", [0, 1, 2, 4, 6, 3, 5], [sample]))
    assert plain_row(row) == {
        "is_beginning": [0],
        "slot_0": [1.0, 2.0],
        "slot_1": Empty("int64"),
        "slot_2": [7],
        "slot_2/values": [0.5],
        "slot_3": [3.0],
        "slot_3/dims": [1, 1],
        "slot_4": [b"\xff"],
        "slot_5": [2**32 - 1],
        "slot_6": [8, 9],
        "slot_6/subsequences": [1, 1],
    }


def test_id_lists_may_be_padded_for_each_other(tmp_path):
    sample = varints(3, 4) + field(4, b"") + field(4, varints(2, 8))
    (row,) = tfrkit.open(write_paddle(tmp_path / "data", [3, 5], [sample]))
    assert plain_row(row) == {"slot_0": [4], "slot_1": [8]}


def test_each_file_is_read_by_its_own_header(tmp_path, labels):
    other = write_paddle(tmp_path / "other", [1, 3], [field(2, varints(2, 1)) + varints(3, 2)])
    (batch,) = tfrkit.open([labels, other]).batches(4)
    assert batch.to_pydict() == {"slot_0": [[4], [5], [6], [1]], "slot_1": [None, None, None, [2]]}
    assert tfr("--flat", "--select", "slot_1", other).lines == [{"slot_1": [2]}]


def test_slot_that_the_header_lacks_is_an_error(tmp_path):
    result = tfr("--flat", write_paddle(tmp_path / "data", [3], [varints(3, 1), varints(3, 1, 2)]))
    assert (result.status, result.lines) == (1, [{"slot_0": [1]}])
    assert "record 1" in result.err
    assert "2 values in id_slots" in result.err
