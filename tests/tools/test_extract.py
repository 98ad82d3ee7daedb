import json

import numpy as np
import pytest
from pyarrow import json as arrow_json

import tfrkit

from support import needs, tfds
from support.command import tfr
from support.examples import example, sequence_example, write_examples
from support.media import PIXELS, formats_in_turn, picture, sound
from support.messages import FIRST_EVENT, event, number, single
from support.records import field, frame, write_records
from support.tfds import robot_row, write_robot


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def write(tmp_path):
    return lambda rows: write_examples(tmp_path / "in.tfrecord", rows)


def metadata(folder):
    return [json.loads(line) for line in (folder / "metadata.jsonl").read_text().splitlines()]


def stored(folder):
    return [(folder / line["file_name"]).read_bytes() for line in metadata(folder)]


def test_each_format_gets_its_own_suffix_and_keeps_its_bytes(write, out):
    rows = formats_in_turn()
    result = tfr("extract", write(rows), "-o", out)
    assert result.status == 0
    assert "no blob was found in 1 record of 5" in result.err
    assert [line["file_name"][-4:] for line in metadata(out)] == [".png", ".jpg", ".gif", ".bin"]
    assert stored(out) == [row["image/encoded"][0] for row in rows[:4]]


def test_metadata_has_one_type_for_each_feature(write, out):
    rows = [
        {"image": [picture()], "label": [2**62 + 1], "tags": ["a"], "score": [0.1]},
        {"image": [picture()], "label": [4], "tags": ["a", "b"], "score": [2.0]},
    ]
    report = tfrkit.extract(write(rows), out)
    assert (report.records, report.files, report.faults) == (2, 2, ())
    assert arrow_json.read_json(out / "metadata.jsonl").to_pylist() == [
        {"file_name": "000000-image.png", "label": 2**62 + 1, "score": 0.1, "tags": ["a"]},
        {"file_name": "000001-image.png", "label": 4, "score": 2.0, "tags": ["a", "b"]},
    ]


def test_values_that_json_lacks_are_tagged(write, out):
    tfrkit.extract(write([{"a": [sound()], "id": [b"\xff"], "x": [float("nan")], "y": None}]), out)
    tagged = {"id": {"$base64": "/w=="}, "x": {"$float": "NaN"}, "y": None}
    assert metadata(out) == [{"file_name": "000000-a.wav", **tagged}]


def test_a_feature_called_file_name_is_kept_under_another_name(write, out):
    tfrkit.extract(write([{"image": [picture()], "file_name": ["../x"]}]), out)
    assert metadata(out) == [{"file_name": "000000-image.png", "file_name_1": "../x"}]


def test_labels_cannot_leave_the_folder_or_share_a_name(write, out, tmp_path):
    labels = ["../up", "/etc", "..", ".", "", "a/b", "a_b", "A_B", "metadata.jsonl", "é" * 300]
    labels += ["é" * 301, "nul\0", "\x1b[2J", b"\xff", b"\xfe", "unlabelled"]
    rows = [{"image": [picture(shade=at)], "label": [text]} for at, text in enumerate(labels)]
    rows.append({"image": [picture(shade=99)]})
    tfrkit.extract(write(rows), out, by="label")
    assert stored(out) == [row["image"][0] for row in rows]
    assert len({path.name.casefold() for path in out.iterdir() if path.is_dir()}) == len(rows)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.tfrecord", "out"]


def test_feature_names_that_clean_up_alike_get_separate_files(write, out):
    row = {name: [picture(shade=at)] for at, name in enumerate(["../a", ".._a", "..\\a", "..?A"])}
    tfrkit.extract(write([row]), out)
    assert sorted(stored(out)) == sorted(image for [image] in row.values())
    assert len({path.name.casefold() for path in out.iterdir()}) == 5


def test_select_picks_features_and_by_is_read_all_the_same(write, out):
    row = {"left": [picture()], "right": [picture(shade=1)], "label": [7], "other": [1]}
    assert tfr("extract", write([row]), "-o", out, "--select", "left", "--by", "label").status == 0
    assert metadata(out) == [{"file_name": "7/000000-left.png", "label": 7}]


def test_by_an_unknown_feature_writes_nothing(write, out):
    result = tfr("extract", write([{"image": [picture()]}]), "-o", out, "--by", "lable")
    assert (result.status, out.exists()) == (2, False)
    assert "'lable'" in result.err


