"""The limit on distinct features, and memory where most records lack most features."""

import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfrkit
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import open_reader
from tfrkit._dataset.statistics import gather_stats

from support.caps import needs_caps, run_capped
from support.command import TFR
from support.examples import Empty, example, sequence_example
from support.in_process import tfr
from support.records import field, frame, write_bytes, write_records

LIMIT = 100_000


def kindless(numbers):
    """One Example with a key for each number."""
    entry = field(1, field(1, b"######") + field(2, b"")).replace(b"######", b"%06d")
    return field(1, b"".join(entry % number for number in numbers))


@pytest.fixture(scope="module", params=["one record", "two files"])
def over_the_limit(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")
    if request.param == "one record":
        return write_records(folder / "a", [kindless(range(LIMIT + 1))])
    # The padding keeps the files in chunks of their own.
    write_records(folder / "a", [kindless([0]), example({"pad": [bytes(9 << 20)]})])
    write_records(folder / "b", [kindless(range(1, LIMIT))])
    return folder


@pytest.mark.parametrize("command", [["schema"], ["stats"], ["convert", "--to", "csv", "-o", "-"]])
def test_more_features_than_the_limit_are_refused(over_the_limit, command):
    result = tfr(*command, over_the_limit)
    assert (result.status, result.out) == (1, "")
    assert "more than 100,000 distinct features" in result.err
    assert "--select" in result.err


@pytest.mark.parametrize("command", ["schema", "stats"])
def test_select_brings_a_dataset_under_the_limit(over_the_limit, command):
    result = tfr(command, "--json", "--select", "00000?", over_the_limit)
    assert len(json.loads(result.out)["features"]) == 10


def test_as_many_features_as_the_limit_are_read(tmp_path):
    path = write_records(tmp_path / "data", [kindless(range(LIMIT))])
    assert len(tfrkit.open(path).schema().features) == LIMIT


def test_schema_file_is_held_to_the_limit(tmp_path):
    document = {"records": 0, "features": dict.fromkeys(range(LIMIT + 1))}
    saved = write_bytes(tmp_path / "schema", json.dumps(document).encode())
    data = write_records(tmp_path / "data", [])
    result = tfr("convert", data, "--schema", saved, "--to", "csv", "-o", "-")
    assert result.status == 2
    assert "limit of 100,000 features" in result.err


@needs_caps
def test_stats_of_sparse_features_take_bounded_memory(tmp_path):
    records = frame(*(example({f"{number:04}": [number]}) for number in range(5000)))
    done = run_capped(TFR, "stats", "--json", write_bytes(tmp_path / "data", records * 20))
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)["features"]["0007"]
    assert (found["count"], found["missing"], found["mean"]) == (20, 99_980, 7)


@needs_caps
@pytest.mark.parametrize(
    "spec",
    [
        "{str(name): tfrkit.VarLenFeature(int) for name in range(5000)}",
        "{'a': tfrkit.FixedLenFeature([5000], int, [0] * 5000)}",
    ],
)
def test_a_wide_spec_parses_small_records_in_bounded_memory(tmp_path, spec):
    path = write_bytes(tmp_path / "data", frame(b"") * 50_000)
    program = f"import sys, tfrkit; next(tfrkit.open(sys.argv[1]).parse({spec}, 256))"
    done = run_capped(sys.executable, "-c", program, path)
    assert done.returncode == 0, done.stderr


KINDS = {
    "int64": st.integers(-(2**63), 2**63 - 1),
    "float": st.floats(width=32),
    "bytes": st.binary(max_size=3),
}
LISTS = {
    kind: st.none() | st.just(Empty(kind)) | st.lists(values, min_size=1, max_size=3)
    for kind, values in KINDS.items()
}
STEPS = {kind: st.lists(lists, max_size=3) for kind, lists in LISTS.items()}
PAYLOADS = st.builds(
    sequence_example,
    st.fixed_dictionaries({}, optional=LISTS),
    st.fixed_dictionaries({}, optional=STEPS),
)


@settings(max_examples=40)
@given(st.lists(PAYLOADS, max_size=5))
def test_statistics_count_the_values_that_rows_hold(tmp_path_factory, payloads):
    path = write_records(tmp_path_factory.mktemp("set") / "data", payloads)
    stats = gather_stats(open_reader(path, Options(record="sequence_example")))
    rows = list(tfrkit.open(path, record="sequence_example"))
    for part, features in (("context", stats.features), ("feature_lists", stats.feature_lists)):
        assert features.keys() == {name for row in rows for name in row[part]}
        for name, found in features.items():
            held = [row[part][name] for row in rows if row[part].get(name) is not None]
            lists = held if part == "context" else [step for steps in held for step in steps]
            values = [value for each in lists if each is not None for value in each]
            assert (found.count, found.missing) == (len(values), len(rows) - len(held))
            countable = [v for v in values if isinstance(v, bytes) or abs(float(v)) < float("inf")]
            assert found.distinct == len(set(countable))
