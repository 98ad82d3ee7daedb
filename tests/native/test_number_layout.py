"""The shortcut for lists of like messages, against the rows that the general path makes."""

import random

import pytest

from tfrkit._native import Chunk, WrongType
from tfrkit._records.base import Reading
from tfrkit._records.recognition import named_type

from support.library_rows import exactly
from support.messages import double, number, single
from support.records import field

# Each is an ObjectState. One has a field twice, and one a field that is unknown.
STATE = double(2, 1) + double(3, 2) + single(5, 3) + single(6, 4) + number(11, 300)
MODELS = [STATE, number(11, 1), single(5, 1), single(5, 1) * 2, STATE + number(15, 1), b""]


def states_of(scenario):
    (track,) = scenario["tracks"]
    return [{key: value for key, value in s.items() if value is not None} for s in track["states"]]


@pytest.mark.parametrize("model", MODELS)
def test_columns_equal_rows_whichever_byte_of_a_neighbour_changes(model):
    scenarios, rng = named_type("waymo_scenario", None, Reading()), random.Random(0)
    for at in range(len(model) + 1):
        for change in (1, 8, 0x80, rng.randrange(256)):
            other = bytes(byte ^ change * (place == at) for place, byte in enumerate(model))
            states = b"".join(field(3, state) for state in (model, model, other, other, model))
            chunk = Chunk([field(2, states)])
            try:
                (row,) = scenarios.rows(chunk)
            except WrongType:
                with pytest.raises(WrongType):
                    scenarios.batch(chunk)
            else:
                (cells,) = scenarios.batch(chunk).to_pylist()
                assert exactly(states_of(cells)) == exactly(states_of(row))
