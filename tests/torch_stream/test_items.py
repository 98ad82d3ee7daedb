"""What a RecordStream yields."""

import numpy as np
import pytest

import tfrkit

from support import needs
from support.examples import example, sequence_example, write_examples
from support.numbered import flip, ids, places, write_numbered
from support.records import write_records
from support.tfds import tensor, write_robot, write_tfds

torch = needs.module("torch")
RecordStream = tfrkit.torch.RecordStream

SPEC = {
    "id": tfrkit.FixedLenFeature([], "int64"),
    "name": tfrkit.FixedLenFeature([], bytes),
    "path": tfrkit.VarLenFeature("float32"),
    "tags": tfrkit.VarLenFeature(bytes),
}


@pytest.fixture
def path(tmp_path):
    rows = [
        {"id": [n], "name": [b"n\0"], "path": [0.5] * n or None, "tags": [b"t\0"] * n or None}
        for n in range(5)
    ]
    return write_examples(tmp_path / "data", rows)


def test_rows_hold_tensors_and_lists_of_bytes(path):
    first, _, row, *_ = RecordStream(path)
    assert first["path"] is None
    assert (row["id"].dtype, row["path"].dtype) == (torch.int64, torch.float32)
    assert (row["path"].tolist(), row["tags"]) == ([0.5, 0.5], [b"t\0", b"t\0"])


@pytest.mark.parametrize("workers", [0, 1])
def test_batches_hold_tensors_lists_and_ragged_tensors(path, workers):
    stream = RecordStream(path, spec=SPEC, batch_size=3)
    batch, last = torch.utils.data.DataLoader(stream, batch_size=None, num_workers=workers)
    assert (batch["id"].tolist(), last["id"].tolist()) == ([0, 1, 2], [3, 4])
    assert batch["name"] == [b"n\0"] * 3
    assert isinstance(batch["path"], tfrkit.Ragged)
    assert torch.equal(batch["path"].row_splits, torch.tensor([0, 0, 1, 3]))
    assert torch.equal(batch["path"].to_dense(), torch.tensor([[0, 0], [0.5, 0], [0.5, 0.5]]))
    assert batch["tags"].to_list() == [[], [b"t\0"], [b"t\0", b"t\0"]]


def test_a_spec_without_a_batch_size_gives_single_records(path):
    item = list(RecordStream(path, spec=SPEC))[2]
    assert torch.equal(item["id"], torch.tensor(2))
    assert (item["name"], item["path"].tolist()) == (b"n\0", [0.5, 0.5])


def test_feature_lists_are_lists_of_tensors(tmp_path):
    path = write_records(tmp_path / "data", [sequence_example({"id": [1]}, {"at": [[1], [2, 3]]})])
    (row,) = RecordStream(path)
    assert [step.tolist() for step in row["feature_lists"]["at"]] == [[1], [2, 3]]
    assert isinstance(row["feature_lists"]["at"][0], torch.Tensor)


def test_transform_runs_in_the_worker(path):
    stream = RecordStream(path, transform=lambda row: torch.utils.data.get_worker_info().id)
    assert set(torch.utils.data.DataLoader(stream, batch_size=None, num_workers=2)) == {0, 1}


def test_a_dataset_keeps_its_options(tmp_path):
    path = write_numbered(tmp_path / "data", range(9))
    flip(path, places(path)[4][0] + 14)
    with pytest.raises(tfrkit.Error, match="record 4"):
        list(RecordStream(path))
    dataset = tfrkit.open(path, select="id", on_damage="skip")
    with pytest.warns(tfrkit.DamageWarning):
        rows = list(RecordStream(dataset))
    assert (ids(rows), set(rows[0]), len(dataset.damage)) == ([0, 1, 2, 3, 5, 6, 7, 8], {"id"}, 1)


def test_record_that_does_not_fit_is_named_after_shuffling(tmp_path):
    path = write_records(
        tmp_path / "data", [example({"id": [1.5 if n == 6 else n]}) for n in range(9)]
    )
    with pytest.raises(tfrkit.Error, match="record 6 .*'id'"):
        list(RecordStream(path, spec={"id": SPEC["id"]}, batch_size=2, shuffle=True))


def test_steps_and_windows_of_episodes_need_no_spec(tmp_path):
    episodes = tfrkit.tfds.open(write_robot(tmp_path, [3, 1, 5], shards=2), "train")
    steps = list(RecordStream(episodes.steps(), shuffle=True))
    expected = [[episode, time] for episode, count in enumerate([3, 1, 5]) for time in range(count)]
    actions = [step["action"].tolist() for step in steps]
    assert actions != sorted(actions) == expected
    assert steps[0]["observation"]["image"].dtype == torch.uint8
    assert steps[0]["is_last"].dtype == torch.bool
    stream = RecordStream([(episodes.windows(2), 1), (episodes.windows(2, pad=False), 2)])
    batches = list(torch.utils.data.DataLoader(stream, batch_size=6, num_workers=2))
    assert [batch["action"].shape for batch in batches] == [(6, 2, 2)] * 2


def test_declared_dtypes_become_torch_dtypes(tmp_path):
    declared = {"half": tensor("bfloat16", 1), "wide": tensor("uint64")}
    write_tfds(tmp_path, declared, [{"half": [1.5], "wide": [-1]}])
    if not hasattr(torch, "uint64"):
        with pytest.raises(tfrkit.Error, match="has no uint64"):
            list(RecordStream(tfrkit.tfds.open(tmp_path, "train")))
        return
    (item,) = RecordStream(tfrkit.tfds.open(tmp_path, "train"))
    assert torch.equal(item["half"], torch.tensor([1.5], dtype=torch.bfloat16))
    assert item["wide"].item() == np.iinfo(np.uint64).max


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"batch_size": 2}, "needs a spec"),
        ({"batch_size": 0, "spec": SPEC}, "batch_size"),
        ({"even": "yes"}, "drop, pad"),
        ({"shuffle_buffer": "big"}, "shuffle_buffer"),
        ({"seed": 1.5}, "seed"),
        ({"rank": 1}, "both"),
        ({"rank": 2, "world_size": 2}, "below"),
    ],
)
def test_wrong_options_are_refused_at_once(path, options, cause):
    with pytest.raises(tfrkit.Error, match=cause):
        RecordStream(path, **options)


def test_wrong_sources_are_refused_at_once(path):
    for source in (5, [tfrkit.open(path)], [(path, 1), path]):
        with pytest.raises(tfrkit.Error, match="source must be"):
            RecordStream(source)
    for weight in (0, -1, float("nan"), "1"):
        with pytest.raises(tfrkit.Error, match="weight"):
            RecordStream([(path, weight)])
    with pytest.raises(tfrkit.Error, match="takes no spec"):
        RecordStream(tfrkit.open(path).indexed(), spec=SPEC)