def test_by_an_unknown_feature_is_refused_before_any_blob_is_sought(write, out):
    with pytest.raises(tfrkit.Error, match="no record has a feature called 'lable'"):
        tfrkit.extract(write([{"label": [1]}]), out, by="lable")


@pytest.mark.parametrize(
    ("label", "folder"),
    [("कुत्ता", "कुत्ता"), ("a" * 119 + ".b", "a" * 119 + "_"), (float("nan"), "NaN"), (-1, "-1")],
)
def test_a_folder_is_named_like_its_label(write, out, label, folder):
    tfrkit.extract(write([{"image": [picture()], "label": [label]}]), out, by="label")
    assert metadata(out)[0]["file_name"] == f"{folder}/000000-image.png"


def test_labels_that_start_alike_are_numbered_in_turn(write, out):
    rows = [{"image": [picture()], "label": ["x" * 120 + end]} for end in "abc"]
    tfrkit.extract(write(rows), out, by="label")
    assert [line["file_name"].split("/")[0][120:] for line in metadata(out)] == ["", "~2", "~3"]


def test_a_messages_floats_keep_their_own_digits(tmp_path, out):
    payload = event(1, ("loss", single(2, 0.1)), ("input", field(4, field(4, picture()))))
    tfrkit.extract(write_records(tmp_path / "in", [payload]), out)
    [line] = metadata(out)
    assert (line["summary"]["value"][0]["simple_value"], line["wall_time"]) == (0.1, 1.6e9 + 1)


def test_a_frame_comes_with_its_own_step_and_class_name(tmp_path, out):
    tfrkit.extract(write_robot(tmp_path / "robot", (2, 3)), out, by="outcome")
    frames = [robot_row(*pair)["steps/observation/image"] for pair in ((0, 2), (1, 3))]
    assert stored(out) == frames[0] + frames[1]
    last = metadata(out)[-1]
    assert last["file_name"] == "success/000001-steps_observation_image-0002.png"
    assert (last["steps/action"], last["steps/is_last"], last["episode_id"]) == ([1, 2], True, 1)


def test_a_frame_of_a_list_comes_with_its_own_values(write, out):
    rows = [
        {"frames": [picture("PNG")] * n, "label": [*range(n)], "xy": [0.5] * 2 * n, "size": [4, 5]}
        for n in (2, 3)
    ]
    tfrkit.extract(write(rows), out, by="label")
    lines = metadata(out)
    assert [line.pop("file_name")[0] for line in lines] == [*"01012"]
    assert lines == [{"label": n, "size": [4, 5], "xy": [0.5, 0.5]} for n in (0, 1, 0, 1, 2)]


def test_a_frame_of_a_declared_sequence_goes_by_its_own_class(tmp_path, out):
    clip = tfds.sequence(
        {"image": tfds.image(), "pose": tfds.label(2), "at": tfds.tensor("int32", 2)}
    )
    row = {"clip/image": [picture("PNG")] * 2, "clip/pose": [1, 0], "clip/at": [1, 2, 3, 4]}
    declared = {"clip": clip, "size": tfds.tensor("int32", 2)}
    labels = {"clip-pose": ["sit", "stand"]}
    tfds.write_tfds(tmp_path / "in", declared, [row | {"size": [8, 9]}], labels=labels)
    tfrkit.extract(tmp_path / "in", out, by="clip/pose")
    assert [[*line.values()] for line in metadata(out)] == [
        ["stand/000000-clip_image.png", [1, 2], 1, [8, 9]],
        ["sit/000000-clip_image-0001.png", [3, 4], 0, [8, 9]],
    ]


def test_an_episodes_frames_become_one_video_at_the_folders_rate(tmp_path, out):
    av = needs.module("av")
    robot = write_robot(tmp_path / "in", (3, 5))
    (robot / "metadata.json").write_text('{"fps": 4}')
    result = tfr("extract", robot, "-o", out, "--video", "--by", "outcome")
    assert (result.status, result.err.count("changes its pixels")) == (0, 1)
    line = metadata(out)[1]
    assert line["file_name"] == "success/000001-steps_observation_image.mp4"
    assert line["steps/is_last"] == [False] * 4 + [True]
    with av.open(str(out / line["file_name"])) as video:
        assert video.streams.video[0].average_rate == 4
        greys = [frame.to_ndarray(format="rgb24").mean() for frame in video.decode(video=0)]
    assert greys == pytest.approx([10, 11, 12, 13, 14], abs=2)


