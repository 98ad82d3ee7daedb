import itertools
import random

import pytest

import tfrkit
from tfrkit._framing import resync

from support.command import tfr
from support.examples import example
from support.reading import flipped, overwritten, skipping, until_error
from support.records import frame, header, write_bytes

PAYLOADS = [random.Random(number).randbytes(20 + 7 * number) for number in range(12)]
WHOLE = frame(*PAYLOADS)
STARTS = list(itertools.accumulate((len(payload) + 16 for payload in PAYLOADS), initial=0))
INNER = frame(b"inner one", b"inner two", b"inner three")


def record_at(position):
    return sum(start <= position for start in STARTS) - 1


@pytest.fixture
def saved(tmp_path):
    return lambda data: write_bytes(tmp_path / "data", data)


def test_inverted_byte_in_taxi_stops_with_its_place_or_costs_one_record(taxi, saved):
    path = saved(flipped(taxi.read_bytes(), 1_008_311))
    stopped = tfr("-f", path)
    assert (stopped.status, len(stopped.lines)) == (1, 1880)
    assert f"{path.as_posix()}: record 1,880 at byte 1,007,915: checksum mismatch" in stopped.err
    skipped = tfr("-f", "--skip-damaged", path)
    assert (skipped.status, len(skipped.lines)) == (3, 3749)
    assert "481 bytes lost" in skipped.err


def test_any_flipped_bit_costs_exactly_its_record(saved):
    rng = random.Random(0)
    for position in range(len(WHOLE)):
        path = saved(flipped(WHOLE, position, 1 << rng.randrange(8)))
        lost = record_at(position)
        seen, error = until_error(tfrkit.open(path).payloads())
        assert seen == PAYLOADS[:lost]
        assert (error.path, error.record, error.offset) == (path.as_posix(), lost, STARTS[lost])
        payloads, [fault] = skipping(path)
        assert payloads == PAYLOADS[:lost] + PAYLOADS[lost + 1 :]
        assert (fault.record, fault.offset) == (lost, STARTS[lost])
        assert fault.length == len(PAYLOADS[lost]) + 16


def test_any_cut_is_called_truncated_and_keeps_the_whole_records(saved):
    for size in set(range(len(WHOLE))) - set(STARTS):
        path, whole = saved(WHOLE[:size]), record_at(size)
        seen, error = until_error(tfrkit.open(path).payloads())
        assert seen == PAYLOADS[:whole]
        assert "truncated" in str(error)
        assert skipping(path)[1][0].length == size - STARTS[whole]


@pytest.mark.parametrize("fill", [bytes, random.Random(1).randbytes], ids=["zeros", "junk"])
def test_overwritten_block_costs_only_the_records_it_touches(saved, fill):
    rng = random.Random(2)
    for _ in range(200):
        start = rng.randrange(len(WHOLE) - 400)
        data = overwritten(WHOLE, start, fill(rng.randint(8, 250)))
        intact = [
            payload
            for payload, (begin, end) in zip(PAYLOADS, itertools.pairwise(STARTS), strict=True)
            if data[begin:end] == WHOLE[begin:end]
        ]
        payloads, faults = skipping(saved(data))
        assert payloads == intact
        assert sum(fault.length for fault in faults) == len(data) - len(frame(*intact))


@pytest.mark.parametrize("size", [1, 4, 16, 5000, 40 << 20])
def test_block_between_records_costs_no_record(saved, size):
    payloads, [fault] = skipping(saved(WHOLE[: STARTS[3]] + bytes(size) + WHOLE[STARTS[3] :]))
    assert payloads == PAYLOADS
    assert (fault.offset, fault.length) == (STARTS[3], size)


@pytest.mark.parametrize("claimed", [200, 100_000])
def test_records_appended_after_a_torn_write_come_out(saved, claimed):
    torn = frame(b"first", b"x" * claimed)[:60]
    payloads, [fault] = skipping(saved(torn + WHOLE))
    assert payloads == [b"first", *PAYLOADS]
    assert fault.length == 60 - len(frame(b"first"))


def test_records_after_damage_keep_their_numbers(saved):
    data = flipped(flipped(flipped(WHOLE, STARTS[2] + 14), STARTS[3]), STARTS[7] + 14)
    assert [fault.record for fault in skipping(saved(data))[1]] == [2, 7]


NESTINGS = {
    "bare": INNER,
    "in an example": example({"a": [1], "file": [INNER], "z": [2.5]}),
    "two files": example({"a": [INNER], "b": [INNER], "z": [1]}),
}


@pytest.mark.parametrize("outer", NESTINGS.values(), ids=NESTINGS)
@pytest.mark.parametrize(("start", "size"), [(0, 1), (0, 8), (8, 4), (0, 12), (13, 1), (-3, 1)])
@pytest.mark.parametrize("before", [[], [b"before"]], ids=["first", "later"])
@pytest.mark.parametrize("after", [[], [b"after"]], ids=["last", "earlier"])
def test_file_nested_in_a_damaged_record_stays_inside(saved, outer, start, size, before, after):
    damaged = overwritten(frame(outer), start % len(frame(outer)), b"\xaa" * size)
    payloads, [fault] = skipping(saved(frame(*before) + damaged + frame(*after)))
    assert payloads == before + after
    assert fault.length == len(damaged)


