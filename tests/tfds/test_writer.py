import copy
import json
import pickle
import warnings

import numpy as np
import pytest

import tfrkit
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import open_reader
from tfrkit.tfds import ClassLabel, Image, TensorInfo, Writer
from tfrkit.tfds._features import folder_features

from support import needs, tfds
from support.tfds import plain

pillow = needs.module("PIL.Image")
RANDOM = np.random.default_rng(0)


def pixels(*shape):
    return RANDOM.integers(0, 256, shape, np.uint8)


def write(folder, items, **options):
    with Writer(folder, **{"name": "toy", **options}) as writer:
        for item in items:
            writer.write(item)
    return folder


def features_of(folder):
    return folder_features(open_reader(folder, Options(split="all")).inputs.tfds)


def document(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


def node_of(folder, name):
    return document(folder, "features")["featuresDict"]["features"][name]


def episode(length):
    seen = {"image": pixels(length, 4, 5, 3), "state": RANDOM.normal(size=(length, 2))}
    return {"id": length, "steps": {"seen": seen, "say": [b"go\0"] * length}}


class Handle:
    def __init__(self, encoded):
        self.__tfrkit_encoded__ = lambda: encoded


@pytest.mark.parametrize(
    ("value", "class_name"),
    [
        (0.1, "Tensor"),
        (True, "Tensor"),
        ([1, 2**63 + 1], "Tensor"),
        (bytearray(b"ab"), "Text"),
        (np.array([1, 2**64 - 1], np.uint64), "Tensor"),
        (np.array([1 / 3j]), "Tensor"),
        (np.array([[0.1]], np.float16), "Tensor"),
        (np.array([1, 2], ">i4"), "Tensor"),
        (pixels(4, 5, 2), "Tensor"),
        (pixels(0, 5, 3), "Tensor"),
        *((pixels(4, 5, channels), "Image") for channels in (1, 3, 4)),
        (pixels(2, 4, 5, 3), "Video"),
        (b"\xff\0", "Text"),
        ([b"a", b"b"], "Sequence"),
        ([[1, 2], [], [3]], "Sequence"),
        ([pixels(2, 2, 3), pixels(3, 2, 3)], "Video"),
    ],
)
def test_undeclared_value_comes_back_with_every_bit(tmp_path, value, class_name):
    (item,) = tfrkit.tfds.open(write(tmp_path, [{"x": value}]))
    assert plain(item["x"]) == plain(value)
    assert node_of(tmp_path, "x")["pythonClassName"].endswith(class_name)
    if isinstance(value, np.ndarray):
        assert item["x"].dtype.name == value.dtype.name


def test_steps_as_arrays_and_as_dicts_give_the_same_record(tmp_path):
    first = episode(3)
    seen = first["steps"]["seen"]
    steps = [{"seen": {k: v[time] for k, v in seen.items()}, "say": "go\0"} for time in range(3)]
    arrays = write(tmp_path / "arrays", [first, episode(0)])
    dicts = write(tmp_path / "dicts", [{"id": 3, "steps": steps}, {"id": 0, "steps": []}])
    assert list(tfrkit.open(arrays).payloads()) == list(tfrkit.open(dicts).payloads())
    assert document(arrays, "features") == document(dicts, "features")
    assert plain(tfrkit.tfds.open(dicts)[0]) == plain(first)


def test_list_of_dicts_is_a_sequence_of_labels_given_by_name_or_number(tmp_path):
    items = [{"objects": [{"kind": "dog", "area": 2}, {"kind": 0, "area": 3}]}, {"objects": []}]
    write(tmp_path, items, features={"objects": {"kind": ClassLabel(["cat", "dog"])}})
    written = tfrkit.tfds.open(tmp_path)
    assert plain([item["objects"]["kind"] for item in written]) == [[1, 0], []]
    assert written.class_names == {"objects/kind": ["cat", "dog"]}


@pytest.mark.parametrize("features", [None, {"one": Image(), "steps": {"many": Image()}}])
def test_encoded_images_and_handles_are_copied(tmp_path, features):
    files = [tfds.encoded(pixels(4, 5, 3), "JPEG") for _ in range(3)]
    many = np.array(files, object)
    items = [
        {"one": Handle(files[0]), "steps": {"many": Handle(many)}},
        {"one": files[0], "steps": [{"many": Handle(file)} for file in files]},
    ]
    for item in tfrkit.tfds.open(write(tmp_path, items, features=features), decode=False):
        assert plain(item) == {"one": files[0], "steps": {"many": files}}
    assert features_of(tmp_path)["steps"]["many"].shape == (4, 5, 3)


@pytest.mark.parametrize(
    ("later", "format", "told"),
    [
        (pixels(4, 5, 3), "JPEG", "one declared channel"),
        (pixels(4, 5, 4), "PNG", "one declared channel"),
        (np.full((4, 5), 999, np.uint16), "PNG", "declared uint8"),
    ],
)
def test_copied_image_that_holds_more_than_is_declared_is_told_of(tmp_path, later, format, told):
    with Writer(tmp_path, name="toy") as writer:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            writer.write({"photo": tfds.encoded(pixels(4, 5), format)})
        with pytest.warns(tfrkit.LossWarning, match=f"'photo'.*{told}"):
            writer.write({"photo": tfds.encoded(later, format)})


def test_pillow_images_are_pixels(tmp_path):
    frames = pixels(2, 4, 5, 3)
    images = list(map(pillow.fromarray, frames))
    (item,) = tfrkit.tfds.open(write(tmp_path, [{"one": images[0], "steps": {"many": images}}]))
    assert plain(item) == plain({"one": frames[0], "steps": {"many": frames}})
    assert features_of(tmp_path)["one"] == Image((4, 5, 3))


@pytest.mark.parametrize("mode", ["P", "CMYK", "YCbCr"])
def test_pillow_image_of_other_colours_is_refused(tmp_path, mode):
    with pytest.raises(tfrkit.Error, match=f"item 0: feature 'photo' is .* mode {mode}"):
        write(tmp_path, [{"photo": pillow.new(mode, (5, 4))}])


def test_image_with_no_shape_takes_any_size_outside_steps(tmp_path):
    items = [{"photo": pixels(size, 3, 1)} for size in (2, 5)]
    write(tmp_path, items, features={"photo": Image()})
    assert plain(list(tfrkit.tfds.open(tmp_path))) == plain(items)


def test_lower_quality_makes_smaller_jpegs(tmp_path):
    item, files = {"x": pixels(32, 32, 3)}, []
    for quality in (20, 95):
        features = {"x": Image(format="jpeg", quality=quality)}
        folder = write(tmp_path / str(quality), [item], features=features)
        files.append(tfrkit.tfds.open(folder, decode=False)[0]["x"])
    assert files[0].startswith(b"\xff\xd8")
    assert len(files[0]) < len(files[1])


def test_integers_that_numpy_would_make_floats_of_stay_exact(tmp_path):
    write(tmp_path, [{"x": [1, 2**63 + 1]}], features={"x": TensorInfo((2,), "uint64")})
    assert tfrkit.tfds.open(tmp_path)[0]["x"].tolist() == [1, 2**63 + 1]


def test_rounding_to_a_declared_float_is_told_once(tmp_path):
    items = [{"x": value} for value in (0.5, np.nan, 0.1, 2**24 + 1)]
    with pytest.warns(tfrkit.LossWarning, match="'x'.*float32") as told:
        write(tmp_path, items, features={"x": TensorInfo((), "float32")})
    assert len(told) == 1


def test_large_integer_among_floats_is_not_rounded_in_silence(tmp_path):
    with pytest.warns(tfrkit.LossWarning, match="'x'.*float64"):
        write(tmp_path, [{"x": [0.5, 2**53 + 1]}])


def test_value_in_place_of_an_empty_dict_is_refused(tmp_path):
    with pytest.raises(tfrkit.Error, match="item 1: feature 'info' should be a dict"):
        write(tmp_path, [{"n": 1, "info": {}}, {"n": 1, "info": 3}])


def test_labels_whose_files_would_have_one_name_are_refused(tmp_path):
    features = {"a-b": ClassLabel(["x"]), "a": {"b": ClassLabel(["y"])}}
    with pytest.raises(tfrkit.Error, match="a-b.labels.txt"):
        Writer(tmp_path, name="toy", features=features)


GOOD = {
    "n": 1,
    "f": 0.5,
    "label": "no",
    "text": "a",
    "steps": {"a": np.zeros((2, 3), "f"), "image": pixels(2, 4, 5, 3)},
}
FEATURES = {
    "n": TensorInfo((), "int8"),
    "f": TensorInfo((), "float16"),
    "label": ClassLabel(["no", "yes"]),
}


def steps(**changes):
    return {"steps": GOOD["steps"] | changes}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"n": 300}, "'n' holds 300, which int8 cannot"),
        ({"n": 1.5}, "'n' holds 1.5"),
        ({"n": 2**70}, "'n' holds"),
        ({"n": "1"}, "'n' holds text"),
        ({"n": None}, "'n' is missing"),
        ({"n": {"a": 1}}, "'n' holds a dict"),
        ({"n": np.ma.masked_all((), int)}, "'n' has masked"),
        ({"f": 1e9}, "'f' holds .* float16 cannot"),
        ({"f": 1j}, "'f' holds complex"),
        ({"label": "maybe"}, "'label' has no class named 'maybe'"),
        ({"label": 2}, "'label' has no class 2"),
        ({"text": 3}, "'text' holds int"),
        ({"text": "\ud800"}, "'text'.*surrogate"),
        ({"more": 1}, "'more' is not among"),
        ({"steps": 3}, "'steps' should be a dict"),
        (steps(a=1.0), "'steps/a' should be a sequence"),
        (steps(a=np.zeros((2, 4), "f")), r"'steps/a' has the shape \[4\], but .* \[3\]"),
        (steps(a=np.zeros((3, 3), "f")), "'steps/image' has 2 steps, but 'steps/a' has 3"),
        (steps(image=pixels(2, 5, 5, 3)), r"'steps/image' has the shape \[5, 5, 3\]"),
        (steps(image=np.zeros((2, 4, 5, 3))), "'steps/image' holds float64 pixels"),
        (steps(image=[b"text"] * 2), "'steps/image' is not an image"),
        (steps(image=["a.png"] * 2), "'steps/image' should be pixels"),
        (steps(image=[tfds.encoded(pixels(9, 9, 3))] * 2), r"'steps/image' has the shape \[9, 9"),
    ],
)
def test_misfit_names_item_and_feature_and_the_writer_goes_on(tmp_path, change, words):
    with Writer(tmp_path, name="toy", features=FEATURES) as writer:
        writer.write(GOOD)
        with pytest.raises(tfrkit.Error, match=f"item 1: feature {words}"):
            writer.write(GOOD | change)
        writer.write(GOOD)
    first, second = tfrkit.open(tmp_path).payloads()
    assert first == second


