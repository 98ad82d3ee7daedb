"""Each filter finds the records that it should, and the line that is offered saves just those."""

import os
import shlex
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import tfrkit
from tfrkit._dataset.options import Options
from tfrkit._tools.convert import convert
from tfrkit._view.clauses import Clause
from tfrkit._view.filtering import feature_names, progress
from tfrkit._view.overview import overview
from tfrkit._view.pages import neighbours, page, page_before
from tfrkit._view.served import ServedDataset

from support import needs, posix
from support.command import TFR
from support.examples import Empty, example, write_examples
from support.messages import FLOAT, event, example_list, float_tensor, number, single, tensor
from support.records import field, frame, write_bytes, write_records
from support.tfds import write_robot

needs.module("duckdb")
needs.module("PIL")

AWKWARD = "it's \"$(echo x)\" `echo y` \\ %_ !\n\0\x1b' OR true --"
ODD_NAME = "a \"b\" 'c' $d [e]*"
ROWS = [
    {"n": [1000], "x": [0.1], "digits": ["9"], "word": ["Cash"], "v": [1, 50], "blob": [b"\xff"]},
    {
        "n": [5],
        "x": [float("nan")],
        "digits": ["10"],
        "word": ["cash"],
        "v": Empty("int64"),
        "blob": [b"ok"],
    },
    {"n": [-3], "x": [20.5], "digits": ["n/a"], "word": [AWKWARD], "v": [15], ODD_NAME: [1]},
    {"n": [2**62 + 1], "x": [float("inf")], "digits": ["1000"], "Word": ["Cash"]},
]
FILTERS = [
    ([("word", "is", "Cash")], [0]),
    ([("Word", "is", "Cash")], [3]),
    ([("word", "is not", "Cash")], [1, 2, 3]),
    ([("word", "contains", "CASH")], [0, 1]),
    ([("word", "contains", "cash"), ("n", "above", "20")], [0]),
    ([("word", "is", AWKWARD)], [2]),
    ([("word", "contains", "%")], [2]),
    ([("word", "above", "b")], [1, 2]),
    ([("word", "size within", "4 to 5")], [0, 1]),
    ([("digits", "above", "9")], [1, 3]),
    ([("digits", "at least", "1,000")], [3]),
    ([("n", "is", "1,000")], [0]),
    ([("n", "is", str(2**62))], []),
    ([("n", "below", "5.5")], [1, 2]),
    ([("n", "at most", "-3")], [2]),
    ([("n", "below", "1e400")], [0, 1, 2, 3]),
    ([("n", "is", "NaN")], []),
    ([("n", "is", "1 OR true")], []),
    ([("x", "is", "1e-1")], [0]),
    ([("x", "above", "0.1")], [2, 3]),
    ([("x", "is", "nan")], [1]),
    ([("x", "below", "1e300")], [0, 2]),
    ([("v", "within", "10 to 20")], [2]),
    ([("v", "is not", "15")], [0, 1, 3]),
    ([("blob", "is", "ok")], [1]),
    ([(ODD_NAME, "is", "1")], [2]),
    ([("absent", "is", "1")], []),
]
pytestmark = pytest.mark.filterwarnings("ignore:in SQL, the feature")


@contextmanager
def counted(*paths, **options):
    with ServedDataset(list(map(str, paths)), Options(**options)) as served:
        for split in served.splits.values():
            split.totals.count(lambda: False)
        yield served


def searched(served, *clauses, split=None):
    search = served.search(served.split(split), tuple(Clause(*each) for each in clauses))
    while not search.is_finished:
        search.advance()
    return search


def found(served, *clauses):
    return list(searched(served, *clauses).matches)


def saved_by_shell(served, search, folder):
    line = progress(served, search)["command"]
    path = f"{Path(TFR).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(line, shell=True, cwd=folder, env=os.environ | {"PATH": path})
    return list(tfrkit.open(folder / "matches.tfrecord").payloads())


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    with counted(write_examples(tmp_path_factory.mktemp("view") / "it's $a b", ROWS)) as served:
        yield served