def test_what_video_cannot_hold_stays_as_files(write, out):
    needs.module("av")
    depth = tfds.encoded(np.full((2, 2), 60_000, np.uint16))
    with pytest.warns(tfrkit.LossWarning, match="'depth': it stays as files"):
        tfrkit.extract(write([{"depth": [depth] * 2, "photo": [picture("PNG")]}]), out, video=True)
    assert sorted(stored(out)) == sorted([depth, depth, picture("PNG")])


def test_a_feature_list_gives_a_file_for_each_step(tmp_path, out):
    frames = [picture(shade=1), picture(shade=2)]
    payload = sequence_example({"id": [5]}, {"f": [[each] for each in frames], "t": [[10], [20]]})
    tfrkit.extract(write_records(tmp_path / "in", [payload]), out)
    assert stored(out) == frames
    assert [(line["id"], line["t"]) for line in metadata(out)] == [(5, 10), (5, 20)]


NESTED = {
    "unknown message": lambda image: [number(7, 3) + field(9, field(2, image) + number(1, 4))],
    "event": lambda image: [FIRST_EVENT, event(1, ("input", field(4, field(4, image))))],
    "example in an example": lambda image: [example({"inner": [example({"image": [image]})]})],
    "string tensor": lambda image: [tfrkit.serialize_tensor([image])],
    "tensor in an example": lambda image: [example({"t": [tfrkit.serialize_tensor(image)]})],
    "bare payload": lambda image: [image],
}


@pytest.mark.filterwarnings("ignore:no blob was found", "ignore:these records are protobuf")
@pytest.mark.filterwarnings("ignore:.*the files inside")
@pytest.mark.parametrize("payloads", NESTED.values(), ids=NESTED)
def test_images_are_found_inside_other_messages(tmp_path, out, payloads):
    tfrkit.extract(write_records(tmp_path / "in", payloads(picture("JPEG"))), out)
    assert stored(out) == [picture("JPEG")]


def test_leaving_out_the_rest_of_a_serialized_value_is_told_once(tmp_path, out):
    outer = example({"inner": [example({"image": [picture()], "label": [3]})]})
    with pytest.warns(tfrkit.LossWarning, match="feature 'inner': .*not the rest") as told:
        tfrkit.extract(write_records(tmp_path / "in", [outer, outer]), out)
    assert len(told) == 1


def test_with_a_proto_the_fields_go_by_name(tmp_path, out):
    needs.module("grpc_tools")
    proto = tmp_path / "frame.proto"
    proto.write_text(
        'syntax = "proto3"; message Frame { message Camera { string name = 1; bytes image = 2; }'
        " repeated Camera cameras = 4; }"
    )
    path = write_records(tmp_path / "in", [field(4, field(1, b"front") + field(2, picture()))])
    tfrkit.extract(path, out, record="Frame", proto=proto, by="cameras/name")
    assert metadata(out) == [
        {"file_name": "front/000000-cameras-0000-image.png", "cameras": [{"name": "front"}]}
    ]


def test_long_binary_data_is_a_blob_and_long_text_is_not(write, out):
    data = np.random.default_rng(0).bytes(100)
    tfrkit.extract(write([{"data": [data], "page": ["<svg>" * 100]}]), out)
    assert stored(out) == [data]
    assert metadata(out)[0]["page"] == "<svg>" * 100


def test_damage_stops_it_and_leaves_nothing_unless_it_is_skipped(out):
    data = frame(*[example({"image": [picture(shade=shade)]}) for shade in range(2)])[:-9]
    assert (tfr("extract", "-o", out, stdin=data).status, out.exists()) == (1, False)
    result = tfr("extract", "-o", out, "--skip-damaged", "--json", stdin=data)
    assert (result.status, result.lines[0]["files"], len(result.lines[0]["faults"])) == (3, 1, 1)
    assert stored(out) == [picture()]


def test_a_folder_that_holds_files_needs_force(write, out):
    path = write([{"image": [PIXELS.tobytes()]}])
    out.mkdir()
    (out / "mine").write_text("kept")
    assert tfr("extract", path, "-o", out).status == 2
    assert tfr("extract", path, "-o", out, "--force").status == 0
    assert ((out / "mine").read_text(), stored(out)) == ("kept", [PIXELS.tobytes()])
