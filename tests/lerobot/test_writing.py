"""Our folders against those that LeRobot wrote from the same episodes."""

import io
import json
import warnings

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

import tfrkit
from tfrkit import tfds
from tfrkit._errors import DataError, UsageError
from tfrkit._lerobot import writing
from tfrkit._tools.convert.to_lerobot import LeRobotTarget

from support import needs
from support import robot_episodes as robot
from support.command import tfr

pytestmark = pytest.mark.filterwarnings("ignore::tfrkit.LossWarning")
TARGETS = {"v3.0": "lerobot", "v2.1": "lerobot-v2.1"}


@pytest.fixture(scope="module", params=TARGETS)
def pair(request, tmp_path_factory):
    version, folder = request.param, tmp_path_factory.mktemp("pair")
    rlds = robot.write_rlds(folder / "rlds", depth=version == "v3.0")
    tfrkit.convert(rlds, folder / "ours", to=TARGETS[version], fps=robot.FPS)
    return folder / "ours", robot.FOLDERS / version


def names_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def info_of(folder):
    return json.loads((folder / "meta/info.json").read_text())


def rows_of(folder, below="data"):
    return pq.read_table(sorted((folder / below).glob("*/*.parquet")))


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def tasks_of(folder):
    """The task of each frame."""
    lines = folder / "meta/tasks.jsonl"
    rows = lines_of(lines) if lines.exists() else pq.read_table(lines.with_suffix(".parquet"))
    rows = rows if isinstance(rows, list) else rows.to_pylist()
    assert [row["task_index"] for row in rows] == list(range(len(rows)))
    return [rows[number]["task"] for number in rows_of(folder)["task_index"].to_pylist()]


def statistics_of(folder):
    """Each episode's, and then in v3.0 the dataset's, by `feature/measure`."""

    def flat(features):
        return {f"{name}/{m}": value for name in features for m, value in features[name].items()}

    if (lines := folder / "meta/episodes_stats.jsonl").exists():
        return [flat(line["stats"]) for line in lines_of(lines)]
    rows = rows_of(folder, "meta/episodes").to_pylist()
    episodes = [{key[6:]: row[key] for key in row if key.startswith("stats/")} for row in rows]
    return [*episodes, flat(json.loads((folder / "meta/stats.json").read_text()))]


def frames_of(av, folder, camera):
    """Every frame, and its time in its file."""
    found = []
    for path in sorted(path for path in folder.rglob("*.mp4") if camera in path.parts):
        with av.open(str(path)) as video:
            found += [(each.time, each.to_ndarray(format="rgb24")) for each in video.decode()]
    return zip(*found, strict=True)


def written(folder, *episodes, features=None, split="train"):
    with tfds.Writer(folder, name="some", features=features, split=split) as writer:
        for steps in episodes:
            writer.write({"steps": steps})
    return folder


def losses_of(source, out, **keywords):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        tfrkit.convert(source, out, **{"to": "lerobot", "fps": 10} | keywords)
    return [str(each.message) for each in caught if each.category is tfrkit.LossWarning]


def test_files_have_lerobots_names(pair):
    ours, theirs = map(names_in, pair)
    assert ours - {"meta/tfds.json"} == {name for name in theirs if robot.FAR not in name}


def test_info_says_what_lerobots_does(pair):
    ours, theirs = map(info_of, pair)
    theirs["features"].pop(robot.FAR, None)
    theirs["features"]["action"]["names"] = None
    for feature in ours["features"].values():
        feature.pop("info", None)
    for feature in theirs["features"].values():
        feature.pop("info", None)
    assert ours == theirs


def test_rows_and_tasks_are_lerobots(pair):
    ours, theirs = map(rows_of, pair)
    assert sorted(ours.column_names) == sorted(theirs.column_names)
    for name in ours.column_names:
        if "images" not in name and name != "task_index":
            assert ours[name].to_pylist() == theirs[name].to_pylist(), name
            assert ours[name].type == theirs[name].type or name == "observation.pose"
    assert tasks_of(pair[0]) == tasks_of(pair[1])


def test_images_that_video_cannot_hold_are_exact(pair):
    rows = rows_of(pair[0])
    listed = json.loads(rows.schema.metadata[b"huggingface"])["info"]["features"]
    assert robot.BADGE in listed
    for name in listed:
        pixels = [Image.open(io.BytesIO(cell["bytes"])) for cell in rows[name].to_pylist()]
        source = np.concatenate([episode[name] for episode in robot.episodes()])
        np.testing.assert_array_equal(list(map(np.atleast_3d, pixels)), source)


