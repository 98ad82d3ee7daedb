"""Rows fill dropped arrays and lists again. Nothing that a caller holds or did may show."""

import weakref

import numpy as np
import pytest

from tfrkit._native import Chunk, Decoder

from support.examples import example

COUNT = 12


def rows():
    payloads = [example({"n": [at, -at], "text": [b"%d" % at]}) for at in range(COUNT)]
    return Decoder(sequence=False, strict=True, selection=None).rows(Chunk(payloads))


@pytest.mark.parametrize("hold", [lambda n: n, lambda n: n[:], memoryview, np.nditer])
def test_array_that_is_held_in_any_way_keeps_its_values(hold):
    held = [hold(row["n"]) for row in rows()]
    assert [list(map(int, each)) for each in held] == [[at, -at] for at in range(COUNT)]


def test_list_that_is_held_keeps_its_values():
    assert [row["text"] for row in rows()] == [[b"%d" % at] for at in range(COUNT)]


def test_weak_reference_never_leads_to_a_later_row():
    references = []
    for row in rows():
        references.append(weakref.ref(row["n"]))
        assert all(found() is None or found()[0] == at for at, found in enumerate(references))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "change",
    [
        lambda row: setattr(row["n"], "shape", (2, 1)),
        lambda row: setattr(row["n"], "dtype", np.dtype(">i8")),
        lambda row: row["n"].setflags(write=False),
        lambda row: row["n"].resize(5, refcheck=False),
        lambda row: row["text"].append(b"more"),
        lambda row: row["text"].clear(),
    ],
)
def test_change_to_a_dropped_row_does_not_reach_later_ones(change):
    for at, row in enumerate(rows()):
        assert (row["n"].tolist(), row["text"]) == ([at, -at], [b"%d" % at])
        assert row["n"].dtype == np.int64
        assert row["n"].flags.writeable
        change(row)
