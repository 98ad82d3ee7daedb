import gzip
import json
import math
import zlib
from collections import Counter
from dataclasses import asdict

import numpy as np
import pytest

from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import open_reader
from tfrkit._dataset.statistics import accumulate, gather_stats

from support import needs
from support.examples import Empty, example, read_sequence_example, sequence_example
from support.inspecting import tfr
from support.numbered import write_shards
from support.records import frame, unframe, write_records


def stats(*arguments, **options):
    result = tfr("stats", "--json", *arguments, **options)
    assert result.status == 0, result.err
    return json.loads(result.out)


def assert_numbers_agree(found, values):
    values = np.array(values)
    assert (found["min"], found["max"]) == (values.min(), values.max())
    assert found["zeros"] == np.sum(values == 0)
    assert [found["mean"], found["std"]] == pytest.approx([values.mean(), values.std()], rel=1e-9)
    for share, value in found["quantiles"].items():
        if "quantiles" in found["approximate"]:
            assert np.mean(values < value) - 0.001 < float(share) < np.mean(values <= value) + 0.001
        else:
            assert value == pytest.approx(np.quantile(values, float(share)), rel=1e-9)
    counts = np.histogram(values, found["histogram"]["edges"])[0].tolist()
    slack = len(values) * 0.002 if "histogram" in found["approximate"] else 0
    assert found["histogram"]["counts"] == pytest.approx(counts, abs=slack)


def assert_feature_agrees(found, lists):
    values = [value for values in lists if isinstance(values, list) for value in values]
    counter = Counter(values)
    assert found["count"] == len(values)
    if "distinct" in found["approximate"]:
        assert found["distinct"] == pytest.approx(len(counter), rel=0.04)
    else:
        assert found["distinct"] == len(counter)
        counts = [count for _, count in counter.most_common(10)]
        assert [item["count"] for item in found["most_common"]] == counts
    if values and isinstance(values[0], bytes):
        assert_numbers_agree(found["sizes"], [*map(len, values)])
    elif values:
        assert_numbers_agree(found, values)


def test_stats_agree_with_numpy_on_the_corpus():
    inflaters = {"tfrecord": bytes, "gzip": gzip.decompress, "zlib": zlib.decompress}
    entries = [entry for entry in needs.manifest() if entry["record_type"].endswith("Example")]
    assert len(entries) > 15
    for entry in entries:
        payloads = unframe(inflaters[entry["container"]](entry["path"].read_bytes()))
        contexts, lists = zip(*map(read_sequence_example, payloads), strict=True)
        found = asdict(gather_stats(open_reader(entry["path"], Options())))
        assert_numbers_agree(found["record_sizes"], [*map(len, payloads)])
        assert set(found["features"]) == set().union(*contexts)
        assert set(found["feature_lists"]) == set().union(*lists)
        for name, feature in found["features"].items():
            assert feature["missing"] == sum(row.get(name) is None for row in contexts)
            assert_feature_agrees(feature, [row.get(name) for row in contexts])
        for name, feature in found["feature_lists"].items():
            assert_feature_agrees(feature, [step for row in lists for step in row.get(name, [])])


def test_nan_and_infinities_are_counted_apart():
    rows = [
        {"a": [math.nan, math.inf, -math.inf, 0.0, 3.0]},
        {"a": None},
        {"a": Empty("float")},
        {},
    ]
    found = stats(data=frame(*map(example, rows)))["features"]["a"]
    keys = ("count", "missing", "nan", "infinities", "zeros", "min", "max", "mean")
    assert [found[key] for key in keys] == [5, 2, 1, 2, 1, 0, 3, 1.5]


def test_common_bytes_and_the_text_of_their_base64_are_distinct():
    found = stats(data=frame(example({"a": [b"\xff\0\x83", "/wCD", "/wCD"]})))["features"]["a"]
    assert [item["value"] for item in found["most_common"]] == ["/wCD", {"$base64": "/wCD"}]


def test_mixed_feature_counts_the_values_of_every_kind():
    lists = [[1], [2.5], ["x"], None]
    data = frame(*(sequence_example({"a": values}, {"b": [values]}) for values in lists))
    found = stats(data=data)
    for feature in (found["features"]["a"], found["feature_lists"]["b"]):
        keys = ("kind", "count", "distinct", "mean")
        assert [feature[key] for key in keys] == ["mixed", 3, 3, 1.75]
    assert "(mixed feature list)" in tfr("stats", data=data).out


def test_terminal_marks_estimates_and_only_those():
    data = frame(example({"few": [1, 1, 3], "many": [*range(30_000)]}))
    _, _, few, many = tfr("stats", data=data).out.split("\n\n")
    assert "1 |█ ▄| 3" in few
    assert "~" not in few
    assert "distinct     ~" in many


def test_other_messages_are_measured_leaf_by_leaf(corpus):
    path = corpus / "events/tf_agents/events.out.tfevents.1599310762"
    events, found = tfr("cat", path).lines, stats(path)["features"]
    assert_numbers_agree(found["step"], [int(event.get("step", 0)) for event in events])
    tags = [value["tag"] for event in events for value in event.get("summary", {}).get("value", [])]
    assert found["summary/value/tag"]["distinct"] == len(set(tags))
    assert found["summary/value/tag"]["missing"] == sum("summary" not in event for event in events)
    assert found["log_message/message"]["count"] == 0
    assert "log_message" not in tfr("stats", path).out


def test_sample_says_that_it_is_one(taxi):
    assert "sample of 10 records" in tfr("stats", "-n", 10, taxi).out


def test_empty_file_has_no_figures():
    assert tfr("stats", data=b"").out == "0 records of type example\n"


def test_small_shards_are_measured_together(tmp_path):
    reader = open_reader(write_shards(tmp_path, [2] * 30), Options())
    assert [seen.records for seen in accumulate(reader)] == [0, 60]


def test_snapshots_follow_the_records_read(tmp_path):
    payloads = [example({"a": [n], "pad": [bytes(17 << 20)]}) for n in range(2)]
    reader = open_reader(write_records(tmp_path / "data", payloads), Options())
    snapshots = [seen.snapshot() for seen in accumulate(reader)]
    assert [snapshot.records for snapshot in snapshots] == [0, 1, 2]
    assert [snapshot.features["a"].histogram.counts for snapshot in snapshots[1:]] == [[1], [1, 1]]