@pytest.mark.parametrize(("clauses", "numbers"), FILTERS, ids=lambda value: ascii(value)[:40])
def test_a_filter_and_its_condition_keep_the_same_records(table, tmp_path, clauses, numbers):
    search = searched(table, *clauses)
    assert list(search.matches) == numbers
    condition = shlex.split(progress(table, search)["command"])[-1]
    convert(table.paths, tmp_path / "out.tfrecord", where=condition)
    saved = tfrkit.open(tmp_path / "out.tfrecord").payloads()
    assert list(saved) == [example(ROWS[at]) for at in numbers]


@posix.shell
def test_the_line_is_quoted_for_a_shell(table, tmp_path):
    search = searched(table, ("word", "is", AWKWARD), (ODD_NAME, "is", "1"))
    assert "\x1b" not in progress(table, search)["command"]
    assert saved_by_shell(table, search, tmp_path) == [example(ROWS[2])]


@pytest.mark.filterwarnings("ignore::tfrkit.DamageWarning")
@posix.shell
def test_the_line_keeps_the_slice_of_the_split_and_passes_over_damage(tmp_path):
    folder = write_robot(tmp_path / "robot", {"train": (1, 1), "val": (1,) * 8}, shards=2)
    fourth = list(tfrkit.open(folder, split="val").payloads())[3]
    (folder / "toy-val.tfrecord-00001-of-00002").unlink()
    with counted(folder, split="train+val[2:]") as served:
        search = searched(served, ("outcome", "is", "Success"), split="val")
        assert list(search.matches) == [1]
        assert saved_by_shell(served, search, tmp_path) == [fourth]


@pytest.mark.parametrize(
    ("clause", "words"),
    [
        (("n", "is", "fox"), "'fox' is not one"),
        (("n", "within", "3"), "as 10 to 20"),
        (("absent", "is", "1"), "No record has values of absent"),
    ],
)
def test_a_condition_that_cannot_hold_is_explained(table, clause, words):
    assert words in progress(table, searched(table, clause))["notes"][0]


def test_a_feature_that_changes_its_kind_is_searched_as_each(tmp_path):
    rows = [{"a": [7]}, {"a": ["7"]}, {"a": [7.5]}, {"a": [7.0]}]
    with counted(write_examples(tmp_path / "in", rows)) as served:
        search = searched(served, ("a", "is", "7"))
        assert list(search.matches) == [0, 1, 3]
        assert "cannot save" in progress(served, search)["notes"][0]


def test_records_that_do_not_decode_are_counted_apart(tmp_path):
    path = write_bytes(tmp_path / "in", frame(b"\xff", example({"a": [1]}), b"\xff"))
    with counted(path, record="example") as served:
        search = searched(served, ("a", "is", "1"))
        assert list(search.matches) == [1]
        assert "2 undecodable records" in progress(served, search)["notes"][0]


@pytest.mark.filterwarnings("ignore:these records are protobuf messages")
@pytest.mark.parametrize(
    ("payloads", "clause"),
    [
        ([event(1, (tag, single(2, 1.0))) for tag in "ab"], ("summary/value/tag", "is", "b")),
        (
            [example_list([example({"a/b": [n]})], example({"q": [1]})) for n in (1, 2)],
            ("examples/features/feature/a/b/int64_list/value", "above", "1"),
        ),
        ([number(77, n) + field(78, b"x") for n in (1, 2)], ("77", "is", "2")),
    ],
    ids=["lists of messages", "a map's key", "no definition"],
)
def test_paths_reach_into_messages(tmp_path, payloads, clause):
    with counted(write_records(tmp_path / "in", payloads)) as served:
        split = served.split(None)
        page(split, 0, 2, None)
        assert clause[0] in feature_names(split)
        assert found(served, clause) == [1]


