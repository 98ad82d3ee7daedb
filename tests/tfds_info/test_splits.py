import pytest

from tfrkit._errors import UsageError
from tfrkit._tfds_info.info import DatasetInfo, SplitInfo
from tfrkit._tfds_info.splits import resolve_split

RECORDS = {"a": "012", "b": "3456", "c": "789", "t": "xy"}
SPLITS = {
    "train": SplitInfo("train", ("a", "b", "c"), (3, 4, 3)),
    "test": SplitInfo("test", ("t",), (2,)),
}
INFO = DatasetInfo("d", "1.0.0", "tfrecord", SPLITS)


@pytest.mark.parametrize(
    ("expression", "records"),
    [
        ("all", "0123456789xy"),
        ("test + train[:1]", "xy0"),
        ("train[2:8]", "234567"),
        ("train[-3:]", "789"),
        ("train[:5%]", ""),
        ("train[:15%]", "01"),
        ("train[:25%]", "01"),
        ("train[:35%]", "0123"),
        ("train[:12.5%]", "0"),
        ("train[-25%:]", "89"),
        ("train[20:50%]", "234"),
        ("train[1shard]", "3456"),
        ("train[1shard:]", "3456789"),
        ("train[8:2]", ""),
        ("train[.5%:]", "0123456789"),
        ("train[:50.%]", "01234"),
        ("train[1shard:9shard]", "3456789"),
        ("train[-9shard:1shard]", "012"),
        ("train[9shard:]", ""),
    ],
)
def test_expression_takes_the_records_that_tfds_takes(expression, records):
    _, windows = resolve_split(INFO, expression)
    assert "".join(RECORDS[at.shard_name][at.start : at.stop] for at in windows) == records


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("valid", "train, test"),
        ("train[:11]", "only 10 records"),
        ("train[:101%]", "between"),
        ("train[3shard]", "only 3 shards"),
        ("train[1shard:50%]", "different units"),
        ("train[:1.5]", "fraction"),
        ("train[3]", "write NAME"),
        ("train+", "not a split"),
        ("all[:1]", "cannot be sliced"),
    ],
)
def test_bad_expression_says_what_is_wrong(expression, words):
    with pytest.raises(UsageError, match=words):
        resolve_split(INFO, expression)


def test_split_that_lists_no_lengths_is_sliced_by_counting():
    info = DatasetInfo("d", "1.0.0", "tfrecord", {"train": SplitInfo("train", ("a", "b"), None)})
    _, windows = resolve_split(info, "train[:50%]", lambda name: len(RECORDS[name]))
    assert "".join(RECORDS[at.shard_name][at.start : at.stop] for at in windows) == "0123"
