"""The parser guesses each entry from earlier records. That must never change what it reads."""

import random

import pytest

from tfrkit._native import BadRecord, Chunk, Decoder, Selection

from support.examples import Empty, example, sequence_example
from support.records import field


def last_line(payloads, decoder):
    try:
        return bytes(decoder.exact_json(Chunk(payloads))).splitlines()[-1]
    except BadRecord as bad:
        return bad.args[1]


@pytest.mark.parametrize("length", [0, 1, 2, 3, 5, 6, 7, 19, 20, 21, 22, 23, 40, 113])
@pytest.mark.parametrize("values", [[0], [0.5], [b"ab"]], ids=["int64", "float", "bytes"])
@pytest.mark.parametrize("sequence", [False, True])
def test_change_to_any_byte_reads_as_it_does_alone(length, values, sequence):
    decoder = Decoder(sequence=sequence, strict=False, selection=None)
    name = "n" * length
    usual = example({name: values, "z": [b"after it"]})
    if sequence:
        usual = sequence_example({name: values}, {name: [values], "z": [[b"after it"]]})
    for at, byte in enumerate(usual):
        for other in {byte ^ 1, byte ^ 2, byte ^ 8, byte ^ 0x80, (byte + 4) % 256}:
            changed = usual[:at] + bytes([other]) + usual[at + 1 :]
            alone = last_line([changed], decoder)
            assert last_line([usual, usual, changed], decoder) == alone
            assert last_line([changed] * 3, decoder) == alone


def test_step_of_one_unpacked_zero_is_not_taken_for_an_empty_list():
    step = field(3, b"\x08\x00")
    payload = field(2, field(1, field(1, b"a long enough name") + field(2, field(1, step))))
    decoder = Decoder(sequence=True, strict=True, selection=None)
    assert last_line([payload] * 3, decoder).endswith(b'name":[[0]]}}')


@pytest.mark.parametrize("select", [None, ["a", "name*"]])
def test_keys_that_come_and_go_read_as_they_do_alone(select):
    decoder = Decoder(sequence=False, strict=True, selection=select and Selection(select))
    rng, names = random.Random(0), ["a", "b", "name", "name/of/more/than/thirty/two/bytes"]

    def values():
        count = rng.choice([1, 1, 1, 2, rng.randrange(1, 140)])
        kinds = [[b"x" * count], [1] * count, [0.5] * count, [b"x"] * count, Empty("float"), None]
        return rng.choices(kinds, [9, 2, 2, 1, 1, 1])[0]

    def payload():
        return example({name: values() for name in names if rng.random() < 0.8})

    # Two messages end to end are one, in which the later entry of a key wins.
    payloads = [payload() + (payload() if rng.random() < 0.2 else b"") for _ in range(3000)]
    lines = bytes(decoder.exact_json(Chunk(payloads))).splitlines()
    assert lines == [last_line([each], decoder) for each in payloads]