def test_nested_file_stays_inside_when_its_start_is_lost_too(saved):
    data = frame(b"before") + overwritten(frame(INNER), 0, bytes(20)) + frame(b"after")
    assert skipping(saved(data))[0] == [b"before", b"after"]


def test_nested_file_stays_inside_a_record_that_is_cut(saved):
    data = frame(b"before", INNER)
    for size in range(len(frame(b"before")) + 1, len(data)):
        assert skipping(saved(data[:size]))[0] == [b"before"]


def test_report_says_when_nested_records_cannot_be_told_apart(saved):
    damaged = overwritten(frame(NESTINGS["in an example"]), 0, bytes(20))
    _, faults = skipping(saved(frame(b"before") + damaged + frame(b"after")))
    assert "may be nested" in faults[-1].cause


HOSTILE_UNITS = {
    "headers that claim long payloads": header(30_000),
    "junk between records": b"\xaa" * 20 + frame(b"x"),
    "bad payloads": flipped(frame(b"x" * 50), 20),
}


@pytest.mark.parametrize("unit", HOSTILE_UNITS.values(), ids=HOSTILE_UNITS)
def test_work_grows_in_step_with_damage(saved, monkeypatch, unit):
    def steps(copies):
        calls = []
        for name in ("scan", "masked_crc", "find_header", "header_length"):
            real = getattr(resync, name)
            monkeypatch.setattr(resync, name, lambda *a, f=real, **k: calls.append(0) or f(*a, **k))
        skipping(saved(frame(b"first") + unit * (copies // len(unit))))
        monkeypatch.undo()
        return len(calls)

    assert 0 < steps(400_000) < 6 * steps(100_000)


def test_share_lost_is_reported_and_held_to_a_budget(saved):
    path = saved(frame(example({"a": [1]})) + random.Random(3).randbytes(2970))
    result = tfr("count", "--skip-damaged", path)
    assert (result.status, result.out) == (3, "1\n")
    assert "99% of the input" in result.err
    assert tfr("count", "--max-damaged", "99.5%", path).status == 3
    over = tfr("count", "--max-damaged", "1%", path)
    assert (over.status, over.out) == (1, "")
    assert "--max-damaged 1%" in over.err


def test_budget_holds_on_a_pipe():
    data = frame(b"x" * 1000) + bytes(100)
    assert tfr("count", "--max-damaged", "1%", stdin=data).status == 1
    assert tfr("count", "--max-damaged", "0.1", stdin=data).status == 3


def test_flood_of_faults_gives_few_messages_and_a_full_list(saved):
    path = saved((frame(b"good") + flipped(frame(b"bad"), 13)) * 500)
    assert len(skipping(path)[1]) == 500
    result = tfr("count", "--skip-damaged", path)
    assert len(result.err.splitlines()) < 30
    assert "in 500 places" in result.err


def test_damage_past_the_records_asked_for_is_not_reached(saved):
    path = saved(frame(example({"a": [1]})) + b"junk" * 10)
    result = tfr("-n", 1, path)
    assert (result.status, result.err) == (0, "")


def test_second_pass_does_not_repeat_the_damage(saved):
    dataset = tfrkit.open(saved(flipped(WHOLE, 14)), on_damage="skip")
    with pytest.warns(tfrkit.DamageWarning):
        assert dataset.count() == dataset.count() == 11
    assert len(dataset.damage) == 1


def test_length_over_the_limit_is_refused_at_once(saved):
    _, error = until_error(tfrkit.open(saved(header(1 << 42) + b"x" * 18)).payloads())
    assert "limit of 2 GiB" in str(error)


def test_wrong_checksums_can_be_ignored_but_zeros_are_no_records(saved):
    payload = example({"a": [1]})
    unchecked = len(payload).to_bytes(8, "little") + bytes(4) + payload + bytes(4)
    path = saved(unchecked * 2)
    assert "--no-check-crc32" in tfr(path).err
    assert tfr("-f", "--no-check-crc32", path).lines == [{"a": [1]}] * 2
    padded = tfr("-f", "--no-check-crc32", saved(unchecked + bytes(64)))
    assert (padded.status, len(padded.lines)) == (1, 1)


def test_report_says_so_when_records_found_by_searching_end_in_a_cut(saved):
    outer = overwritten(frame(example({"file": [INNER]})), 0, bytes(12))
    _, faults = skipping(saved(frame(b"before") + outer[:-10]))
    assert "may be nested" in faults[-1].cause


def test_damaged_start_longer_than_the_search_costs_only_itself(saved):
    path = saved(overwritten(frame(bytes(5 << 20)), 0, b"\xaa" * 12) + WHOLE)
    assert "--skip-damaged" in str(until_error(tfrkit.open(path).payloads())[1])
    assert skipping(path)[0] == PAYLOADS
