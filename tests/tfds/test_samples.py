"""Samples, edits and statistics, against plain Python on whole episodes."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfrkit
from tfrkit._content.images import ImageDecoder

from support import tfds
from support.tfds import plain, sequence, tensor, write_robot, write_tfds

LENGTHS = [3, 0, 1, 40, 4]
IMAGE = "steps/observation/image"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_robot(tmp_path_factory.mktemp("robot"), LENGTHS, shards=2)


@pytest.fixture
def robot(folder):
    return tfrkit.tfds.open(folder)


@pytest.fixture
def decodes(monkeypatch):
    calls, pixels = [], ImageDecoder._pixels
    monkeypatch.setattr(ImageDecoder, "_pixels", lambda *all: calls.append(1) or pixels(*all))
    return calls


offsets = st.integers(-5, 5) | st.lists(st.integers(-5, 5), min_size=1, max_size=4)


@settings(max_examples=25)
@given(offsets, offsets, st.integers(1, 4), st.booleans())
def test_samples_hold_the_steps_at_their_offsets(folder, actions, frames, stride, pad):
    dataset, expected = tfrkit.tfds.open(folder), []
    for episode, length in zip(dataset, LENGTHS, strict=True):
        for step in range(0, length, stride):
            times = [step + np.array(each) for each in (actions, frames)]
            inside = [(each >= 0) & (each < length) for each in times]
            item = {
                "action": episode["steps"]["action"][times[0].clip(0, length - 1)],
                "observation": {
                    "image": episode["steps"]["observation"]["image"][times[1].clip(0, length - 1)]
                },
                "episode": {"episode_id": episode["episode_id"]},
            }
            if pad:
                item["mask"] = {"action": inside[0], "observation": {"image": inside[1]}}
            if pad or all(each.all() for each in inside):
                expected.append(plain(item))
    keys = {"steps/action": actions, IMAGE: frames, "episode_id": None}
    samples = dataset.samples(keys, stride=stride, pad=pad)
    assert plain(list(samples)) == expected
    assert len(samples) == len(expected)
    copy = pickle.loads(pickle.dumps(samples))
    assert plain(list(copy[::-1])) == expected[::-1]


def test_name_goes_before_a_longer_glob(robot):
    assert robot.samples({"steps/action*": range(4), "steps/action": 0})[0]["action"].shape == (2,)


def test_keys_are_dicts_and_globs_and_a_whole_key_goes_first(robot):
    item = robot.samples({"steps/observation": 0, "*/state": [0], IMAGE: [0, 1], "out*": None})[0]
    assert item["observation"]["image"].shape == (2, 8, 8, 3)
    assert set(item) == {"observation", "mask", "episode"}
    assert set(item["episode"]) == {"outcome"}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"action": 0}, "matches no feature.*steps/action"),
        ({"steps/action": 0, "steps/is_last": None}, "give it offsets"),
        ({"steps/action": 0, "outcome": 0}, "give it None"),
        ({"outcome": None}, "offsets by key"),
        ({"steps/action": 0.5}, "whole number"),
        ({"steps/action": []}, "whole number"),
    ],
)
def test_keys_that_do_not_fit_are_refused_at_once(robot, keys, cause):
    with pytest.raises(tfrkit.Error, match=cause):
        robot.samples(keys)


def test_only_the_frames_that_a_sample_holds_are_decoded(robot, decodes):
    robot.samples({IMAGE: [-1, 0], "steps/action": range(16)})[20]
    assert len(decodes) == 2


def test_overlapping_windows_decode_a_frame_about_once(robot, decodes):
    assert sum(1 for _ in robot.windows(4)) == 38
    assert len(decodes) < 50


def test_items_share_no_memory_with_later_ones(robot):
    samples = robot.samples({"steps/action": 0, "episode_id": None})
    samples[1]["action"][:] = 99
    assert samples[1]["action"].tolist() == [0, 1]


def test_steps_keep_the_features_of_the_episode_that_select_names(folder):
    dataset = tfrkit.tfds.open(folder, select=["steps/action", "episode_id"])
    assert plain(dataset.steps()[4]) == {"action": [3, 0], "episode": {"episode_id": 3}}
    assert plain(dataset.windows(2)[0]["episode"]) == {"episode_id": 0}


def test_glob_that_takes_in_steps_too_keeps_no_feature_of_the_episode(folder):
    assert "episode" not in tfrkit.tfds.open(folder, select="*").steps()[0]


def test_empty_dict_is_an_empty_dict(tmp_path):
    declared = {"meta": {"nothing": {}}, "steps": tfds.dataset({"a": tensor("int8"), "b": {}})}
    dataset = tfrkit.tfds.open(write_tfds(tmp_path, declared, [{"steps/a": [7]}]))
    assert plain(dataset[0]) == {"meta": {"nothing": {}}, "steps": {"a": [7], "b": {}}}
    assert plain(dataset.steps()[0]) == {"a": 7, "b": {}}


def is_long(episode):
    return len(episode["steps"]["action"]) > 2


def restyled(episode):
    """Drops the first step, renames the camera, and picks the last frame as a goal."""
    steps = episode["steps"]
    frames = steps["observation"]["image"]
    new = {
        "camera": frames[1:],
        "action": 2 * steps["action"][1:],
        "state": steps["observation"]["state"][1:],
    }
    return {
        "steps": new | {"next": [frames[-1]] * (len(frames) - 1)},
        "goal": frames[-1],
        "name": "arm",
    }


def test_filter_and_map_chain_and_decode_last(robot, decodes):
    edited = pickle.loads(pickle.dumps(robot.filter(is_long).map(restyled)))
    samples = edited.samples(
        {"steps/camera": 0, "steps/action": [0, 1], "goal": None, "name": None}
    )
    assert (len(edited), len(samples), decodes) == (3, 2 + 39 + 3, [])
    item = samples[2]
    assert (item["camera"].max(), item["episode"]["goal"].max()) == (31, 69)
    assert (item["action"].tolist(), item["episode"]["name"]) == ([[6, 2], [6, 4]], "arm")
    assert len(decodes) == 2
    assert plain(list(samples)) == plain(list(samples[:]))
    assert plain(list(edited)) == plain([edited[0], edited[1], edited[-1]])
    assert edited[2]["steps"]["next"][:, 0, 0, 0].tolist() == [43] * 3


def test_function_that_changes_its_episode_in_place_does_so_once(robot):
    def doubled(episode):
        episode["steps"]["action"] *= 2
        return episode

    samples = robot.map(doubled).samples({"steps/action": 0})
    assert [samples[2]["action"].tolist() for _ in range(3)] == [[0, 4]] * 3
    assert robot.steps()[2]["action"].tolist() == [0, 2]


def test_handle_decodes_when_it_is_made_an_array(robot):
    def dimmed(episode):
        frames = episode["steps"]["observation"]["image"]
        assert frames.shape == (len(frames), 8, 8, 3)
        return {"steps": {"half": np.asarray(frames) // 2}}

    assert robot.map(dimmed).steps()[5]["half"].max() == 31 // 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda episode: None, "must return a dict"),
        (lambda episode: {"steps": {"a": [1, 2], "b": [1], "c": [1]}}, "'steps/a' has 2 steps"),
        (lambda episode: {"steps": {"a": 1}}, "no time axis"),
    ],
)
def test_what_map_returns_is_checked(robot, change, cause):
    with pytest.raises(tfrkit.Error, match=cause):
        list(robot.map(change))


def test_function_that_decides_otherwise_later_is_an_error(robot):
    lengths = iter(range(1, 99))
    steps = robot.map(lambda episode: {"steps": {"a": np.zeros(next(lengths))}}).steps()
    with pytest.raises(tfrkit.Error, match="must always decide alike"):
        steps[0]


def test_statistics_are_numpys_over_all_steps(robot, decodes):
    edited = robot.filter(is_long).map(restyled)
    found = edited.statistics("steps/state", quantiles=[0.01, 0.5])
    assert decodes == []
    values = np.concatenate([episode["steps"]["state"] for episode in edited])
    assert found.count == len(values) == 44
    for name in ("mean", "std", "min", "max"):
        np.testing.assert_allclose(getattr(found, name), getattr(np, name)(values, axis=0))
    np.testing.assert_array_equal(found.quantiles[0.01], np.quantile(values, 0.01, axis=0))
    assert (robot.statistics("episode_id").max, robot.statistics("steps/is_last").mean) == (
        4,
        4 / 48,
    )


@pytest.mark.parametrize("key", [IMAGE, "steps/instruction", "steps/observation", "typo"])
def test_statistics_of_what_is_no_number_is_an_error(robot, key):
    with pytest.raises(tfrkit.Error, match=key):
        robot.statistics(key)


@pytest.mark.parametrize("key", ["steps/observation", "state"])
def test_statistics_of_no_feature_lists_those_that_may_be_meant(robot, key):
    with pytest.raises(tfrkit.Error, match=r"one of .*steps/observation/state"):
        robot.statistics(key)


@pytest.mark.parametrize("size", [(4, 6), {IMAGE: (4, 6)}, {"steps/camera": (4, 6), "*": (2, 2)}])
def test_image_size_names_images_as_declared_or_as_mapped(folder, size):
    edited = tfrkit.tfds.open(folder, image_size=size).filter(is_long).map(restyled)
    assert edited.samples({"steps/camera": [0, 1]})[0]["camera"].shape == (2, 4, 6, 3)


def as_bgr(episode):
    return {"steps": {"bgr": np.asarray(episode["steps"]["observation"]["image"])[..., ::-1]}}


def test_images_that_map_decodes_are_resized_and_skipped_too(tmp_path):
    rows = [tfds.robot_row(episode, 2) for episode in range(3)]
    rows[1][IMAGE][0] = b"junk"
    write_tfds(tmp_path, tfds.ROBOT, rows)
    edited = tfrkit.tfds.open(tmp_path, image_size=(4, 4), on_bad_image="skip").map(as_bgr)
    with pytest.warns(tfrkit.DamageWarning, match="record 1"):
        assert (len(edited), edited.steps()[2]["bgr"].shape) == (2, (4, 4, 3))


def test_features_have_the_new_size_and_only_what_is_selected(folder):
    features = tfrkit.tfds.open(folder, select=IMAGE, image_size=(4, 6)).features
    assert features == {"steps": {"observation": {"image": tfrkit.tfds.Image((4, 6, 3))}}}


@pytest.mark.parametrize("size", [224, (0, 5), {"steps/typo": (4, 4)}])
def test_image_size_that_fits_nothing_is_an_error(folder, size):
    with pytest.raises(tfrkit.Error, match="image_size"):
        tfrkit.tfds.open(folder, image_size=size)[0]


def test_bad_image_costs_only_the_items_that_hold_it(tmp_path):
    rows = [tfds.robot_row(episode, 4) for episode in range(2)]
    rows[0][IMAGE][2] = rows[0][IMAGE][2][:-30]
    dataset = tfrkit.tfds.open(write_tfds(tmp_path, tfds.ROBOT, rows), on_bad_image="skip")
    with pytest.warns(tfrkit.DamageWarning, match=f"record 0.*{IMAGE}"):
        assert [item["episode_id"] for item in dataset] == [1]
    assert len(dataset.damage) == 1
    samples = dataset.samples({IMAGE: [0, 1], "steps/action": 0})
    for items in (samples, samples[:]):
        assert [item["action"].tolist() for item in items][:3] == [[0, 0], [0, 3], [1, 0]]
    with pytest.raises(tfrkit.Error, match="does not decode"):
        samples[1]


def test_ragged_and_encoded_tensors_are_sampled(tmp_path):
    steps = {"a": sequence(tensor("int8")), "b": tensor("uint8", None, None, encoding="bytes")}
    row = {"steps/a/ragged_flat_values": [1, 2, 3], "steps/a/ragged_row_lengths_0": [2, 1]}
    row |= {"steps/b/shape": [1, 2, 2, 1], "steps/b/value": [b"ab", b"cd"]}
    dataset = tfrkit.tfds.open(write_tfds(tmp_path, {"steps": tfds.dataset(steps)}, [row]))
    item = dataset.samples({"steps/a": [0, 1], "steps/b": 1}, pad=False)[0]
    assert plain(item) == {"a": [[1, 2], [3]], "b": [[99], [100]]}


def test_repr_is_the_same_in_every_process(folder):
    code = """import sys, tfrkit
data = tfrkit.tfds.open(sys.argv[1])
edited = data.filter(lambda episode: True)
print(data[1:], data.steps()[::2], data.windows(2)[1:][1:], edited.samples({"steps/action": 0}))"""
    first, second = (subprocess.check_output([sys.executable, "-c", code, folder]) for _ in "ab")
    assert first == second
    assert b"0x" not in first