@pytest.mark.parametrize(
    "first", [{"x": []}, {"x": object()}, {"x": None}, {3: 1}, {"a/b": 1, "a": {"b": 2}}, 7, {}]
)
def test_refused_first_item_settles_nothing(tmp_path, first):
    with Writer(tmp_path, name="toy") as writer:
        with pytest.raises(tfrkit.Error, match="item 0: "):
            writer.write(first)
        writer.write({"y": "text"})
    assert plain(list(tfrkit.tfds.open(tmp_path))) == [{"y": b"text"}]


@pytest.mark.parametrize(
    "make",
    [
        lambda: Image(format="gif"),
        lambda: Image((4, 4)),
        lambda: Image((4, 4, 4), format="jpeg"),
        lambda: Image(quality=0),
        lambda: ClassLabel("ab"),
        lambda: ClassLabel(["a", "a"]),
        lambda: ClassLabel(["a\nb"]),
        lambda: ClassLabel([" a"]),
        lambda: TensorInfo((-1,), "int8"),
        lambda: TensorInfo((), "datetime64[s]"),
        lambda: np.float32,
    ],
)
def test_bad_feature_is_refused_before_anything_is_made(tmp_path, make):
    with pytest.raises(tfrkit.Error):
        Writer(tmp_path / "out", name="toy", features={"x": make()})
    assert not list(tmp_path.iterdir())


