"""Folders that LeRobot wrote, whole and spoilt."""

import json
import pickle
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tfrkit
from tfrkit import tfds
from tfrkit._errors import DataError

from support import robot_episodes as robot
from support.command import tfr

pytestmark = pytest.mark.filterwarnings("ignore::tfrkit.LossWarning")
FIRST_ROWS = "data/chunk-000/episode_000000.parquet"


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(robot.FOLDERS / "v2.1", tmp_path / "old")


@pytest.fixture
def new(tmp_path):
    return shutil.copytree(robot.FOLDERS / "v3.0", tmp_path / "new")


def edit_json(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def edit_table(path, change):
    pq.write_table(change(pq.read_table(path)), path)


def with_column(name, values):
    return lambda table: table.drop_columns(name).append_column(name, pa.array(values))


@pytest.mark.parametrize("version", ["v3.0", "v2.1"])
def test_values_are_those_that_lerobot_was_given(version):
    episodes = robot.episodes(depth=version == "v3.0")
    for item, episode in zip(tfds.open(robot.FOLDERS / version), episodes, strict=True):
        for name, values in robot.under_lerobot_names(item, episode).items():
            if name in robot.CAMERAS:
                assert robot.distance(values, episode[name]).max() < 5
            else:
                np.testing.assert_array_equal(values, episode[name], name, strict=True)


def test_depth_video_is_in_millimetres():
    far = tfds.open(robot.FOLDERS / "v3.0")[2]["steps"]["observation"]["far"]
    source = robot.far(list(robot.episodes())[2])
    assert far.dtype == np.uint16 and np.abs(far.astype(int) - source).max() <= 1


def test_steps_have_the_flags_of_rlds():
    steps = tfds.open(robot.FOLDERS / "v3.0")[1]["steps"]
    flags = [steps[f"is_{end}"].tolist() for end in ("first", "last", "terminal")]
    assert flags == [[1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 1]]


def test_episode_that_is_not_done_is_not_terminal(old):
    feature = {"next.done": {"dtype": "bool", "shape": [1]}}
    edit_json(old / "meta/info.json", lambda info: info["features"].update(feature))
    edit_table(old / FIRST_ROWS, lambda table: table.append_column("next.done", [[False] * 7]))
    steps = tfds.open(old)[0]["steps"]
    assert steps["is_last"][-1] and not steps["is_terminal"].any() and "done" in steps["next"]


def test_names_that_clash_keep_their_dots(old):
    names = ["action.gripper", "observation.front"]
    features = {name: {"dtype": "int64", "shape": [1]} for name in names}
    edit_json(old / "meta/info.json", lambda info: info["features"].update(features))
    for name in names:
        edit_table(old / FIRST_ROWS, lambda table, n=name: table.append_column(n, [range(7)]))
    steps = tfds.open(old)[0]["steps"]
    assert steps["action"].shape == (7, 7) and steps["action.gripper"].tolist() == [*range(7)]
    assert steps["observation"]["front"].shape == (7,)
    assert steps["observation"]["images"]["front"].shape == (7, 64, 64, 3)


def test_column_called_task_is_not_the_task(old):
    feature = {"task": {"dtype": "string", "shape": [1]}}
    edit_json(old / "meta/info.json", lambda info: info["features"].update(feature))
    edit_table(old / FIRST_ROWS, lambda table: table.append_column("task", [["own"] * 7]))
    steps = tfds.open(old)[0]["steps"]
    assert (steps["task"][0], steps["language_instruction"][0]) == (b"own", b"reach 0")


def test_image_shape_may_have_its_channels_first(old):
    first = {"shape": [3, 64, 304], "names": ["channels", "height", "width"]}
    edit_json(old / "meta/info.json", lambda info: info["features"][robot.WIDE].update(first))
    assert tfds.open(old)[1]["steps"]["observation"]["wide"].shape == (4, 64, 304, 3)


def test_tasks_may_be_in_an_index_with_no_name(new):
    names = ["task_index", "__index_level_0__"]
    edit_table(new / "meta/tasks.parquet", lambda table: table.rename_columns(names))
    assert tfds.open(new)[1]["steps"]["language_instruction"][0] == b"reach 1"


def test_file_numbers_may_be_floats(new):
    floats = with_column("data/file_index", [0.0] * 3)
    edit_table(new / "meta/episodes/chunk-000/file-000.parquet", floats)
    assert len(tfds.open(new)[1]["steps"]["action"]) == 4


def test_stale_splits_lose_no_episode(old):
    edit_json(old / "meta/info.json", lambda info: info.update(splits={"a": "0:1", "b": "2:9"}))
    with pytest.warns(UserWarning, match="all are read as train"):
        assert len(tfds.open(old)) == 3


def test_jpeg_is_told_once(tmp_path):
    result = tfr("convert", robot.FOLDERS / "v2.1", "-o", tmp_path / "out", "--to", "tfds")
    assert result.status == 0 and result.err.count("JPEGs of quality 95") == 1


def test_column_that_is_not_listed_is_told(old):
    edit_table(old / FIRST_ROWS, lambda table: table.append_column("extra", [range(7)]))
    with pytest.warns(tfrkit.LossWarning, match="'extra': it is left out"):
        tfds.open(old)[0]


def test_uneven_timestamps_choose_the_frames_and_are_told(old):
    edit_table(old / FIRST_ROWS, with_column("timestamp", [0, 0, 0.1, 0.3, 0.4, 0.61, 0.61]))
    with pytest.warns(tfrkit.LossWarning, match="'timestamp': it is left out"):
        front = tfds.open(old)[0]["steps"]["observation"]["front"]
    assert robot.distance(front, robot.frames(0, 7, 64, 64)[[0, 0, 1, 3, 4, 6, 6]]).max() < 5


def test_dataset_can_be_pickled():
    dataset = pickle.loads(pickle.dumps(tfds.open(robot.FOLDERS / "v3.0")))
    assert len(dataset[1]["steps"]["action"]) == 4


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"data_path": "../old/" + FIRST_ROWS}, "does not stay inside"),
        ({"data_path": "/" + FIRST_ROWS}, "does not stay inside"),
        ({"video_path": "..\\{video_key}"}, "does not stay inside"),
        ({"data_path": "{episode_index.__class__}"}, "unknown field"),
        ({"data_path": "{episode_index:0999999999d}"}, "unknown field"),
        ({"features": {"..": {"dtype": "video", "shape": [8, 8, 3]}}}, "does not stay inside"),
        ({"features": {"a": {"dtype": "video", "shape": [8]}}}, "'a'.* not the shape of an image"),
        ({"features": {"a": {"shape": [1]}}}, "'a': 'dtype' is missing"),
        ({"features": []}, "'features' should be an object"),
        ({"fps": "ten"}, "'fps' should be a number"),
        ({"fps": 0}, "'fps' cannot be 0"),
        ({"fps": float("nan")}, "'fps' cannot be nan"),
        ({"codebase_version": "v1.6"}, "this is LeRobot 'v1.6'"),
        ({"total_episodes": 4}, "is 4, but 3 are listed"),
        ({"total_episodes": 0}, "is 0, but 3 are listed"),
    ],
)
def test_bad_info_is_named(old, change, said):
    edit_json(old / "meta/info.json", lambda info: info.update(change))
    with pytest.raises(DataError, match=f"info.json: .*{said}"):
        tfds.open(old)