def test_statistics_are_lerobots(pair):
    for ours, theirs in zip(*map(statistics_of, pair), strict=True):
        assert ours.keys() == {key for key in theirs if robot.FAR not in key}
        # LeRobot numbers an episode's new tasks in the order of a set.
        for key in (key for key in ours if not key.startswith("task_index")):
            assert np.shape(ours[key]) == np.shape(theirs[key]), key
            np.testing.assert_allclose(ours[key], theirs[key], rtol=0, atol=1e-5, err_msg=key)


@pytest.mark.parametrize("camera", robot.CAMERAS)
def test_frames_are_on_time_and_as_close_as_lerobots(av, pair, camera):
    source = np.concatenate([episode[camera] for episode in robot.episodes()])
    (times, ours), (their_times, theirs) = (frames_of(av, each, camera) for each in pair)
    np.testing.assert_allclose(times, their_times, rtol=0, atol=1e-6)
    ours, theirs = robot.distance(ours, source), robot.distance(theirs, source)
    assert ours.mean() < 1.5 * theirs.mean() and ours.max() < 2 * theirs.max()


def test_episodes_lie_where_lerobots_do(pair):
    if (pair[0] / "meta/episodes.jsonl").exists():
        lists = [lines_of(each / "meta/episodes.jsonl") for each in pair]
    else:
        lists = [rows_of(each, "meta/episodes").to_pylist() for each in pair]
    for ours, theirs in zip(*lists, strict=True):
        assert sorted(ours.pop("tasks")) == sorted(theirs.pop("tasks"))
        keys = [key for key in theirs if not key.startswith("stats/") and robot.FAR not in key]
        assert [ours[key] for key in keys] == pytest.approx([theirs[key] for key in keys])


def test_pandas_finds_a_task_by_its_text(tmp_path):
    source = written(tmp_path / "in", {"language_instruction": ["b", "a", "b"]})
    tfrkit.convert(source, tmp_path / "out", to="lerobot", fps=10)
    tasks = needs.module("pandas").read_parquet(tmp_path / "out/meta/tasks.parquet")
    assert tasks["task_index"].to_dict() == {"b": 0, "a": 1}


@pytest.mark.parametrize("to", TARGETS.values())
def test_unusual_features_come_back_as_they_were(tmp_path, to):
    source = robot.write_unusual(tmp_path / "in")
    tfrkit.convert(source, tmp_path / "out", to=to, fps=29.97)
    tfrkit.convert(tmp_path / "out", tmp_path / "back", to="tfds")
    before = [row for row in tfrkit.open(source) if len(row["steps/index"])]
    for old, new in zip(before, tfrkit.open(tmp_path / "back"), strict=True):
        assert new.keys() - old.keys() == {
            f"steps/is_{end}" for end in ("first", "last", "terminal")
        }
        for key in old.keys() - {"steps/observation/front"}:
            assert list(new[key]) == list(old[key]), key
    back = tfds.open(tmp_path / "back")
    assert back.class_names == {"steps/grip": ["open", "shut"]}
    front = back[2]["steps"]["observation"]["front"]
    assert robot.distance(front, robot.frames(3, 4, 64, 66)).max() < 5


def test_each_change_is_told_once(tmp_path, monkeypatch):
    monkeypatch.setattr(LeRobotTarget, "unit_bytes", 1)
    told = losses_of(robot.write_unusual(tmp_path / "in"), tmp_path / "out")
    as_json = "it is written as JSON text, as LeRobot has no type for its shape."
    assert sorted(told) == [
        f"feature 'episode_metadata/waypoints': {as_json}",
        f"feature 'steps/boxes': {as_json}",
        "feature 'steps/index': it is called 'index_2', as 'index' cannot be.",
        f"feature 'steps/words': {as_json}",
        "left out 1 episode with no steps, which LeRobot cannot hold.",
        "video changes the pixels of 'steps/observation/front'.",
    ]


def test_odd_values_are_told_with_their_count(tmp_path):
    odd = {"language_instruction": [""], "note": [b"\xff"], "x": np.float32([np.nan])}
    plain = {"language_instruction": ["go"], "note": [b"a"], "x": np.float32([0])}
    told = losses_of(written(tmp_path / "in", odd, plain, odd), tmp_path / "out")
    assert [each.split("'")[1] for each in told] == [f"steps/{name}" for name in odd]
    assert all(each.endswith("in 2 episodes.") for each in told)
    assert "NaN" not in (tmp_path / "out/meta/stats.json").read_text()
    assert np.isnan(rows_of(tmp_path / "out")["x"][0].as_py())


