"""Large files are counted by a shortcut, which must end as a pass over the payloads does."""

import gzip
import random

import pytest

import tfrkit

from support.records import frame, header, write_bytes

SIZES = [0, 1, 500, 70_000] * 60 + [3_000_000, 2_000_000, 7]
SOUND = frame(*map(random.Random(0).randbytes, SIZES))


def flipped(at):
    return SOUND[:at] + bytes([SOUND[at] ^ 1]) + SOUND[at:][1:]


def outcome(count):
    try:
        return count()
    except tfrkit.Error as error:
        return str(error)


def test_sound_files_are_counted(tmp_path):
    paths = [write_bytes(tmp_path / name, SOUND) for name in "ab"]
    small = write_bytes(tmp_path / "small", frame(b"x"))
    assert tfrkit.open([*paths, small, paths[0]]).count() == 3 * len(SIZES) + 1


CHANGES = {
    "first header": lambda: flipped(0),
    "length of a small record": lambda: flipped(16),
    "checksum of a length": lambda: flipped(25),
    "large payload": lambda: flipped(-1_000_000),
    "last checksum": lambda: flipped(-1),
    "cut in a payload": lambda: SOUND[:-1000],
    "cut in a header": lambda: SOUND + header(5)[:7],
    "zeros after": lambda: SOUND + bytes(160),
    "over the limit": lambda: SOUND + header(1 << 40),
    "compressed": lambda: gzip.compress(SOUND, 0),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_other_file_after_a_sound_one_ends_as_reading_does(tmp_path, change):
    dataset = tfrkit.open(
        [write_bytes(tmp_path / "a", SOUND), write_bytes(tmp_path / "b", change())]
    )
    assert outcome(dataset.count) == outcome(lambda: sum(1 for _ in dataset.payloads()))


def test_file_that_shrank_between_two_records_is_an_error(tmp_path):
    dataset = tfrkit.open(write_bytes(tmp_path / "a", SOUND + frame(b"last")))
    write_bytes(tmp_path / "a", SOUND)
    with pytest.raises(tfrkit.Error, match="shrank"):
        dataset.count()
