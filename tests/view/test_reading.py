"""Logs, episodes, driving data, media and damage in a real browser."""

import io
import math
import re

import numpy as np
import pytest

from support import needs
from support.examples import example, write_examples
from support.media import picture, sound
from support.messages import FIRST_EVENT, double, event, example_list, number, single
from support.records import field, frame, write_bytes, write_records
from support.tfds import dataset, encoded, image, sequence, tensor, text, write_robot, write_tfds
from support.viewer import viewing, widths

expect = needs.module("playwright.sync_api").expect

NOISE = np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)
BLOBS = [
    {"pictures": [picture(), encoded(np.zeros((60, 10, 3), np.uint8))]},
    {"raw": [NOISE.tobytes() * 2], "raw/shape": [40, 40, 6]},
    {"image": [encoded(NOISE, "JPEG")[:-300]]},
    {"image": [picture()[:40]], "clip": [sound()[:30]]},
    {"clip": [sound(60)]},
]


@pytest.fixture(scope="module")
def blobs(tmp_path_factory):
    with viewing(write_examples(tmp_path_factory.mktemp("view") / "blobs", BLOBS)) as viewer:
        yield viewer


def test_each_picture_of_a_list_has_its_own_shape(visit, blobs):
    page = visit(blobs, "#record=0")
    for step, (width, height) in enumerate([(30, 20), (10, 60)]):
        page.get_by_role("slider").fill(str(step))
        expect(page.locator("figcaption")).to_contain_text(f"{width} × {height}")
        drawn = page.locator(".player img").bounding_box()
        assert drawn["width"] / drawn["height"] == pytest.approx(width / height, rel=0.02)


def test_six_channels_are_six_pictures(visit, blobs):
    page = visit(blobs, "#record=1")
    expect(page.locator("figcaption code")).to_have_text([f"raw, channel {n}" for n in range(6)])
    served = page.request.get(page.locator("figure img").last.evaluate("image => image.src"))
    shown = needs.module("PIL.Image").open(io.BytesIO(served.body()))
    stored = np.frombuffer(BLOBS[1]["raw"][0], np.uint8).reshape(40, 40, 6)
    assert np.array_equal(shown, stored[..., 5])


def test_a_broken_image_or_sound_is_named(visit, blobs):
    page = visit(blobs, "#record=2")
    expect(page.locator("figcaption")).to_contain_text("Broken JPEG image")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".absence")).to_contain_text(["Broken PNG image", "Broken WAV sound"])


def test_sound_can_seek(visit, blobs):
    audio = visit(blobs, "#record=4").locator("audio")
    expect(audio).to_have_js_property("duration", 60)
    audio.evaluate(
        "audio => new Promise(done => { audio.onseeked = done; audio.currentTime = 45 })"
    )
    expect(audio).to_have_js_property("currentTime", 45)


@pytest.mark.parametrize(
    ("header", "status", "span"),
    [
        ("bytes=4-9", 206, slice(4, 10)),
        ("bytes=900000-", 206, slice(900_000, None)),
        ("bytes=-5", 206, slice(-5, None)),
        ("bytes=9999999-", 416, slice(0)),
        ("bytes=0-1,5-6", 200, slice(None)),
    ],
)
def test_a_range_of_a_value_is_served(blobs, header, status, span):
    response = blobs.get("/value", {"Range": header}, record=4, key='[false,null,"clip",0]')
    assert (response.status, response.body) == (status, BLOBS[4]["clip"][0][span])


def encoded_by_ffmpeg(container, codec):
    """One second of it."""
    av, file = needs.module("av"), io.BytesIO()
    with av.open(file, "w", format=container) as output:
        if container in ("mp3", "flac"):
            stream = output.add_stream(codec, rate=16000, layout="mono")
            frames = [av.AudioFrame.from_ndarray(np.ones((1, 16000), np.int16), layout="mono")]
            frames[0].sample_rate = 16000
        else:
            stream = output.add_stream(codec, rate=5, width=40, height=40)
            frames = [av.VideoFrame.from_ndarray(NOISE) for _ in range(5)]
        for each in (*frames, None):
            output.mux(stream.encode(each))
    return file.getvalue()


