import pytest

import tfrkit
from tfrkit._records import fill

from support.examples import example
from support.in_process import tfr
from support.messages import FLOAT, example_list, floats, predict_log, tensor
from support.records import write_records

ONES = tensor(FLOAT, [100], floats(5, 1))
RECORDS = {
    "example": lambda count: example({"x": [ONES] * count}),
    "example_list": lambda count: example_list([example({"x": [ONES]})] * count),
    "prediction_log": lambda count: predict_log({f"x{n}": ONES for n in range(count)}),
}


@pytest.fixture(autouse=True)
def room_for_two(monkeypatch):
    monkeypatch.setattr(fill, "MAX_FILL_BYTES", 2 * 100 * 8)


@pytest.mark.parametrize("name", RECORDS)
def test_tensors_of_one_record_share_the_limit(tmp_path, name):
    path = write_records(tmp_path / "data", map(RECORDS[name], [1, 3]))
    result = tfr("--tensors", "-r", name, path)
    assert (result.status, len(result.lines)) == (1, 1)
    assert "record 1" in result.err
    assert "limit" in result.err


@pytest.mark.parametrize("name", RECORDS)
def test_any_number_of_records_within_the_limit_print(tmp_path, name):
    result = tfr("--tensors", "-r", name, write_records(tmp_path / "data", [RECORDS[name](2)] * 5))
    assert (result.status, result.out.count("1.0")) == (0, 5 * 2 * 100)


def test_batches_shrink_to_stay_within_the_limit(tmp_path):
    dataset = tfrkit.open(write_records(tmp_path / "data", [ONES] * 5))
    assert [len(batch) for batch in dataset.batches()] == [1] * 5
    assert [len(batch) for batch in dataset.batches(2)] == [2, 2, 1]
    assert [row["values"].sum() for row in dataset] == [100] * 5


def test_empty_lists_share_the_limit_too(tmp_path):
    path = write_records(tmp_path / "data", [example({"x": [tensor(FLOAT, [100, 0])] * 3})])
    assert "limit" in tfr("--tensors", path).err