def test_tree_shows_steps_without_their_time_axis(tmp_path):
    assert features_of(tfds.write_robot(tmp_path)) == {
        "episode_id": TensorInfo((), "int32"),
        "outcome": ClassLabel(["failure", "success"]),
        "steps": {
            "action": TensorInfo((2,), "float32"),
            "instruction": TensorInfo((), "string"),
            "is_last": TensorInfo((), "bool"),
            "observation": {"image": Image((8, 8, 3)), "state": TensorInfo((2,), "float64")},
        },
    }


@pytest.mark.parametrize(
    "carry", [copy.deepcopy, lambda tree: pickle.loads(pickle.dumps(tree | {}))]
)
def test_bridge_folder_is_copied_with_all_that_it_declares(corpus, tmp_path, carry):
    source = corpus / "tfds/bridge_dataset/1.0.0"
    features = carry(features_of(source))
    for split in ("train", "val"):
        items = tfrkit.tfds.open(source, split, decode=False)
        write(tmp_path, items, name="bridge_dataset", split=split, features=features)
        assert plain(list(tfrkit.open(tmp_path, split=split))) == plain(
            list(tfrkit.open(source, split=split))
        )
    for name in ("features", "dataset_info"):
        assert document(tmp_path, name) == document(source, name)


def test_edited_tree_keeps_what_was_not_edited(tmp_path):
    camera = tfds.image(2, 2, 3) | {"description": "left"}
    step = {"left": camera, "right": camera, "junk": tfds.text(), "kind": tfds.label(2)}
    nodes = {"steps": tfds.dataset(step) | {"description": "all"}}
    source = tfds.write_tfds(tmp_path / "in", nodes, [], labels={"steps-kind": ["a", "b"]})
    features = features_of(source)
    tree = features["steps"]
    del tree["junk"]
    tree.update(wrist=tree.pop("left"), right=Image(format="jpeg"), sort=tree.pop("kind"))
    item = {"steps": [{"wrist": pixels(2, 2, 3), "right": pixels(8, 8, 3), "sort": "b"}]}
    written = node_of(write(tmp_path / "out", [item], features=features), "steps")
    members = written["sequence"]["feature"]["featuresDict"]["features"]
    assert (written["description"], members["wrist"]) == ("all", camera)
    assert members.keys() == {"wrist", "right", "sort"}
    assert members["right"]["image"]["encodingFormat"] == "jpeg"
    assert tfrkit.tfds.open(tmp_path / "out").class_names == {"steps/sort": ["a", "b"]}