def test_dataset_with_no_instruction_has_an_empty_task(tmp_path):
    told = losses_of(written(tmp_path / "in", {"x": [1, 2]}), tmp_path / "out")
    assert told == ["no feature is called language_instruction, so every task is empty."]
    assert tasks_of(tmp_path / "out") == ["", ""]


def test_camera_name_cannot_leave_the_folder(tmp_path):
    source = written(tmp_path / "in", {"../../up": robot.frames(0, 2, 64, 64)})
    tfrkit.convert(source, tmp_path / "out", to="lerobot", fps=10)
    assert "videos/_.....up/chunk-000/file-000.mp4" in names_in(tmp_path / "out")


def test_full_files_are_followed_by_new_ones(tmp_path, monkeypatch):
    for name, value in {"DATA_FILE_MB": 0, "VIDEO_FILE_MB": 0, "_EPISODES_PER_FILE": 2}.items():
        monkeypatch.setattr(writing, name, value)
    monkeypatch.setattr(writing, "FILES_PER_CHUNK", 2)
    episodes = [{"x": [n] * 2, "camera": robot.frames(n, 2, 64, 64)} for n in range(3)]
    tfrkit.convert(written(tmp_path / "in", *episodes), tmp_path / "out", to="lerobot", fps=10)
    assert names_in(tmp_path / "out") >= {
        "data/chunk-001/file-000.parquet",
        "videos/camera/chunk-001/file-000.mp4",
        "meta/episodes/chunk-000/file-001.parquet",
    }
    for item, steps in zip(tfds.open(tmp_path / "out"), episodes, strict=True):
        assert item["steps"]["x"].tolist() == steps["x"]
        assert robot.distance(item["steps"]["camera"], steps["camera"]).max() < 5


@pytest.mark.parametrize("fps", [1, 12.5, 29.97, 240])
def test_joined_frames_keep_time_at_any_rate(av, tmp_path, fps):
    episodes = [{"eye": robot.frames(n, n + 1, 64, 64)} for n in range(3)]
    tfrkit.convert(written(tmp_path / "in", *episodes), tmp_path / "out", to="lerobot", fps=fps)
    times, _ = frames_of(av, tmp_path / "out", "eye")
    np.testing.assert_allclose(times, np.arange(6) / fps, rtol=0, atol=1e-6)
    assert info_of(tmp_path / "out")["fps"] == fps


def test_stopped_job_goes_on_to_the_same_folder(tmp_path, monkeypatch):
    source, write, units = robot.write_unusual(tmp_path / "in"), LeRobotTarget.write, []
    tfrkit.convert(source, tmp_path / "whole", to="lerobot", fps=10)

    def stopping(*arguments):
        units.append(None)
        if len(units) == 3:
            raise KeyboardInterrupt
        return write(*arguments)

    monkeypatch.setattr(LeRobotTarget, "unit_bytes", 1)
    monkeypatch.setattr(LeRobotTarget, "write", stopping)
    with pytest.raises(KeyboardInterrupt):
        tfrkit.convert(source, tmp_path / "out", to="lerobot", fps=10)
    with pytest.warns(UserWarning, match="going on from an unfinished run"):
        tfrkit.convert(source, tmp_path / "out", to="lerobot", fps=10)
    assert names_in(tmp_path / "out") == names_in(tmp_path / "whole")
    for name in names_in(tmp_path / "out"):
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_splits_become_ranges_and_come_back(tmp_path):
    written(tmp_path / "in", {"x": [1]}, {"x": [2]})
    written(tmp_path / "in", {"x": [3]}, split="val")
    tfrkit.convert(tmp_path / "in", tmp_path / "out", to="lerobot", fps=10, split="all")
    assert info_of(tmp_path / "out")["splits"] == {"train": "0:2", "val": "2:3"}
    assert [item["steps"]["x"][0] for item in tfds.open(tmp_path / "out", "val")] == [3]


def test_rate_and_names_outlast_a_stay_in_rlds(tmp_path):
    tfrkit.convert(robot.FOLDERS / "v2.1", tmp_path / "rlds", to="tfds")
    tfrkit.convert(tmp_path / "rlds", tmp_path / "out", to="lerobot")
    ours, theirs = info_of(tmp_path / "out"), info_of(robot.FOLDERS / "v2.1")
    assert ours["fps"] == robot.FPS
    for name, feature in theirs["features"].items():
        assert [ours["features"][name][key] for key in ("dtype", "shape", "names")] == [
            feature[key] for key in ("dtype", "shape", "names")
        ]


