import pyarrow as pa

import tfrkit

from support.examples import example
from support.in_process import tfr
from support.messages import FLOAT, VARIANT, float_tensor, floats, predict_log, tensor
from support.records import field, write_records


def test_log_prints_as_tfreader_prints_it(tmp_path):
    inputs = {"z": tensor(FLOAT, [2], floats(5, 1e-4, float("nan"))), "a": float_tensor([], 1)}
    path = write_records(tmp_path / "log", [predict_log(inputs)])
    expected = (
        '{"predictLog":{"request":{"modelSpec":{"name":"model","version":"7"},"inputs":{'
        '"z":{"dtype":"DT_FLOAT","tensorShape":{"dim":[{"size":"2"}]},"floatVal":[1.0E-4,"NaN"]},'
        '"a":{"dtype":"DT_FLOAT","tensorShape":{},"tensorContent":"AACAPw=="}}}}}\n'
    )
    assert tfr(path).out == tfr("-r", "prediction_log", "--flat", path).out == expected


def test_tensors_are_decoded_where_their_dtype_allows(tmp_path):
    inputs = {"x": float_tensor([2, 1], 1, 2), "v": tensor(VARIANT, [])}
    (line,) = tfr("--tensors", write_records(tmp_path / "log", [predict_log(inputs)])).lines
    assert line["predictLog"]["request"]["inputs"] == {
        "x": [[1], [2]],
        "v": {"dtype": "DT_VARIANT", "tensorShape": {}},
    }


def test_tensor_in_a_logged_example_is_decoded(tmp_path):
    examples = field(1, field(1, example({"t": [float_tensor([1], 3), b"text"]})))
    path = write_records(tmp_path / "log", [field(2, field(1, field(2, examples)))])
    assert '{"t":{"bytesList":{"value":[[3.0],"dGV4dA=="]}}}' in tfr("--tensors", path).out


def test_rows_and_columns_have_true_types(tmp_path):
    dataset = tfrkit.open(
        write_records(tmp_path / "log", [predict_log({"x": float_tensor([], 0)})])
    )
    (row,) = dataset
    assert list(row) == ["predict_log"]
    assert row["predict_log"]["request"]["inputs"]["x"]["tensor_content"] == bytes(4)
    (cells,) = pa.table(dataset).to_pylist()
    assert cells["classify_log"] is None
    assert cells["predict_log"]["request"]["model_spec"]["version"] == {"value": 7}
    assert dict(cells["predict_log"]["request"]["inputs"])["x"]["dtype"] == "DT_FLOAT"
