import json

import pytest

import tfrkit
from tfrkit._tfds_info.features import parse_features

from support import tfds


def parsed(document):
    leaves = parse_features(json.dumps(document).encode(), "features.json")
    return {leaf.key: (leaf.role, leaf.dtype, leaf.full_shape, leaf.encoding) for leaf in leaves}


def old(class_name, /, **content):
    return {"type": f"some.module.{class_name}", "content": content}


def test_old_form_gives_every_class():
    document = old(
        "FeaturesDict",
        depth=old("Tensor", shape=[None, 2], dtype="float64", encoding="zlib"),
        type=old("Text"),
        tokens=old("Text", use_encoder=True),
        objects=old(
            "Sequence",
            feature=old("FeaturesDict", box=old("BBoxFeature"), kind=old("ClassLabel")),
            length=None,
        ),
        photo=old("Image", shape=[None, None, 3], dtype="uint8", encoding_format="png"),
        clip=old("Video", shape=[8, 4, 4, 1], encoding_format="png"),
        sound=old("Audio", shape=[None], dtype="int64", sample_rate=None, file_format=None),
        song=old("Audio", shape=[None], dtype="int64", lazy_decode=True),
        pair=old("Translation", languages=["de"]),
        many=old("TranslationVariableLanguages", languages=None),
    )
    assert parsed(document) == {
        "depth": ("tensor", "float64", (None, 2), "zlib"),
        "type": ("text", "string", (), "none"),
        "tokens": ("tensor", "int64", (None,), "none"),
        "objects/box": ("box", "float32", (None, 4), "none"),
        "objects/kind": ("label", "int64", (None,), "none"),
        "photo": ("image", "uint8", (None, None, 3), "image"),
        "clip": ("video", "uint8", (8, 4, 4, 1), "image"),
        "sound": ("audio", "int64", (None,), "none"),
        "song": ("audio", "string", (), "file"),
        "pair/de": ("text", "string", (), "none"),
        "many/language": ("text", "string", (None,), "none"),
        "many/translation": ("text", "string", (None,), "none"),
    }


def test_content_may_be_a_message_in_a_string():
    content = json.dumps({"features": {"a": tfds.tensor("bool", 3)}})
    document = {"type": "x.FeaturesDict", "content": content, "proto_cls": "FeaturesDict"}
    assert parsed(document) == {"a": ("tensor", "bool", (3,), "none")}


def test_known_class_may_hold_json_in_the_new_form():
    tokens = tfds.node("Text", "jsonFeature", {"json": '{"use_encoder": true}'})
    assert parsed(tfds.features({"a": tokens})) == {"a": ("tensor", "int64", (None,), "none")}


def test_sequence_with_its_length_left_out_is_empty():
    empty = tfds.node("Sequence", "sequence", {"feature": tfds.text()})
    assert parsed(tfds.features({"a": empty}))["a"][2] == (0,)


def test_tensor_whose_shape_cannot_be_recovered_counts_as_unknown():
    declared = tfds.features({"a": tfds.sequence(tfds.tensor("int64", None))})
    assert parsed(declared)["a"][0] == "unknown"


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (tfds.tensor("complex64"), "the dtype 'complex64'"),
        (tfds.tensor("int64", -2), "'-2' is not a dimension"),
        (tfds.tensor("int64", 1.5), "'1.5' is not a dimension"),
        (tfds.tensor("int64", encoding="lz4"), "no encoding 'lz4'"),
        (tfds.node("Tensor", "tensor", {}), "'dtype' is missing"),
        (tfds.node("Sequence", "sequence", {"feature": 3}), "not a JSON object"),
        (tfds.image(4, 4), "an image cannot be"),
        (tfds.image(4, 4, 7), "7 channels"),
    ],
)
def test_malformed_feature_counts_as_unknown_and_says_why(node, cause):
    text = json.dumps(tfds.features({"a": {"b": node}})).encode()
    (leaf,) = parse_features(text, "features.json")
    assert (leaf.key, leaf.role) == ("a/b", "unknown")
    assert cause in leaf.class_name


@pytest.mark.parametrize(
    "text", [b"", b"{", b"[]", b"{}", b"[" * 100_000, json.dumps(tfds.text()).encode()], ids=len
)
def test_other_text_is_an_error_that_names_the_file(text):
    with pytest.raises(tfrkit.Error, match=r"^features.json: "):
        parse_features(text, "features.json")


def test_nesting_past_the_limit_is_refused():
    node = tfds.text()
    for _ in range(101):
        node = tfds.features({"a": node})
    with pytest.raises(tfrkit.Error, match="more than 100 deep"):
        parsed(node)


@pytest.mark.parametrize(
    "document",
    [tfds.features({"a": {"b\udc94": tfds.text()}}), old("Translation", languages=["\ud800"])],
)
def test_name_with_half_a_surrogate_pair_is_refused(document):
    with pytest.raises(tfrkit.Error, match=r"^features.json: the name of feature .* not Unicode"):
        parsed(document)