@pytest.mark.parametrize(
    ("flags", "said"), [([], "give --fps"), (["--fps", "0"], "--fps"), (["--fps", "nan"], "--fps")]
)
def test_rate_is_needed(tmp_path, flags, said):
    source = written(tmp_path / "in", {"x": [1]})
    result = tfr("convert", source, "-o", tmp_path / "out", "--to", "lerobot", *flags)
    assert result.status == 2 and said in result.err
    assert not (tmp_path / "out").exists()


def test_dataset_without_steps_is_refused(tmp_path):
    with tfds.Writer(tmp_path / "in", name="flat") as writer:
        writer.write({"x": 1})
    with pytest.raises(UsageError, match="declares no `steps`"):
        tfrkit.convert(tmp_path / "in", tmp_path / "out", to="lerobot", fps=10)


def test_camera_that_changes_size_is_an_error_with_its_place(tmp_path):
    episodes = [{"eye": robot.frames(0, 2, side, 64)} for side in (64, 66)]
    features = {"steps": {"eye": tfds.Image((None, None, 3))}}
    source = written(tmp_path / "in", *episodes, features=features)
    with pytest.raises(DataError, match=r"record 1 .*'steps/eye'.*\[66, 64\]"):
        tfrkit.convert(source, tmp_path / "out", to="lerobot", fps=10)
    assert not (tmp_path / "out").exists()


def test_only_force_replaces_a_folder_and_leaves_nothing_of_it(tmp_path):
    source = written(tmp_path / "in", {"x": [1]})
    tfrkit.convert(source, tmp_path / "out", to="lerobot-v2.1", fps=10)
    with pytest.raises(tfrkit.Error, match="exists"):
        tfrkit.convert(source, tmp_path / "out", to="lerobot", fps=10)
    tfrkit.convert(source, tmp_path / "out", to="lerobot", fps=10, overwrite=True)
    assert not [
        name for name in names_in(tmp_path / "out") if "episode_" in name or "jsonl" in name
    ]


def test_bridge_keeps_its_actions_and_instructions(corpus, tmp_path):
    source = corpus / "tfds/bridge_dataset"
    tfrkit.convert(source, tmp_path / "out", to="lerobot", fps=5, split="val")
    steps = list(tfds.open(source, "val", decode=False).steps())
    assert rows_of(tmp_path / "out")["action"].to_pylist() == [s["action"].tolist() for s in steps]
    assert tasks_of(tmp_path / "out") == [s["language_instruction"].decode() for s in steps]


def listed_features(folder):
    return json.loads((folder / "meta/info.json").read_text())["features"]


def test_names_of_joints_follow_a_feature_that_is_renamed(tmp_path):
    source, keys = robot.FOLDERS / "v2.1", ["steps/action", "steps/observation/state"]
    rename = {"steps/action": "steps/command"}
    tfrkit.convert(source, tmp_path / "out", to="lerobot", select=keys, rename=rename)
    names = listed_features(tmp_path / "out")["command"]["names"]
    assert names == [f"joint_{number}" for number in range(7)]


def test_names_of_joints_do_not_outlast_a_change_of_shape(tmp_path):
    episodes = tfds.open(robot.FOLDERS / "v2.1", select="steps/action")
    features = episodes.features
    features["steps"]["action"] = tfds.TensorInfo((6,), "float32")
    with tfds.Writer(tmp_path / "cut", name="cut", features=features) as writer:
        writer.write({"steps": {"action": episodes[0]["steps"]["action"][:, 1:]}})
    with pytest.warns(tfrkit.LossWarning, match="names of its dimensions are left out"):
        tfrkit.convert(tmp_path / "cut", tmp_path / "out", to="lerobot")
    assert listed_features(tmp_path / "out")["action"]["names"] is None


def test_names_that_were_added_to_our_own_folder_are_kept(tmp_path):
    with tfds.Writer(tmp_path / "in", name="arm") as writer:
        writer.write({"steps": {"action": np.ones((3, 2), np.float32)}})
    tfrkit.convert(tmp_path / "in", tmp_path / "first", to="lerobot", fps=5)
    info = json.loads((path := tmp_path / "first/meta/info.json").read_text())
    info["features"]["action"]["names"] = ["x", "y"]
    path.write_text(json.dumps(info))
    tfrkit.convert(tmp_path / "first", tmp_path / "second", to="lerobot")
    assert listed_features(tmp_path / "second")["action"]["names"] == ["x", "y"]


def test_a_name_is_refused_since_the_folder_would_not_hold_it(tmp_path):
    with pytest.raises(tfrkit.Error, match="--name is for TFDS"):
        tfrkit.convert(robot.FOLDERS / "v2.1", tmp_path / "out", to="lerobot", name="arm")
