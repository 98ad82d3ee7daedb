import gzip
import io
import socket
import struct
import time
import wave

import numpy as np
import pytest

import tfrkit

from support import needs, posix
from support.command import ON_WINDOWS, tfr
from support.examples import example, write_examples
from support.media import PIXELS, picture
from support.messages import FLOAT, event, float_tensor, floats, predict_log, single, tensor
from support.records import frame, write_bytes, write_records
from support.tfds import audio, box, image, label, sequence, write_robot, write_tfds
from support.viewer import viewing

Image = needs.module("PIL.Image")

INPUT = "predict_log/request/inputs/x"
HUGE = picture()[:16] + struct.pack(">II", 60_000, 60_000) + picture()[24:]
BLOBS = {
    "channels_first": [PIXELS.transpose(2, 0, 1).tobytes()],
    "channels_first/shape": [3, 20, 30],
    "html": [b"<html><script>alert(1)</script>"],
    "huge": [HUGE],
    "pdf": [b"%PDF-1.7 ..."],
    "svg": [b'<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>'],
    "tensor": [tfrkit.serialize_tensor(PIXELS)],
    "tiff": [picture("TIFF")],
}


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    with viewing(write_examples(tmp_path_factory.mktemp("view") / "blobs", [BLOBS])) as running:
        yield running


def shown(viewer, name):
    return viewer.get("/value", key=f'[false,null,"{name}",0]', shown=1)


def finished(viewer, **query):
    while not (overview := viewer.json("/overview", features=1, **query))["finished"]:
        time.sleep(0.05)
    return overview


def column(page, name):
    return [c["text"] for record in page["records"] for c in record["cells"] if c["name"] == name]


@pytest.mark.parametrize("route", ["/", "/overview", "/page", "/record", "/value"])
@pytest.mark.parametrize("token", ["", "wrong", "é"])
def test_nothing_of_the_dataset_is_served_without_the_token(viewer, route, token):
    assert viewer.get(route, token=token).status == 403


@pytest.mark.parametrize("host", ["site.example", "127.0.0.1.site.example", "192.0.2.1", ""])
def test_a_foreign_host_header_is_refused(viewer, host):
    assert viewer.get("/page", {"Host": f"{host}:{viewer.port}"}).status == 403


def test_a_tunnel_from_another_port_is_let_in(viewer):
    assert viewer.get("/page", {"Host": "localhost:1234"}).status == 200


@pytest.mark.parametrize("route", ["/static/../server.py", "/static/%2e%2e/page", "/static//x"])
def test_only_the_pages_own_files_are_served(viewer, route):
    assert viewer.get(route, token="").status == 404


def test_every_answer_forbids_foreign_and_inline_code(viewer):
    for response in (viewer.get("/"), shown(viewer, "tiff"), viewer.get("/", token="")):
        policy = response.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'; script-src 'self';")
        assert response.headers["X-Content-Type-Options"] == "nosniff"


@pytest.mark.parametrize("name", ["html", "svg", "pdf"])
def test_a_blob_that_could_run_is_only_a_download(viewer, name):
    response = shown(viewer, name)
    assert response.headers["Content-Type"] == "application/octet-stream"
    assert response.headers["Content-Disposition"].startswith("attachment")
    assert response.body == BLOBS[name][0]


def test_an_oversized_image_is_refused_by_its_header(viewer):
    response = shown(viewer, "huge")
    assert response.status == 422
    assert "limit of 64 megapixels" in response.body.decode()


@pytest.mark.parametrize("name", ["channels_first", "tensor", "tiff"])
def test_pixels_that_a_browser_cannot_read_come_as_png(viewer, name):
    served = Image.open(io.BytesIO(shown(viewer, name).body), formats=["PNG"])
    assert np.array_equal(served.convert("RGB"), PIXELS)


@pytest.mark.parametrize(
    ("route", "query"),
    [
        ("/record", {"record": 1}),
        ("/record", {"record": -1}),
        ("/page", {"start": "9" * 5000}),
        ("/page", {"split": "none"}),
        ("/page", {"feature": "a", "test": "none"}),
        ("/value", {"key": "{"}),
        ("/value", {"key": '[false,null,"svg",7]'}),
    ],
)
def test_a_request_for_what_is_not_there_gets_a_message(viewer, route, query):
    response = viewer.get(route, **query)
    assert (response.status, response.headers.get_content_type()) == (404, "text/plain")


def test_a_port_in_use_is_named():
    needs.module("uvicorn")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = tfr("view", "--no-browser", "--port", port, stdin=frame(example({"a": [1]})))
    assert result.status == 4
    assert f"port {port}: {'' if ON_WINDOWS else 'Address already in use.'}" in result.err
    assert "Unknown" not in result.err


@posix.signals
def test_records_have_the_same_numbers_before_and_after_counting(tmp_path):
    payloads = [example({"id": [number], "pad": ["x" * 5000]}) for number in range(1500)]
    damaged = bytearray(frame(*payloads[:1000]))
    damaged[len(frame(*payloads[:300])) + 100] ^= 1
    first = write_bytes(tmp_path / "a", damaged)
    second = write_bytes(tmp_path / "b", gzip.compress(frame(*payloads[1000:])))
    intact = [str(number) for number in range(1500) if number != 300]
    expected = intact + intact[999:]
    with viewing(first, second, second) as viewer:
        for _ in range(2):
            for start in (0, 290, 640, 990, 1490, 1990):
                page = viewer.json("/page", start=start, count=20)
                assert column(page, "id") == expected[start : start + 20]
            overview = finished(viewer)
        assert [file["records"] for file in overview["files"]] == [999, 500, 500]
        assert "record 300" in overview["damage"][0]
    assert viewer.status == 3