def test_mp3_flac_and_video_play(visit, tmp_path):
    codecs = {"mp3": "libmp3lame", "flac": "flac", "mp4": "libx264", "webm": "libvpx-vp9"}
    row = {name: [encoded_by_ffmpeg(name, codec)] for name, codec in codecs.items()}
    page = visit(write_examples(tmp_path / "in", [row]), "#record=0")
    for name, tag in (("mp3", "audio"), ("flac", "audio"), ("mp4", "video"), ("webm", "video")):
        player = page.locator("figure", has_text=name).locator(tag)
        player.evaluate("player => { player.muted = true; return player.play() }")
        assert player.evaluate("player => player.duration") == pytest.approx(1, abs=0.25)


def test_a_dataset_in_a_bucket_is_shown_and_searched(visit, s3, tmp_path):
    for path in write_robot(tmp_path, (3, 1, 5, 4), shards=2).iterdir():
        s3.put(f"robot/{path.name}", path.read_bytes())
    page = visit(s3.url("robot"), "#feature=outcome&test=is&value=success")
    expect(page.locator("#matches")).to_have_text("2 matches in 4 records")
    expect(page.locator(".saving code")).to_contain_text(s3.url("robot"))
    assert widths(page.locator(".card img")) == [8, 8]


def test_an_episode_shows_every_camera_and_all_of_a_step(visit, tmp_path):
    task = "pick up the block and " * 20 + "stop"
    steps = {"action": tensor("float32", 14), "instruction": text(), "is_last": tensor("bool")}
    steps |= {"wrists": sequence(image(20, 30, 3), 2), "top": image(20, 30, 3)}
    row = {
        "steps/action": list(map(float, range(42))),
        "steps/instruction": [task] * 3,
        "steps/is_last": [0, 0, 1],
        "steps/wrists/ragged_flat_values": [picture()] * 6,
        "steps/wrists/ragged_row_lengths_0": [2] * 3,
        "steps/top": [picture()] * 3,
    }
    page = visit(write_tfds(tmp_path, {"steps": dataset(steps)}, [row] * 2), "#record=0")
    expect(page.locator(".player img")).to_have_count(3)
    assert page.locator(".player img").last.bounding_box()["width"] > 380
    instruction = page.locator(".task .now")
    expect(instruction).to_have_text(task)
    assert instruction.evaluate("now => now.scrollWidth <= now.clientWidth")

    page.get_by_role("slider").fill("1")
    page.keyboard.press(".")
    expect(page.locator(".keyed")).to_have_text([f"{value}.0" for value in range(28, 42)])
    page.get_by_role("slider").click()
    page.keyboard.press("ArrowRight")
    expect(page.locator("h2")).to_have_text("Record 1")


def test_logs_open_as_curves_of_each_run_over_its_steps(visit, tmp_path):
    runs = {"a": [(0, 4.0), (10, 2.0), (100, 0.0)], "b": [(50, 1.0), (60, math.nan)]}
    runs["long"] = [(step, float(step == 1234)) for step in range(5000)]
    for run, points in runs.items():
        tag = "spike" if run == "long" else "loss"
        events = [event(step, (tag, single(2, value))) for step, value in points]
        (tmp_path / run).mkdir()
        write_records(tmp_path / run / "events.out.tfevents.1", [FIRST_EVENT, *events])
    page = visit(tmp_path)
    expect(page.locator("h2")).to_have_text("2 tags in 3 runs")
    expect(page.locator(".runs .keyed")).to_have_text(list(runs))
    loss, spike = page.locator(".curve").all()
    paths = [path.get_attribute("d") for path in loss.locator("path").all()]
    assert paths == ["M0 0h0L0.1 0.5L1 1", "M0.5 0.75h0"]
    expect(loss).to_contain_text("1 NaN or infinite")
    assert "L0.2468 0L" in spike.locator("path").get_attribute("d")

    loss.get_by_role("link").click()
    expect(page.locator("tbody tr")).to_have_count(5)
    first = ["#", "summary/value/tag", "step", "summary/value/simple_value", "wall_time"]
    assert page.locator("thead th").all_text_contents()[:5] == first