def packed_event(dtype, values):
    return event(1, ("loss", field(8, tensor(dtype, [len(values)], field(4, values.tobytes())))))


PACKED = "summary/value/tensor/tensor_content"
PACKED_EVENTS = [
    packed_event(FLOAT, np.float32([0.1, 2])),
    packed_event(4, np.uint8([7])),
    packed_event(19, np.float16([0.1])),
    event(2, ("plain", single(2, 7))),
]
NESTED = [field(77, field(2, b"fox") + single(3, 0.1)), field(77, number(2, 5)), number(78, 1)]


@pytest.mark.filterwarnings("ignore:these records are protobuf messages")
@pytest.mark.parametrize(
    ("record", "payloads", "clauses", "numbers"),
    [
        ("event", PACKED_EVENTS, [(PACKED, "is", "0.1")], [0, 2]),
        ("event", PACKED_EVENTS, [(PACKED, "above", "1"), ("step", "is", "1")], [0, 1]),
        ("event", PACKED_EVENTS, [(PACKED, "is not", "7")], [0, 2, 3]),
        ("fields", NESTED, [("77/2", "contains", "FOX")], [0]),
        ("fields", NESTED, [("77/2", "is", "5")], [1]),
        ("fields", NESTED, [("77/3/float", "is", "0.1")], [0]),
        ("tensor", [float_tensor([2], 1, n) for n in (2, 3)], [("values", "above", "2")], [1]),
    ],
)
def test_values_that_sql_does_not_see_are_found(tmp_path, record, payloads, clauses, numbers):
    with counted(write_records(tmp_path / "in", payloads), record=record) as served:
        page(served.split(None), 0, 4, None)
        assert clauses[0][0] in feature_names(served.split(None))
        search = searched(served, *clauses)
        assert list(search.matches) == numbers
        told = progress(served, search)
        assert told["command"] is None
        assert "cannot save" in told["notes"][0]


def test_a_declared_tensor_that_is_stored_as_bytes_is_searched_as_numbers(tmp_path):
    with counted(write_robot(tmp_path / "robot")) as served:
        state = "steps/observation/state"
        assert found(served, (state, "is", "0.3")) == [2, 3]
        assert found(served, (state, "above", "0.9"), ("outcome", "is", "success")) == [1, 3]
        assert "is not one" in progress(served, searched(served, (state, "is", "x")))["notes"][0]


def test_a_search_of_inner_fields_keeps_its_numbers_past_an_undecodable_record(tmp_path):
    payloads = [NESTED[1], b"\xff", *NESTED * 200]
    with counted(write_records(tmp_path / "in", payloads), record="fields") as served:
        search = searched(served, ("77/2", "is", "5"))
        assert list(search.matches) == [0, *range(3, 602, 3)]
        assert (search.searched, search.undecoded) == (602, 1)


@posix.shell
def test_a_negative_integer_in_a_message_with_no_definition_is_below_zero(tmp_path):
    payloads = [number(77, 1), number(77, 2**64 - 2), field(77, b"x")]
    with counted(write_records(tmp_path / "in", payloads), record="fields") as served:
        assert found(served, ("77", "is", "-2")) == [1]
        assert found(served, ("77", "above", "0")) == [0]
        assert found(served, ("77", "is", "x")) == [2]
        search = searched(served, ("77", "below", "0"))
        assert saved_by_shell(served, search, tmp_path) == payloads[1:2]


@pytest.mark.parametrize("words", [("Straße", "STRASSE"), ("λέξης", "ΛΈΞΗΣ")], ids=ascii)
def test_contains_takes_capitals_for_their_small_letters(tmp_path, words):
    with counted(write_examples(tmp_path / "in", [{"a": [word]} for word in words])) as served:
        assert [found(served, ("a", "contains", word)) for word in words] == [[0, 1], [0, 1]]


