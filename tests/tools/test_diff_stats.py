import json

import numpy as np
import pyarrow as pa
import pytest

import tfrkit
from tfrkit._stats.distances import divergence
from tfrkit._stats.summaries import Summary

from support import needs
from support.examples import example, sequence_example, write_examples
from support.in_process import tfr
from support.records import write_records


def rides(path, seed, size=2000, **changes):
    rng = np.random.default_rng(seed)
    columns = {
        "id": [rng.bytes(8).hex() for _ in range(size)],
        "fare": rng.lognormal(2, 1, size).astype(np.float32),
        "speed": rng.normal(30, 5, size).astype(np.float32),
        "hour": rng.integers(0, 24, size),
        "payment": rng.choice(["cash", "card", "voucher"], size, p=[0.6, 0.39, 0.01]),
        "street": [f"street {n:03}" for n in rng.integers(0, 100, size)],
        "stops": [list(range(n)) for n in rng.integers(1, 4, size)],
    }
    for name, change in changes.items():
        columns[name] = [change(value, at) for at, value in enumerate(columns[name])]
    with tfrkit.Writer(path) as writer:
        writer.write_batch(pa.table(columns))
    return path


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("speed", lambda value, _: np.float32(value + 2.5), "numbers"),
        ("speed", lambda value, at: np.float32("nan") if at % 10 == 0 else value, "numbers"),
        ("speed", lambda value, _: int(value), "kind"),
        ("fare", lambda value, at: value if at % 3 else None, "presence"),
        ("stops", lambda value, _: value * 2, "lengths"),
        ("payment", lambda value, at: "card" if at % 2 and value == "cash" else value, "share"),
        ("street", lambda value, _: value.upper(), "new"),
        ("id", lambda value, _: value * 2, "sizes"),
    ],
)
def test_the_changed_feature_alone_fails_and_ranks_first(tmp_path, name, change, cause):
    a, b = rides(tmp_path / "a", 0), rides(tmp_path / "b", 1, **{name: change})
    report = tfrkit.diff(a, b, stats=True)
    first, *others = report.features
    assert (report.equal, first.name, first.cause) == (False, name, cause)
    assert [other.score for other in others] == [0] * 6
    result = tfr("diff", "--stats", a, b)
    assert result.status == 1
    assert result.out.splitlines()[1].split()[:3] == [name, f"{first.score:.3f}", "*"]


@pytest.mark.parametrize("sizes", [(1, 1), (3, 500), (10, 10), (40, 25), (300, 300), (15_000, 99)])
def test_samples_of_one_distribution_pass_at_any_size(tmp_path, sizes):
    a, b = (rides(tmp_path / str(seed), seed, size) for seed, size in enumerate(sizes))
    assert tfrkit.diff(a, b, stats=True, threshold=0).equal


@pytest.mark.parametrize("seed", range(3))
def test_halves_of_the_shuffled_taxi_file_pass(tmp_path, taxi, seed):
    halves = tfrkit.reshard(taxi, tmp_path / "half@2", shuffle=True, seed=seed).paths
    assert tfr("diff", "--stats", *halves).status == 0


def test_values_that_one_episode_repeats_are_not_taken_for_many_draws(tmp_path):
    def episodes(seed):
        for level in np.random.default_rng(seed).normal(size=30):
            steps = {"x": [[float(level)]] * 50, "task": [[b"%.6f" % level]] * 50}
            yield sequence_example({}, steps)

    a, b = (write_records(tmp_path / str(seed), list(episodes(seed))) for seed in (0, 1))
    report = tfrkit.diff(a, b, stats=True)
    assert [(found.is_list, found.score) for found in report.features] == [(True, 0)] * 2


@pytest.mark.parametrize(("size", "error"), [(5_000, 1e-12), (1_000_000, 1e-3)])
@pytest.mark.parametrize("shift", [0, 0.3, 3, 100])
def test_divergences_are_scipys_on_the_exact_histograms(size, error, shift):
    distance = needs.module("scipy.spatial.distance")
    rng = np.random.default_rng(0)
    sides = rng.lognormal(0, 1, size), np.sort(rng.lognormal(0, 1, size // 2) + shift)
    sides[0][::7] = 1.0
    summaries = Summary(), Summary()
    for values, summary in zip(sides, summaries, strict=True):
        for chunk in np.array_split(values, 40):
            summary.merge(Summary.of(chunk))
    found = divergence(*summaries, (size, size // 2))
    counts = [np.histogram(values, found.edges)[0] for values in sides]
    assert [each.sum() for each in counts] == [size, size // 2]
    exact = distance.jensenshannon(*counts, base=2) ** 2
    assert found.divergence == pytest.approx(exact, abs=error)


def test_a_rare_label_is_not_binned_with_a_common_one(tmp_path):
    a, b = (
        write_examples(tmp_path / str(rare), [{"y": [0]}] * rare + [{"y": [1]}] * (2000 - rare))
        for rare in (2, 90)
    )
    (found,) = tfrkit.diff(a, b, stats=True).features
    assert (found.numbers.edges, found.cause) == ([0, 1, 1], "numbers")


def test_json_has_shares_and_new_and_vanished_values(tmp_path):
    a = write_examples(tmp_path / "a", [{"x": [b"old"]}] * 30 + [{"x": [b"kept"]}] * 70)
    b = write_examples(tmp_path / "b", [{"x": [b"\xff"]}] * 80 + [{"x": [b"kept"]}] * 20)
    (found,) = json.loads(tfr("diff", "--stats", "--json", a, b).out)["features"]
    assert found["share"] == {"value": {"$base64": "/w=="}, "a": 0, "b": 0.8}
    assert (found["new"]["distinct"], found["new"]["share"]) == (1, 0.8)
    assert found["vanished"]["most_common"] == [{"value": "old", "count": 30, "cut": False}]


@pytest.mark.parametrize("other", [[], [example({"y": [1.0]})]])
def test_a_feature_that_every_record_lost_fails_however_few_they_are(tmp_path, other):
    a = write_examples(tmp_path / "a", [{"x": [float("nan")], "y": [1.0]}])
    first, *_ = tfrkit.diff(a, write_records(tmp_path / "b", other), stats=True).features
    assert (first.name, first.score, first.presence) == ("x", 1, (1, 0))


def test_rising_ids_fail_and_the_way_round_is_told(tmp_path):
    a, b = (
        write_records(tmp_path / str(start), [example({"id": [start + n]}) for n in range(200)])
        for start in (0, 200)
    )
    failed, passed = (tfr("diff", "--stats", *flags, a, b) for flags in ([], ["--exclude", "id"]))
    assert (failed.status, "--exclude NAME" in failed.err) == (1, True)
    assert (passed.status, passed.err) == (0, "")


def test_the_threshold_sets_the_status(tmp_path):
    a = rides(tmp_path / "a", 0)
    b = rides(tmp_path / "b", 1, fare=lambda value, at: value if at % 4 else None)
    statuses = [
        tfr("diff", "--stats", "--threshold", threshold, a, b).status
        for threshold in ("0.24", "0.26", "2", "nan")
    ]
    assert statuses == [1, 0, 2, 2]
    assert tfr("diff", "--threshold", "0.5", a, b).status == 2