@pytest.mark.parametrize(
    ("name", "data", "said"),
    [
        ("old/meta/episodes.jsonl", b"\n[1]", "line 2 is not a JSON object"),
        ("old/meta/tasks.jsonl", b'{"task": "a"}', "'task_index' is missing"),
        ("new/meta/tasks.parquet", b"no table at all", "Parquet"),
        ("new/meta/tfds.json", b'{"version": 2}', "needs a newer tfrkit"),
    ],
)
def test_bad_metadata_is_named(old, new, tmp_path, name, data, said):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(DataError, match=f"{name.split('/')[-1]}: .*{said}"):
        tfds.open(tmp_path / name[:3])


def test_origin_cannot_name_a_file_to_write(tmp_path):
    tfrkit.convert(robot.write_unusual(tmp_path / "in", [1]), tmp_path / "a", to="lerobot", fps=5)
    names = {"../escaped": "x", "dataset_info.json": "x"}
    edit_json(tmp_path / "a/meta/tfds.json", lambda origin: origin["files"].update(names))
    tfrkit.convert(tmp_path / "a", tmp_path / "b", to="tfds")
    assert not (tmp_path / "escaped").exists() and len(tfds.open(tmp_path / "b")) == 1


def test_feature_that_was_removed_since_is_not_declared(tmp_path):
    tfrkit.convert(robot.write_unusual(tmp_path / "in", [1]), tmp_path / "a", to="lerobot", fps=5)
    edit_json(tmp_path / "a/meta/info.json", lambda info: info["features"].pop("cube"))
    steps = tfds.open(tmp_path / "a")[0]["steps"]
    assert "cube" not in steps and steps["single"].dtype == np.float16


VIDEO = f"videos/chunk-000/{robot.FRONT}/episode_00000{{}}.mp4"
SPOILINGS = {
    "this file is missing": lambda old: (old / VIDEO.format(0)).unlink(),
    "does not decode as an MP4": lambda old: (old / VIDEO.format(0)).write_text("#EXTM3U\n"),
    "has no frame at 0.400 s": lambda old: shutil.copy(
        old / VIDEO.format(1), old / VIDEO.format(0)
    ),
    "Parquet": lambda old: (old / FIRST_ROWS).write_bytes(b"no table at all"),
    "has 3 rows, but is listed with 7": lambda table: table[:3],
    "column 'action' is missing": lambda table: table.drop_columns("action"),
    "'action' holds a value that is not of the shape": with_column("action", [[1.0]] * 7),
    "'reward' has a null": with_column("reward", [None, *[1.0] * 6]),
    "there is no task 9": with_column("task_index", [9] * 7),
    "timestamp is not a number": with_column("timestamp", [np.nan] * 7),
}


@pytest.mark.filterwarnings("ignore::tfrkit.DamageWarning")
@pytest.mark.parametrize("said", SPOILINGS)
def test_damage_costs_only_its_episode(old, said):
    if list(SPOILINGS).index(said) < 4:
        SPOILINGS[said](old)
    else:
        edit_table(old / FIRST_ROWS, SPOILINGS[said])
    with pytest.raises(DataError, match=f"episode_000000.*: episode 0: .*{said}"):
        list(tfds.open(old))
    dataset = tfds.open(old, on_damage="skip", decode=False)
    assert [len(item["steps"]["action"]) for item in dataset] == [4, 103]


def test_episode_never_takes_the_frames_of_the_next(new):
    ends = with_column(f"videos/{robot.FRONT}/to_timestamp", [0.5, 1.1, 11.4])
    edit_table(new / "meta/episodes/chunk-000/file-000.parquet", ends)
    with pytest.raises(DataError, match="episode 0: its steps go past its part"):
        list(tfds.open(new))


def test_stored_folder_with_the_first_form_of_tfds_json_opens_whole():
    dataset = tfds.open(robot.FOLDERS.parents[1] / "stored/2/lerobot")
    assert dataset.class_names == {"steps/grip": ["open", "shut"]}
    assert dataset[0]["place"] == b"bench"
    assert dataset[0]["steps"]["words"].tolist() == [[b"a", b"b"], [b"c", b"d"]]
