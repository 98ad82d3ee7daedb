import math
import struct

import pytest

from support.examples import Empty, example, sequence_example, write_examples
from support.inspecting import tfr
from support.records import frame

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 640, 480) + bytes(52_000)
TENSOR = bytes.fromhex("080312041202080222080100000002000000")


def show(*arguments, **options):
    """Each feature's lines, as a dict."""
    result = tfr("show", *arguments, **options)
    assert result.status == 0, result.err
    blocks = [block.splitlines() for block in result.out.split("\n\n")[:-1]]
    return {
        name.removeprefix("Feature: "): dict(line[3:].split(": ", 1) for line in lines)
        for name, *lines in blocks
    }


def show_row(row, *arguments):
    return show(*arguments, data=frame(example(row)))


def test_each_feature_takes_four_lines_and_an_empty_one():
    row = {"x": [-5.25, 3.5, 0.1, -1.0], "id": ["é"], "n": [2**63 - 1]}
    assert tfr("show", data=frame(example(row))).out == (
        "Feature: id\n - Value: ['é']\n - Shape: (1,)\n - DataType: string\n\n"
        "Feature: n\n - Value: [9223372036854775807]\n - Shape: (1,)\n - DataType: int64\n\n"
        "Feature: x\n - Value: [-5.25 3.5 0.1 -1.]\n - Shape: (4,)\n - DataType: float32\n\n"
    )


def test_no_kind_and_empty_lists_are_shown_apart():
    shown = show_row({"a": None, "b": Empty("bytes"), "c": Empty("float")})
    assert [[*lines.values()] for lines in shown.values()] == [
        ["(no kind)", "(0,)", "none"],
        ["[]", "(0,)", "string"],
        ["[]", "(0,)", "float32"],
    ]


def test_long_values_are_shortened_unless_full():
    row = {"list": [*range(2000)], "text": ["x" * 5000], "blob": [b"\xfe" * 5000], "png": [PNG]}
    short, full = show_row(row), show_row(row, "--full")
    assert short["list"]["Value"] == "[0 1 2 ... 1997 1998 1999]"
    assert all(len(lines["Value"]) < 300 for lines in short.values())
    assert full["list"]["Value"] == f"[{' '.join(map(str, range(2000)))}]"
    assert [full[name]["Value"] for name in ("text", "png")] == [repr(["x" * 5000]), repr([PNG])]


def test_images_tensors_and_raw_pixels_are_said_to_be_so():
    row = {"png": [PNG], "tensor": [TENSOR], "raw": [bytes(12)], "name": ["twelve bytes"]}
    shown = show_row(row | {"shape": [2, 2, 3]})
    assert shown["png"]["Value"] == "[<PNG 640x480, 52 kB>]"
    assert shown["tensor"]["Value"] == "[<serialized tensor, int32 (2,), 18 B>]"
    assert shown["raw"]["Value"] == "[<raw pixels 2x2x3 (by shape), 12 B>]"
    assert shown["name"]["Value"] == "['twelve bytes']"


def test_files_inside_a_message_are_named_as_extract_finds_them():
    shown = show_row({"frame": [example({"left": [PNG], "right": [PNG]})]})
    described = "serialized message with PNG 640x480 and 1 more inside, 104 kB"
    assert shown["frame"]["Value"] == f"[<{described}>]"


def test_tensor_is_not_taken_for_raw_values_that_a_shape_beside_it_would_fit():
    shown = show_row({"tensor": [TENSOR], "shape": [9]})
    assert shown["tensor"]["Value"] == "[<serialized tensor, int32 (2,), 18 B>]"


def test_waymo_motion_gets_true_shapes():
    shapes = {
        "state/id": (128,),
        "state/past/x": (128, 10),
        "state/current/x": (128, 1),
        "state/future/valid": (128, 80),
        "roadgraph_samples/xyz": (30000, 3),
        "roadgraph_samples/id": (30000, 1),
        "traffic_light_state/past/state": (10, 16),
        "traffic_light_state/future/timestamp_micros": (80,),
        "path_samples/xyz": (45, 800, 3),
        "path_samples/on_route": (45, 1),
    }
    row = {name: [0.0] * math.prod(shape) for name, shape in shapes.items()}
    shown = show_row(row | {"state/past/y": [0.0] * 7})
    assert "True shape" not in shown.pop("state/past/y")
    assert {name: lines["True shape"] for name, lines in shown.items()} == {
        name: str(shape) for name, shape in shapes.items()
    }


def test_one_name_like_waymos_is_not_enough():
    assert "True shape" not in show_row({"state/id": [0.0] * 128})["state/id"]


def test_tfds_features_get_their_declared_shapes(corpus):
    action = show("--split", "val", corpus / "tfds/bridge_dataset/1.0.0")["steps/action"]
    steps = int(action["Shape"].strip("(,)")) // 7
    assert action["True shape"] == f"({steps}, 7) float32"


def test_feature_lists_are_nested():
    lists = {"even": [[1, 2], [3, 4]], "ragged": [["a"], None], "none": []}
    shown = show(data=frame(sequence_example({"id": [1]}, lists)))
    assert [[*lines.values()] for lines in shown.values()] == [
        ["[[1 2] [3 4]]", "(2, 2)", "int64"],
        ["[1]", "(1,)", "int64"],
        ["[]", "(0,)", "none"],
        ["[['a'] (no kind)]", "(2, None)", "string"],
    ]


def test_index_counts_across_files(tmp_path):
    for shard in range(2):
        write_examples(tmp_path / str(shard), [{"n": [shard * 3 + n]} for n in range(3)])
    assert show("-i", 4, tmp_path)["n"]["Value"] == "[4]"
    beyond = tfr("show", "-i", 6, tmp_path)
    assert (beyond.status, beyond.out) == (2, "")
    assert "no record 6" in beyond.err


def test_output_is_saved_and_never_replaces_by_chance(tmp_path):
    data, saved = write_examples(tmp_path / "data", [{"n": [1]}]), tmp_path / "saved.txt"
    assert tfr("show", "-o", saved, data).out == ""
    assert saved.read_text() == tfr("show", data).out
    assert tfr("show", "-o", saved, data).status == 2
    assert tfr("show", "-o", saved, "--force", data).status == 0
    assert tfr("show", "-o", data, "--force", data).status == 2


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("paddle/data_bin_part", "slot_0"),
        ("events/lingvo/events.out.tfevents.test", "wall_time"),
        ("bigdl/text.tfrecord", "payload"),
        ("bigdl/test.pb", "node/0/name"),
    ],
)
def test_other_record_types_are_shown_leaf_by_leaf(corpus, path, name):
    assert [*show(corpus / path)[name]] == ["Value", "Shape", "DataType"]