def test_filters_compare_values_as_their_own_type(tmp_path):
    rows = [
        {"id": [2**62], "x": [0.1], "name": ["Red fox"]},
        {"id": [2**62 + 1], "x": [float("nan"), 5.0], "name": ["fox"]},
    ]
    expected = {
        ("id", "is", 2**62 + 1): [1],
        ("id", "is", 10**30): [],
        ("id", "is", "fox"): [],
        ("x", "is", "0.1"): [0],
        ("x", "is", "NaN"): [1],
        ("x", "above", 1): [1],
        ("x", "below", 1): [0],
        ("name", "is", "fox"): [1],
        ("name", "contains", "RED"): [0],
    }
    with viewing(write_examples(tmp_path / "in", rows)) as viewer:
        for (feature, test, value), numbers in expected.items():
            page = viewer.json("/page", feature=feature, test=test, value=value)
            assert [record["number"] for record in page["records"]] == numbers


@pytest.mark.parametrize(
    ("payload", "name"),
    [
        (event(1, ("loss", single(2, 0.1))), "summary/value/simple_value"),
        (predict_log({"x": tensor(FLOAT, [1], floats(5, 0.1))}), f"{INPUT}/float_val"),
        (predict_log({"x": float_tensor([], 0.1)}), f"{INPUT}/tensor_content"),
    ],
    ids=["single", "repeated in a map", "packed in a tensor"],
)
def test_a_messages_floats_are_shown_and_found_with_their_own_digits(tmp_path, payload, name):
    with viewing(write_records(tmp_path / "in", [payload])) as viewer:
        assert column(viewer.json("/page", feature=name, value="0.1"), name) == ["0.1"]
        assert b'"numbers": ["0.1"]' in viewer.get("/record").body


def test_a_page_ends_early_where_small_records_stand_for_large_tensors(tmp_path):
    path = write_records(tmp_path / "in", [tensor(FLOAT, [7_000_000], floats(5, 1.0))] * 3)
    with viewing("-r", "tensor", path) as viewer:
        page = viewer.json("/page")
    assert (len(page["records"]), page["next"]) == (1, 1)


def test_a_record_that_does_not_decode_hides_no_others(tmp_path):
    path = write_bytes(tmp_path / "in", frame(example({"a": [1]}), b"\xff", example({"a": [1]})))
    with path.open("rb") as pipe, viewing("-r", "example", stdin=pipe) as viewer:
        assert [bool(r["error"]) for r in viewer.json("/page")["records"]] == [False, True, False]
        assert column(viewer.json("/page", feature="a", value=1), "a") == ["1", "1"]
        overview = finished(viewer)
        assert (overview["records"], overview["measured"]) == (3, 1)
        assert "record 1" in overview["error"]


def test_records_are_counted_past_the_limit_on_features(tmp_path):
    rows = [{f"{row}/{at}": None for at in range(26_000)} for row in range(5)]
    with viewing("-r", "example", write_examples(tmp_path / "in", rows)) as viewer:
        while not (overview := viewer.json("/overview"))["finished"]:
            time.sleep(0.05)
    assert (overview["counted"], overview["records"]) == (True, 5)
    assert "features" in overview["error"]


def test_every_split_is_covered_and_a_missing_shard_is_damage(tmp_path):
    folder = write_robot(tmp_path / "robot", {"train": (1, 2, 3, 4), "test": (2, 2)}, shards=2)
    (folder / "toy-test.tfrecord-00001-of-00002").unlink()
    with viewing(folder) as viewer:
        overview = finished(viewer, split="test")
        assert (sorted(overview["splits"]), overview["records"]) == (["test", "train"], 1)
        assert "00001-of-00002: this shard is missing" in overview["damage"][0]
        page = viewer.json("/page", split="train", feature="outcome", value="success")
        assert column(page, "episode_id") == ["1", "3"]


def test_tfds_boxes_labels_and_samples_follow_their_declarations(tmp_path):
    objects = sequence({"a": box("REL_YXYX"), "b": box("XYWH"), "label": label(2)})
    declared = {"image": image(), "objects": objects, "speech": audio(8000)}
    row = {
        "image": [picture()],
        "objects/a": [0.25, 0.5, 0.75, 1.0],
        "objects/b": [15.0, 5.0, 15.0, 10.0],
        "objects/label": [1],
        "speech": [0, 1000, -32767],
    }
    folder = write_tfds(tmp_path, declared, [row], labels={"objects-label": ["cat", "dog"]})
    with viewing(folder) as viewer:
        still, speech = viewer.json("/record")["reels"]
        assert still["boxes"] == [{"edges": [0.5, 0.25, 1.0, 0.75], "label": "dog"}] * 2
        body = viewer.get("/value", key=speech["frames"][0]["key"], shown=1).body
    with wave.open(io.BytesIO(body)) as sound:
        assert sound.getframerate() == 8000
        assert np.frombuffer(sound.readframes(9), np.int16).tolist() == row["speech"]


@posix.names
def test_escape_sequences_in_a_files_name_do_not_reach_the_terminal(tmp_path):
    with viewing(write_bytes(tmp_path / "\x1b[2J", frame(example({"a": [1]}))[:-1])) as viewer:
        assert finished(viewer)["faults"] == 1
    assert "\\x1b[2J" in viewer.err
    assert "\x1b" not in viewer.err
