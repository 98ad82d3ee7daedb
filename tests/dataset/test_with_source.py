"""`with_source` and `exclude`, for each type of record and each way of reading."""

import json
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tfrkit
import tfrkit.tfds
from tfrkit._tools.convert import to_files

from support import needs, waymo
from support.examples import example, read_example, sequence_example, write_examples
from support.in_process import tfr
from support.messages import (
    event,
    example_list,
    float_tensor,
    floats,
    node,
    number,
    predict_log,
    single,
    write_paddle,
)
from support.records import field, unframe, write_records

PAYLOADS = {
    "example": example({"a": [1], "b": [2]}),
    "sequence_example": sequence_example({"a": [1]}, {"b": [[2], [3]]}),
    "example_list": example_list([example({"a": [1]})], example({"b": [2]})),
    "prediction_log": predict_log({"a": float_tensor([1], 1)}),
    "event": event(1, ("a", single(2, 1)), ("b", single(2, 2))),
    "tensor": float_tensor([2], 1, 2),
    "graph": node("a", "NoOp") + node("b", "NoOp"),
    "fields": number(1, 5) + number(2, 6),
    "raw": b"\xff",
    "waymo_scenario": waymo.scenario(2, 2),
}
each_type = pytest.mark.parametrize("record", PAYLOADS)
SOURCES = ("_file", "_record", "day", "hour")


def write_days(folder, payload=PAYLOADS["example"]):
    """Two files of two records, and the source of each."""
    first = write_records(folder / "day=2024-01-01/hour=7/part-0", [payload] * 2)
    second = write_records(folder / "day=a%2Fb/part-0", [payload] * 2)
    files = ((first, "2024-01-01", 7), (second, "a/b", None))
    return [(path.as_posix(), at, day, hour) for path, day, hour in files for at in range(2)]


def source_of(row):
    row = row.get("context", row) if "feature_lists" in row else row
    values = (np.ravel(row.get(name)).tolist()[0] for name in SOURCES)
    return tuple(value.decode() if isinstance(value, bytes) else value for value in values)


@each_type
def test_every_way_of_reading_gives_the_source(tmp_path, record):
    expected = write_days(tmp_path, PAYLOADS[record])
    dataset = pickle.loads(pickle.dumps(tfrkit.open(tmp_path, record=record, with_source=True)))
    assert list(map(source_of, dataset)) == expected
    assert list(map(source_of, dataset.indexed().__getitems__([3, 0]))) == expected[::-3]
    assert list(map(source_of, pa.Table.from_batches(dataset.batches(3)).to_pylist())) == expected
    assert list(map(source_of, dataset.table().read_all().to_pylist())) == expected
    assert list(dataset.payloads()) == [PAYLOADS[record]] * 4


@each_type
@pytest.mark.parametrize("flags", [[], ["--flat"], ["--tensors"], ["--format", "text"]], ids=str)
def test_every_printed_record_has_its_source(tmp_path, record, flags):
    write_days(tmp_path, PAYLOADS[record])
    plain, result = (
        tfr("cat", "-r", record, *flags, *more, tmp_path) for more in ([], ["--with-source"])
    )
    assert (result.status, result.err) == (0, "")
    if "text" in flags:
        assert result.out.count("2024-01-01") == 4
    else:
        assert len(result.lines) == len(plain.lines)
        assert all("_record" in json.dumps(line) for line in result.lines)


@each_type
@pytest.mark.parametrize("job", ["show", "schema", "stats"])
def test_commands_for_people_have_the_source(tmp_path, record, job):
    write_days(tmp_path, PAYLOADS[record])
    assert "hour" in tfr(job, "-r", record, "--with-source", tmp_path).out


def test_paddle_samples_have_their_source(tmp_path):
    path = write_paddle(tmp_path / "data", [0], [field(2, floats(1, 1.5))] * 2)
    found = [(row["_record"][0], row["slot_0"][0]) for row in tfrkit.open(path, with_source=True)]
    assert found == [(0, 1.5), (1, 1.5)]


@pytest.mark.parametrize(("record", "name"), [("example", "b"), ("event", "step")])
def test_source_can_be_parsed_beside_what_is_selected(tmp_path, record, name):
    expected = write_days(tmp_path, PAYLOADS[record])
    spec = {key: tfrkit.FixedLenFeature([], np.int64, -1) for key in ("_record", name, "hour")}
    spec["_file"] = tfrkit.FixedLenFeature([], bytes)
    (batch,) = tfrkit.open(tmp_path, with_source=True, select=name).parse(spec, 4)
    assert [batch[key].tolist() for key in ("_record", "hour")] == [[0, 1, 0, 1], [7, 7, -1, -1]]
    assert batch["_file"].tolist() == [each[0].encode() for each in expected]
    assert batch[name].min() > 0


def test_training_stream_has_the_source(tmp_path):
    needs.module("torch")
    stream = needs.module("tfrkit.torch").RecordStream
    expected = write_days(tmp_path)
    found = stream(tfrkit.open(tmp_path, with_source=True, exclude="a"))
    assert [
        (source_of(row), "a" in row) for row in sorted(found, key=lambda row: source_of(row)[:2])
    ] == [(each, False) for each in expected]


def test_folders_that_a_pattern_matches_are_columns(tmp_path):
    expected = write_days(tmp_path)
    assert list(map(source_of, tfrkit.open(tmp_path / "day=*", with_source=True))) == expected


