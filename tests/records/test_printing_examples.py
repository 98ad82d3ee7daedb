from support.examples import example, sequence_example, write_examples
from support.in_process import tfr
from support.messages import FLOAT, float_tensor, tensor
from support.records import write_records


def test_text_format_has_a_blank_line_after_each_record(tmp_path):
    path = write_examples(tmp_path / "data", [{"a": [1], "b": [2.5]}] * 2)
    record = (
        'features {\n  feature {\n    key: "b"\n    value {\n      float_list {\n'
        "        value: 2.5\n      }\n    }\n  }\n}\n\n"
    )
    assert tfr("--format", "text", "--select", "b", path).out == record * 2


def test_text_format_escapes_control_characters(tmp_path):
    path = write_examples(tmp_path / "data", [{"é\x1b\x9b\x7f": [b"\x07"]}])
    text = tfr("-r", "example", "--format", "text", path).out
    assert r'key: "é\033\302\233\177"' in text
    assert r'value: "\007"' in text


def test_tensors_change_nothing_but_the_tensors(tmp_path):
    others = {"f": [float("nan"), 1e-4], "none": None, "huge": [tensor(FLOAT, [2**40])]}
    payloads = [example(others | {"t": [value, b"\xff"]}) for value in (float_tensor([1], 2), "X")]
    path = write_records(tmp_path / "data", payloads)
    for flags in ([], ["--flat"]):
        decoded, unchanged = tfr("--tensors", *flags, path).out.splitlines()
        assert unchanged == tfr(*flags, path).out.splitlines()[1]
        assert decoded == unchanged.replace('"X"', "[2.0]")


def test_tensors_in_feature_lists_are_decoded(tmp_path):
    payload = sequence_example({"c": [float_tensor([], 1)]}, {"s": [[float_tensor([2], 2, 3)]]})
    path = write_records(tmp_path / "data", [payload])
    assert tfr("--flat", "--tensors", path).lines == [
        {"context": {"c": [1]}, "feature_lists": {"s": [[[2, 3]]]}}
    ]
    assert "feature_lists {\n  feature_list {" in tfr("--format", "text", path).out