def test_no_line_is_offered_for_a_feature_that_is_not_selected(tmp_path):
    with counted(write_examples(tmp_path / "in", ROWS), select=("word",)) as served:
        search = searched(served, ("n", "is", "5"))
        assert list(search.matches) == [1]
        told = progress(served, search)
        assert told["command"] is None
        assert "not among the selected" in told["notes"][0]


def test_no_line_is_offered_with_control_characters_in_it(tmp_path):
    name = "a\x1b[201~\x03\rb"
    with counted(write_examples(tmp_path / "in", [{"n": [1]}, {name: [1]}])) as served:
        search = searched(served, (name, "is", "1"))
        assert list(search.matches) == [1]
        told = progress(served, search)
        assert told["command"] is None
        assert "control characters" in told["notes"][0]


@pytest.fixture
def far_apart(tmp_path, monkeypatch):
    """A split, and a search of it that reads two chunks at a time. Every tenth record matches."""
    monkeypatch.setattr("tfrkit._view.stepping._SECONDS_AT_A_TIME", 0)
    rows = [{"n": [at % 10], "pad": [bytes(1 << 20)]} for at in range(41)]
    with counted(write_examples(tmp_path / "in", rows)) as served:
        split = served.split(None)
        yield split, served.search(split, (Clause("n", "is", "0"),))


def test_a_record_that_the_search_has_not_reached_gets_no_wrong_neighbour(far_apart):
    split, search = far_apart
    beside = neighbours(split.record(30), split, search)
    assert beside["searching"]
    while beside["searching"]:
        assert (beside["previous"], beside["next"]) in [(None, None), (20, None)]
        beside = neighbours(split.record(30), split, search)
    assert (beside["previous"], beside["next"]) == (20, 40)


def test_an_earlier_page_waits_for_the_match_after_it(far_apart):
    split, search = far_apart
    while (shown := page_before(split, 11, 60, search))["searching"]:
        pass
    assert ([card["number"] for card in shown["records"]], shown["next"]) == ([0, 10], 20)


def test_a_request_that_comes_late_does_not_start_a_closed_search(far_apart):
    search, before = far_apart[1], set(threading.enumerate())
    search.close()
    search.advance()
    assert search.searched == 0
    assert set(threading.enumerate()) <= before


def test_each_bar_of_the_overview_finds_as_many_records_as_it_counts(tmp_path):
    rows = [
        {"x": [n / 10], "n": [n * 7 % 45], "few": [n % 3 / 10], "blob": [b"\xff" * (n % 30 + 1)]}
        for n in range(61)
    ]
    with counted(write_examples(tmp_path / "in", rows)) as served:
        split = served.split(None)
        split.totals.measure(lambda: False)
        for feature in overview(served, split, with_features=True)["features"]:
            bins = feature.get("histogram")
            bars = bins["filters"] if bins else feature["common"]
            counts = bins["counts"] if bins else [bar["count"] for bar in bars]
            clauses = [(feature["name"], bar["test"], bar["value"]) for bar in bars]
            assert [len(found(served, clause)) for clause in clauses] == counts


def test_pages_of_large_records_leave_none_out_in_either_direction(tmp_path):
    sizes = np.random.default_rng(0).integers(1, 9, 14)
    rows = [{"id": [at], "pad": [b"\xff" * (int(size) << 20)]} for at, size in enumerate(sizes)]
    with counted(write_examples(tmp_path / "in", rows)) as served:
        split = served.split(None)
        for search, first in ((None, 0), (searched(served, ("id", "above", "1")), 2)):
            onward, back, shown = [], [], {"next": 0}
            while shown["next"] is not None:
                shown = page(split, shown["next"], 60, search)
                onward.append([card["number"] for card in shown["records"]])
            while shown["previous"] is not None:
                shown = page_before(split, shown["previous"] + 1, 60, search)
                back[:0] = [card["number"] for card in shown["records"]]
            assert len(onward) > 1
            assert np.concatenate(onward).tolist() == back + onward[-1] == list(range(first, 14))
