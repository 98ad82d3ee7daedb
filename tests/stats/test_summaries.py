import json
import pickle
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfrkit._stats.report import QUANTILES, value_stats
from tfrkit._stats.summaries import Summary

from support.strategies import int64s


def summarise(chunks):
    total = Summary()
    for values in chunks:
        total.merge(Summary.of(values))
    return total


@given(
    st.sampled_from([(int64s, np.int64), (st.floats(width=32), np.float32)]).flatmap(
        lambda kind: st.lists(st.lists(kind[0]).map(lambda v: np.array(v, kind[1])), min_size=1)
    )
)
def test_merged_chunks_agree_with_numpy_on_the_whole(chunks):
    stats, values = value_stats(summarise(chunks)), np.concatenate(chunks)
    finite = values[np.isfinite(values)]
    assert (stats.count, stats.zeros) == (len(values), np.sum(values == 0))
    assert (stats.nan, stats.infinities) == (np.isnan(values).sum(), np.isinf(values).sum())
    assert (stats.distinct, stats.approximate) == (len(np.unique(finite)), [])
    if len(finite):
        wide = finite.astype(np.float64)
        expected = [wide.mean(), wide.std(), *np.quantile(wide, QUANTILES)]
        close = pytest.approx(expected, abs=np.abs(wide).max() * 1e-12)
        assert [stats.mean, stats.std, *stats.quantiles.values()] == close
        assert (stats.min, stats.max) == (finite.min(), finite.max())
        edges = np.array(stats.histogram.edges, object)
        assert stats.histogram.counts == np.histogram(finite.astype(object), edges)[0].tolist()


@pytest.mark.parametrize("order", [np.sort, np.asarray])
def test_estimates_are_marked_and_close(order):
    values = order(np.random.default_rng(0).lognormal(0, 3, 1_000_000))
    values[::50] = 7.0
    stats = value_stats(summarise(np.array_split(values, 150)))
    assert stats.approximate == ["quantiles", "histogram", "distinct", "most_common"]
    for share, value in zip(QUANTILES, stats.quantiles.values(), strict=True):
        assert np.mean(values < value) - 0.001 < share < np.mean(values <= value) + 0.001
    assert stats.distinct == pytest.approx(len(np.unique(values)), rel=0.04)
    assert (stats.most_common[0].value, stats.most_common[0].count) == (7.0, 20_000)
    assert sum(stats.histogram.counts) == len(values)


def test_distinct_strings_are_estimated_closely():
    values = np.array([b"ride %d" % (n % 70_000) for n in range(200_000)], object)
    stats = value_stats(summarise(np.array_split(values, 30)))
    assert stats.approximate == ["distinct", "most_common"]
    assert stats.distinct == pytest.approx(70_000, rel=0.04)


def test_memory_does_not_follow_the_number_of_values():
    rng = np.random.default_rng(0)
    summary = summarise(rng.random(30_000) for _ in range(127))
    assert len(pickle.dumps(summary)) < 2_000_000


def test_long_values_are_told_apart_but_not_kept():
    values = np.array(["é".encode() * 50_000 + b"%d" % (n % 3) for n in range(7)], object)
    summary = summarise([values])
    stats = value_stats(summary)
    assert [(item.count, item.cut) for item in stats.most_common] == [
        (3, True),
        (2, True),
        (2, True),
    ]
    assert len(pickle.dumps(summary)) < 10_000


def test_doubles_at_the_ends_of_their_range_still_make_json():
    stats = value_stats(summarise([np.array([-1.7e308, 1.7e308, 1.7e308])]))
    assert json.loads(json.dumps(asdict(stats), allow_nan=False))["max"] == 1.7e308


@pytest.mark.parametrize("chunks", [1, 7])
@pytest.mark.parametrize("size", [12_000, 20_000, 35_000, 50_000])
@pytest.mark.parametrize("dtype", [np.int64, np.float32, "S"])
def test_no_more_values_are_distinct_than_there_are(dtype, size, chunks):
    values = np.arange(size).astype(dtype)
    values = values.astype(object) if dtype == "S" else values
    assert 0.96 * size < value_stats(summarise(np.array_split(values, chunks))).distinct <= size


def test_no_more_integers_are_distinct_than_their_range_has():
    assert value_stats(summarise([np.arange(20_000)] * 3)).distinct == 20_000