def test_a_waymo_frame_shows_its_cameras_by_name_with_their_boxes(visit, tmp_path):
    cameras = b"".join(field(4, number(1, name) + field(2, picture())) for name in (1, 4))
    box = double(1, 15) + double(2, 5) + double(5, 12) + double(4, 4)
    labels = field(8, number(1, 4) + field(2, field(1, box) + number(3, 2)))
    payload = field(1, field(1, b"drive")) + number(2, 1500) + cameras + labels
    page = visit(write_records(tmp_path / "in", [payload]), "#record=0")
    expect(page.locator("figcaption code")).to_have_text(["FRONT", "SIDE_LEFT"])
    expect(page.locator(".box")).to_have_text(["pedestrian"])
    side = page.locator("figure").last
    whole, drawn = (side.locator(part).bounding_box() for part in ("img", ".box"))
    edges = [drawn["x"] - whole["x"], drawn["y"] - whole["y"], drawn["width"], drawn["height"]]
    assert np.array(edges) * 30 / whole["width"] == pytest.approx([9, 3, 12, 4], abs=0.1)


def test_a_waymo_scenario_is_drawn_from_above(visit, tmp_path):
    car = single(5, 4) + single(6, 2) + single(8, math.pi / 2) + number(11, 1)
    states = [double(2, 100) + double(3, y) + car for y in range(50, 70)] + [number(11, 0)]
    track = field(2, number(2, 1) + b"".join(field(3, state) for state in states))
    lane = b"".join(field(8, double(1, x) + double(2, 50)) for x in (90, 110))
    payload = double(1, 0.1) + track + field(5, b"id") + field(8, field(3, lane))
    page = visit(write_records(tmp_path / "in", [payload]), "#record=0")
    expect(page.locator(".legend")).to_have_text("vehicle")
    bounds = "path => ['x', 'y', 'width', 'height'].map(side => path.getBBox()[side])"
    road, trail, agent = (path.evaluate(bounds) for path in page.locator(".map-view path").all())
    assert [road[2:], trail[2:], agent[2:]] == [[20, 0], [0, 19], [2, 4]]
    assert road[1] == trail[1] + 19 == agent[1] + 2
    expect(page.locator(".feature", has_text="center_y")).to_contain_text("float64 [21]")


def test_a_long_branch_is_fetched_when_it_is_opened(visit, tmp_path):
    listed = example_list([example({"a": [f"item {n}"]}) for n in range(40)], example({"q": [1]}))
    page = visit(write_records(tmp_path / "in", [listed]), "#record=0")
    page.locator("summary", has_text="examples").click()
    expect(page.locator(".branch .item").last).to_have_text("item 39")


def test_the_list_marks_where_records_were_lost(visit, tmp_path):
    payloads = [example({"id": [number]}) for number in range(6)]
    damaged = bytearray(frame(*payloads)[:-2])
    damaged[len(frame(*payloads[:2])) + 15] ^= 1
    page = visit(write_bytes(tmp_path / "in", damaged))
    expect(page.locator("tbody tr")).to_have_text(
        ["00", "11", re.compile("record 2"), "23", "34", re.compile("record 5")]
    )


def test_a_missing_shard_is_marked_in_its_own_split_only(visit, tmp_path):
    folder = write_robot(tmp_path, {"train": (1, 1, 1), "val": (1, 1, 1)}, shards=3)
    (folder / "toy-train.tfrecord-00001-of-00003").unlink()
    page = visit(folder, "#split=train")
    expect(page.locator(".gallery > *")).to_contain_text(["#0", "shard is missing", "#1"])
    expect(page.locator("#damage")).to_be_visible()
    page.get_by_label("Split").select_option("val")
    expect(page.locator("#count")).to_have_text("3 records")
    expect(page.locator("#damage")).to_be_hidden()
    expect(page.locator(".gap")).to_have_count(0)


def test_one_record_is_not_called_records(visit, tmp_path):
    path = write_records(tmp_path / "in", [example({"a": [1]}), b"\xff"])
    with viewing("-r", "example", path) as viewer:
        heading = visit(viewer, "#view=overview").locator("h2", has_text="Features")
        expect(heading).to_have_text("Features from the first 1 record")
