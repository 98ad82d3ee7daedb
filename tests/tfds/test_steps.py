import pickle

import pytest

import tfrkit

from support import needs, tfds
from support.tfds import plain, sequence, tensor, write_robot, write_tfds

LENGTHS = [3, 0, 1, 40, 4]


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    return tfrkit.tfds.open(write_robot(tmp_path_factory.mktemp("robot"), LENGTHS, shards=2))


def picked(steps, pick):
    return {k: picked(v, pick) if isinstance(v, dict) else pick(v) for k, v in steps.items()}


def assert_gives(items, expected):
    assert [plain(item) for item in items] == expected
    assert len(items) == len(expected)
    items = pickle.loads(pickle.dumps(items))
    assert [plain(items[index]) for index in range(len(expected))] == expected
    assert plain(items.__getitems__(range(len(expected))[::-1])) == expected[::-1]


def test_steps_are_the_rows_of_the_episodes(robot):
    expected = [
        picked(plain(episode["steps"]), lambda values, time=time: values[time])
        for episode, length in zip(robot, LENGTHS, strict=True)
        for time in range(length)
    ]
    assert_gives(robot.steps(), expected)


@pytest.mark.parametrize("pad", [False, True])
@pytest.mark.parametrize(("size", "stride"), [(1, 1), (4, 1), (3, 2), (2, 35), (41, 9)])
def test_windows_stay_inside_their_episodes(robot, size, stride, pad):
    expected = []
    for episode, length in zip(robot, LENGTHS, strict=True):
        for start in range(0, length if pad else length - size + 1, stride):
            times = range(start, start + size)
            rows = [min(time, length - 1) for time in times]
            window = picked(episode["steps"], lambda values, rows=rows: plain(values[rows]))
            expected.append(window | ({"mask": [time < length for time in times]} if pad else {}))
    assert_gives(robot.windows(size, stride=stride, pad=pad), expected)


def test_only_the_frames_of_the_item_asked_for_are_decoded(tmp_path):
    row = tfds.robot_row(0, 4)
    row["steps/observation/image"][2] = b"junk"
    dataset = tfrkit.tfds.open(write_tfds(tmp_path, tfds.ROBOT, [row]))
    assert len(dataset.steps()) == 4
    assert dataset.steps()[3]["observation"]["image"].max() == 3
    assert dataset.windows(2)[0]["observation"]["image"].max() == 1
    with pytest.raises(tfrkit.Error, match="'steps/observation/image'"):
        dataset.windows(2)[1]


def test_overlapping_windows_share_no_memory(robot):
    first, second = robot.windows(2).__getitems__([0, 1])
    first["observation"]["image"][:] = first["action"][:] = 99
    assert second["observation"]["image"].max() == second["action"].max() == 2


def test_ragged_features_are_cut_by_step(tmp_path):
    declared = {"steps": tfds.dataset({"a": sequence(sequence(tensor("int8")))})}
    row = {
        "steps/a/ragged_flat_values": [1, 2, 3, 4],
        "steps/a/ragged_row_lengths_0": [2, 0, 1],
        "steps/a/ragged_row_lengths_1": [1, 2, 1],
    }
    dataset = tfrkit.tfds.open(write_tfds(tmp_path, declared, [row]))
    assert_gives(dataset.steps(), [{"a": [[1], [2, 3]]}, {"a": []}, {"a": [[4]]}])
    assert plain(dataset.windows(3, pad=True)[1]["a"]) == [[], [[4]], [[4]]]


def test_undeclared_features_are_divided_among_the_steps_or_reported(tmp_path):
    row = tfds.robot_row(0, 2) | {"steps/pair": [1, 2, 3, 4], "steps/odd": [1, 2, 3]}
    steps = tfrkit.tfds.open(write_tfds(tmp_path, tfds.ROBOT, [row])).steps()
    with pytest.warns(tfrkit.LossWarning, match="'steps/odd'"):
        assert steps[1]["pair"].tolist() == [3, 4]


def test_pad_never_replaces_a_feature_named_mask(tmp_path):
    declared = {"steps": tfds.dataset({"mask": tensor("int8")})}
    dataset = tfrkit.tfds.open(write_tfds(tmp_path, declared, [{"steps/mask": [7]}]))
    with pytest.raises(tfrkit.Error, match="own 'mask'"):
        dataset.windows(2, pad=True)[0]


def test_dataset_without_steps_says_so(tmp_path):
    with pytest.raises(tfrkit.Error, match="no sequence of steps"):
        tfrkit.tfds.open(write_tfds(tmp_path / "a", {"a": tfds.text()}, [])).steps()
    with pytest.raises(tfrkit.Error, match="select leaves no declared feature of 'steps'"):
        tfrkit.tfds.open(write_robot(tmp_path / "b"), select="outcome").windows(2)


@pytest.mark.parametrize(("size", "stride"), [(0, 1), (2, -1), (2.0, 1), (2, 2**70)])
def test_window_size_and_stride_must_be_positive_integers(robot, size, stride):
    with pytest.raises(tfrkit.Error, match="whole number"):
        robot.windows(size, stride=stride)


@pytest.mark.parametrize("workers", [0, 2])
def test_plain_data_loader_batches_windows(robot, workers):
    data = needs.module("torch.utils.data")
    windows = robot.windows(3, pad=True)
    batches = list(data.DataLoader(windows, batch_size=8, shuffle=True, num_workers=workers))
    assert batches[0]["observation"]["image"].shape == (8, 3, 8, 8, 3)
    assert str(batches[0]["mask"].dtype) == "torch.bool"
    firsts = [action for batch in batches for action in batch["action"][:, 0].tolist()]
    assert sorted(firsts) == [[e, t] for e, length in enumerate(LENGTHS) for t in range(length)]


def test_plain_data_loader_takes_every_kind_of_value(tmp_path):
    data = needs.module("torch.utils.data")
    if not hasattr(needs.module("torch"), "uint64"):
        pytest.skip("PyTorch has uint64 from 2.3")
    declared = {name: tensor(name) for name in ("bool", "uint64", "float16", "string")}
    declared |= {"words": sequence(tfds.text()), "rows": sequence(sequence(tensor("int8")))}
    row = {"bool": [1], "uint64": [-1], "float16": [0.5], "string": ["a"], "words": ["b", "c"]}
    row |= {"rows/ragged_flat_values": [1, 2, 3], "rows/ragged_row_lengths_0": [1, 2]}
    (batch,) = data.DataLoader(tfrkit.tfds.open(write_tfds(tmp_path, declared, [row] * 2)), 2)
    assert list(batch.pop("string")) == [b"a", b"a"]
    assert list(map(list, batch.pop("words"))) == [[b"b", b"b"], [b"c", b"c"]]
    assert plain(batch) == {
        "bool": [True] * 2,
        "uint64": [2**64 - 1] * 2,
        "float16": [0.5] * 2,
        "rows": [[[1]] * 2, [[2, 3]] * 2],
    }


def test_record_stream_mixes_datasets_with_no_spec(robot):
    data = needs.module("torch.utils.data")
    mix = [(robot.steps(), 3), (robot.steps()[:2], 1)]
    stream = tfrkit.torch.RecordStream(mix, shuffle=True)
    batches = data.DataLoader(stream, batch_size=5)
    found = [action for batch in batches for action in batch["action"].tolist()]
    steps = [[episode, time] for episode, length in enumerate(LENGTHS) for time in range(length)]
    assert found != sorted(found) == sorted(steps + steps[:2])
