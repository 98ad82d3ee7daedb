import json

import pytest

import tfrkit

from support.examples import Empty, sequence_example, write_examples
from support.in_process import tfr
from support.records import write_records

ROW = {"id": [1], "fare": [2.5], "tags": [b"a", b"b"]}


def schema_file(tmp_path, data):
    path = tmp_path / "schema.json"
    path.write_text(tfr("schema", "--json", data).out)
    return path


def departures(paths, schema):
    found = tfrkit.verify(paths, schema=schema).departures
    return {(each.feature, each.how): (each.count, each.record) for each in found}


def test_each_departure_has_its_count_and_first_record_over_all_files(tmp_path):
    schema = schema_file(tmp_path, write_examples(tmp_path / "old", [ROW, ROW | {"note": [b"x"]}]))
    no_id = {"fare": [1], "tags": [b"a", b"b"]}
    a = write_examples(tmp_path / "a", [ROW, ROW | {"tags": Empty("bytes")}, no_id, ROW])
    b = write_examples(tmp_path / "b", [ROW | {"fare": None, "tip": [1.0]}, no_id, no_id])
    assert departures([a, b], schema) == {
        ("tags", "length"): (1, 1),
        ("id", "missing"): (3, 2),
        ("fare", "kind"): (4, 2),
        ("tip", "new"): (1, 0),
    }
    result = tfr("verify", "--schema", schema, a, b)
    assert result.status == 1
    assert "feature 'fare' holds int64, not float (the first of 4 records)" in result.out


def test_counts_add_up_over_chunks(tmp_path):
    row = {"blob": [bytes(100_000)], "n": [1]}
    schema = tfrkit.open(write_examples(tmp_path / "old", [row])).schema()
    rows = [row | {"n": [1, 2]} if at % 10 == 7 else row for at in range(50)]
    assert departures(write_examples(tmp_path / "a", rows), schema) == {("n", "length"): (5, 7)}


def test_feature_lists_depart_by_steps_and_count_once_a_record(tmp_path):
    old = write_records(tmp_path / "old", [sequence_example({}, {"x": [[1], [2]]})])
    steps = ([[1], [2]], [[1, 1], [2, 2]], [[1]], [[1], [2.5]])
    new = write_records(tmp_path / "a", [sequence_example({}, {"x": each}) for each in steps])
    assert departures(new, schema_file(tmp_path, old)) == {
        ("x", "length"): (1, 1),
        ("x", "steps"): (1, 2),
        ("x", "kind"): (1, 3),
    }


def test_a_null_bound_is_lifted(tmp_path):
    schema = schema_file(tmp_path, write_examples(tmp_path / "old", [ROW]))
    document = json.loads(schema.read_text())
    document["features"]["tags"]["max_length"] = None
    schema.write_text(json.dumps(document))
    path = write_examples(tmp_path / "a", [ROW | {"tags": [b"a"] * n} for n in (9, 1)])
    (fault,) = tfrkit.verify(path, schema=schema).faults
    assert fault.cause == "feature 'tags' has 1 value, not 2 or more (only this record)"


def test_mixed_and_kindless_features_fit_their_own_schema(tmp_path):
    path = write_examples(tmp_path / "a", [{"x": [1], "y": None}, {"x": [0.5]}, {"x": None}])
    assert departures(path, schema_file(tmp_path, path)) == {}


@pytest.mark.parametrize(
    "name",
    [
        "sequence/tfx_data_tfrecord_eval.gz",
        "paddle/data_bin_part",
        "tfreader/prediction_log.tfrecords",
        "elwc/train_elwc.tfrecord",
    ],
)
def test_real_data_fits_its_own_schema_and_no_other(tmp_path, corpus, taxi, name):
    schema = schema_file(tmp_path, corpus / name)
    assert departures(corpus / name, schema) == {}
    assert (3750, 0) in departures(taxi, schema).values()


def test_a_file_that_is_no_schema_is_refused(tmp_path):
    path = write_examples(tmp_path / "a", [ROW])
    result = tfr("verify", "--schema", path, path)
    assert (result.status, "not a schema" in result.err) == (2, True)