def test_converted_records_keep_their_source(tmp_path):
    expected = write_days(tmp_path / "in")
    result = tfr(
        "convert",
        tmp_path / "in",
        "--with-source",
        "--exclude",
        "_file",
        "-o",
        tmp_path / "out.tfrecord",
    )
    assert (result.status, result.err) == (0, "")
    first = read_example(unframe((tmp_path / "out.tfrecord").read_bytes())[1])
    assert first == {
        "a": [1],
        "b": [2],
        "_record": [1],
        "day": [expected[0][2].encode()],
        "hour": [7],
    }


def test_condition_sees_folders_and_what_is_excluded(tmp_path):
    needs.module("duckdb")
    write_days(tmp_path / "in")
    out = tmp_path / "out.parquet"
    tfrkit.convert(
        tmp_path / "in", out, with_source=True, exclude=["a", "_*"], where="hour = 7 * a"
    )
    assert pq.read_table(out).to_pylist() == [{"b": 2, "day": "2024-01-01", "hour": 7}] * 2


def test_convert_says_once_that_a_folders_column_is_left_out(tmp_path):
    write_days(tmp_path / "in")
    result = tfr("convert", tmp_path / "in", "-o", tmp_path / "out.parquet")
    assert (result.status, result.err.count("'day'"), result.err.count("--with-source")) == (
        0,
        1,
        2,
    )


def test_folder_above_the_input_is_not_told_of(tmp_path):
    path = write_examples(tmp_path / "run=3/data", [{"a": [1]}])
    assert tfr("convert", path, "-o", tmp_path / "out.parquet").err == ""


def test_partitioned_table_gets_its_folders(tmp_path):
    pq.write_to_dataset(
        pa.table({"a": [1, 2], "b": [3, 4], "year": [2023, 2024]}), tmp_path, ["year"]
    )
    found = tfrkit.open(tmp_path, with_source=True, exclude=["b", "_*"]).table().read_all()
    assert found.to_pylist() == [{"a": 1, "year": 2023}, {"a": 2, "year": 2024}]


@pytest.mark.parametrize(
    ("payload", "name"), [(PAYLOADS["example"], "a"), (PAYLOADS["event"], "step")]
)
def test_records_own_feature_wins_over_a_folder(tmp_path, payload, name):
    write_records(tmp_path / f"{name}=9/data", [payload])
    with pytest.warns(UserWarning, match=f"leaves '{name}' as the data has it"):
        assert tfrkit.open(tmp_path, with_source=True).table().read_all()[name].to_pylist() == [1]


@pytest.mark.parametrize("keyword", [{"with_source": True}, {"exclude": "a"}])
@pytest.mark.parametrize("job", [tfrkit.reshard, tfrkit.repair])
def test_jobs_that_copy_payloads_refuse_both(tmp_path, job, keyword):
    with pytest.raises(tfrkit.Error, match="does not take"):
        job(write_examples(tmp_path / "in", [{"a": [1]}]), tmp_path / "out", **keyword)


@each_type
def test_excluding_is_selecting_the_rest(tmp_path, record):
    path = write_records(tmp_path / "data", [PAYLOADS[record]])
    names = (
        ["1", "2"] if record == "fields" else tfrkit.open(path, record=record).table().schema.names
    )
    first, *rest = names
    excluding, selecting = (
        tfrkit.open(path, record=record, **each) for each in ({"exclude": first}, {"select": rest})
    )
    assert repr(list(excluding)) == repr(list(selecting))
    assert excluding.table().read_all() == selecting.table().read_all()


def test_paths_are_excluded_inside_messages(tmp_path):
    path = write_records(tmp_path / "data", [PAYLOADS["waymo_scenario"]])
    (row,) = tfrkit.open(
        path, record="waymo_scenario", select="tracks", exclude=["*/states/c*", "*/id"]
    )
    assert set(row["tracks"][0]) == {"object_type", "states"}
    assert set(row["tracks"][0]["states"][1]) == {"valid", "heading"}


def test_map_goes_with_its_values(tmp_path):
    path = write_records(tmp_path / "data", [PAYLOADS["prediction_log"]])
    (row,) = tfrkit.open(path, exclude="predict_log/request/inputs/value")
    assert "inputs" not in row["predict_log"]["request"]


@pytest.mark.parametrize("record", ["example", "event"])
def test_exclusion_that_matches_nothing_is_told(tmp_path, record):
    path = write_records(tmp_path / "data", [PAYLOADS[record]])
    assert tfr("cat", "--exclude", "nmae", path).err.splitlines() == [
        "tfr: exclude 'nmae' matched nothing in the records read."
    ]


def test_long_job_writes_what_one_pass_does(tmp_path, monkeypatch):
    expected = write_days(tmp_path / "in")
    monkeypatch.setattr(to_files, "_LONG_BYTES", 0)
    with pytest.warns(UserWarning, match="exclude 'never' matched nothing") as told:
        tfrkit.convert(
            tmp_path / "in", tmp_path / "out/n@3", with_source=True, exclude=["a", "never"]
        )
    rows = list(tfrkit.open(tmp_path / "out"))
    assert (len(told), list(map(source_of, rows))) == (1, expected)
    assert not any("a" in row for row in rows)


def test_plain_records_become_a_tfds_folder_without_what_is_excluded(tmp_path):
    path = write_examples(tmp_path / "data", [{"a": [1], "b[0]": [2]}])
    tfrkit.convert(path, tmp_path / "out", to="tfds", exclude="a")
    assert list(tfrkit.tfds.open(tmp_path / "out")) == [{"b[0]": 2}]
