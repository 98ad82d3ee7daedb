import gzip
import struct
from collections import Counter
from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfrkit

from support import command
from support.examples import Empty, example, sequence_example, write_examples
from support.in_process import tfr
from support.messages import entry, float_tensor
from support.records import field, frame, write_bytes, write_records
from support.shards import invert, numbered, write_splits

RECORDS = numbered(50)
both_ways = pytest.mark.parametrize("unordered", [False, True])


@pytest.fixture
def compare(tmp_path):
    def run(a, b, **options):
        return tfrkit.diff(
            write_records(tmp_path / "a", a), write_records(tmp_path / "b", b), **options
        )

    return run


def found(report):
    return [astuple(difference) for difference in report.differences]


def float_bits(bits):
    return field(1, entry(1, "a", field(2, field(1, struct.pack("<I", bits)))))


def test_sharding_and_compression_do_not_matter(tmp_path):
    write_records(tmp_path / "b/1", RECORDS[:7])
    write_bytes(tmp_path / "b/2", gzip.compress(frame(*RECORDS[7:])))
    result = command.tfr("diff", "-", tmp_path / "b", stdin=frame(*RECORDS))
    assert (result.status, result.out) == (0, "Both hold the same 50 records.\n")


@both_ways
@pytest.mark.parametrize(
    ("a", "b"),
    [
        (example({"a": [1], "b": [2]}), example({"b": [2]}) + example({"a": [1]})),
        (example({"a": [1, 2]}), bytes.fromhex("0a0d0a0b0a016112061a0408010802")),
        (example({"a": [2]}), example({"a": [1]}) + example({"a": [2]})),
        (float_bits(0x7FC00000), float_bits(0xFFC00001)),
        (b"", b"\x0a\x00"),
    ],
    ids=["key order", "unpacked", "duplicate key", "NaN", "no features"],
)
def test_encodings_of_one_message_are_equal(compare, a, b, unordered):
    assert compare([a], [b], unordered=unordered).equal


@pytest.mark.parametrize(
    ("a", "b", "shown"),
    [
        ([1], [2], ("int64 [1]", "int64 [2]")),
        ([1], [1.0], ("int64 [1]", "float32 [1.0]")),
        ([0.0], [-0.0], ("float32 [0.0]", "float32 [-0.0]")),
        ([0.1], [0.10000001], ("float32 [0.1]", "float32 [0.10000001]")),
        (None, Empty("int64"), ("no kind", "int64 []")),
        (Empty("bytes"), Empty("float"), ("[]", "float32 []")),
        ([b"\xff\x00\x83"], ["/wCD"], (r"[b'\xff\x00\x83']", "[b'/wCD']")),
        (
            [0] * 9,
            [0] * 8 + [1],
            ("int64 [0] (from value 8 of 9)", "int64 [1] (from value 8 of 9)"),
        ),
    ],
)
def test_a_difference_is_shown_by_record_and_feature(compare, a, b, shown):
    same = {"nan": [float("nan")]}
    report = compare([*RECORDS, example(same | {"x": a})], [*RECORDS, example(same | {"x": b})])
    assert (report.equal, report.differing, found(report)) == (False, 1, [(50, "x", *shown)])


def test_a_long_value_is_shown_where_it_differs(compare):
    a, b = (example({"x": [b"." * 9999 + end]}) for end in (b"one", b"two"))
    ((_, _, left, right),) = found(compare([a], [b]))
    assert ("one" in left, "two" in right, len(left) < 100) == (True, True, True)


def test_the_command_shows_both_sides_and_exits_1(tmp_path):
    a = write_records(tmp_path / "a", [example({"x": None})])
    b = write_records(tmp_path / "b", [example({}), example({"y": [1]})])
    result = tfr("diff", a, b)
    assert result.status == 1
    assert result.out.splitlines() == [
        "record 0, feature 'x'",
        "  A: no kind",
        "  B: absent",
        "record 1",
        "  A: absent",
        "  B: {y: int64 [1]}",
        "Differences in 2 records. A holds 1 and B holds 2.",
    ]
    assert tfr("diff", "--json", a, b).lines[0]["differences"][0]["feature"] == "x"


def test_all_differences_are_counted_and_the_first_shown(compare):
    report = compare(RECORDS, RECORDS[::-1])
    assert (report.differing, [each.record for each in report.differences]) == (50, [*range(20)])


@given(*[st.lists(st.sampled_from(RECORDS[:4]), max_size=8)] * 2)
def test_unordered_compares_multisets(tmp_path_factory, a, b):
    folder = tmp_path_factory.mktemp("sets")
    paths = write_records(folder / "a", a), write_records(folder / "b", b)
    report = tfrkit.diff(*paths, unordered=True)
    only_a = Counter(a[each.record] for each in report.differences if each.b == "absent")
    only_b = Counter(b[each.record] for each in report.differences if each.a == "absent")
    assert (only_a, only_b) == (Counter(a) - Counter(b), Counter(b) - Counter(a))
    assert (report.equal, report.differing) == (sorted(a) == sorted(b), (only_a + only_b).total())


@both_ways
def test_select_compares_only_those_features(compare, unordered):
    a, b = ([example({"same": [1], "x": [value]})] for value in (1, 2))
    assert compare(a, b, select="same", unordered=unordered).equal


def test_feature_lists_are_compared_even_if_one_side_has_none(compare):
    a, b = (sequence_example({"id": [1]}, lists) for lists in ({}, {"x": [[1]]}))
    assert found(compare([a], [b])) == [(0, "feature_lists.x[0]", "absent", "int64 [1]")]


def test_other_messages_are_compared_by_field(compare):
    def log(**inputs):
        entries = (entry(2, name, float_tensor([1], value)) for name, value in inputs.items())
        return [field(6, field(1, b"".join(entries)))]

    assert compare(log(x=1, y=2), log(y=2, x=1)).equal
    (difference,) = compare(log(x=1, y=2), log(y=3, x=1)).differences
    assert difference.feature.startswith("predict_log.request.inputs.y")


def test_raw_records_are_compared_as_bytes(compare):
    assert [each.record for each in compare([b"\xff", b"\xfe"], [b"\xff", b""]).differences] == [1]


def test_two_types_of_record_are_compared_as_bytes(compare):
    with pytest.warns(UserWarning, match="reads as example and the second as raw"):
        report = compare(RECORDS[:2], [b"\xff", RECORDS[1]])
    assert (report.differing, report.differences[0].record) == (1, 0)


def test_a_split_is_compared_with_a_plain_copy(tmp_path):
    folder = write_splits(tmp_path / "d")
    assert tfrkit.diff(write_records(tmp_path / "b", RECORDS[:5] * 2), folder, split="test").equal


def test_damage_is_never_taken_for_equality(tmp_path):
    a = invert(write_records(tmp_path / "a", RECORDS), 20)
    b = write_records(tmp_path / "b", RECORDS[1:])
    assert tfr("diff", a, b).status == 1
    assert tfr("diff", "--skip-damaged", a, b).status == 3


def test_standard_input_cannot_be_both_sides():
    assert tfr("diff", "-", "-").status == 2


def test_lost_record_points_to_the_unordered_comparison(tmp_path):
    rows = [{"id": [number]} for number in range(5)]
    paths = write_examples(tmp_path / "a", rows), write_examples(tmp_path / "b", rows[1:])
    assert "--unordered" in tfr("diff", *paths).err
    assert tfr("diff", "--unordered", *paths).err == ""