@pytest.mark.filterwarnings("ignore:.*unknown classes")
def test_unknown_class_is_written_as_it_was_stored(tmp_path):
    custom = tfds.node("mine.Pose", "jsonFeature", {"json": '{"joints": 2}'})
    nodes = {"a": custom, "b": custom, "c": tfds.tensor("float8"), "d": custom}
    rows = [{"a": [1.5], "b/x": [1], "b/y": [b"z"], "c": [2], "d": [1], "d/more": [2]}]
    source = tfds.write_tfds(tmp_path / "in", nodes, rows)
    out = write(tmp_path / "out", tfrkit.tfds.open(source), features=features_of(source))
    assert document(out, "features") == document(source, "features")
    assert plain(list(tfrkit.open(out))) == rows


def test_unknown_class_in_a_list_of_steps_loses_no_step(tmp_path):
    nodes = {"steps": tfds.dataset({"pose": tfds.node("mine.Pose", "jsonFeature", {})})}
    features = features_of(tfds.write_tfds(tmp_path / "in", nodes, []))
    steps = [{"pose": n, "pose/more": -n} for n in (1, 2)]
    out = write(tmp_path / "out", [{"steps": steps}], features=features)
    assert plain(list(tfrkit.open(out))) == [{"steps/pose": [1, 2], "steps/pose/more": [-1, -2]}]
    with pytest.raises(tfrkit.Error, match="'steps/pose' is missing"):
        write(tmp_path / "bad", [{"steps": [*steps, {}]}], features=features)


def test_other_classes_print_what_they_hold(tmp_path):
    nodes = {"objects": tfds.sequence({"box": tfds.box()}), "sound": tfds.audio(8000)}
    assert repr(features_of(tfds.write_tfds(tmp_path, nodes, []))) == (
        "{'objects': Sequence({'box': <BBoxFeature float32 [4]>}), 'sound': <Audio int64 [?]>}"
    )


def test_tree_of_some_leaves_takes_the_items_of_that_selection(tmp_path):
    source = tfds.write_robot(tmp_path / "in")
    selected = tfrkit.tfds.open(source, select="*/state")
    items = list(selected)
    out = write(tmp_path / "out", items, features=selected.features)
    assert plain(list(tfrkit.tfds.open(out))) == plain(items)


@pytest.mark.parametrize("size", [16, 20, 23])
def test_png_that_ends_before_its_size_is_refused(tmp_path, size):
    cut = tfds.encoded(np.zeros((2, 3, 3), np.uint8))[:size]
    with pytest.raises(tfrkit.Error, match="item 0: feature 'image'"):
        write(tmp_path / "out", [{"image": cut}], features={"image": tfrkit.tfds.Image((2, 3, 3))})
