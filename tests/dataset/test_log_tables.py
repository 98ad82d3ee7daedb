"""The tables of TensorBoard logs. scripts/write_logs.py made `logs`, with real writers."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import tfrkit
from tfrkit._errors import DataError, UsageError

from support import command, needs
from support.examples import write_examples
from support.in_process import tfr
from support.messages import FIRST_EVENT, double, entry, event, single
from support.records import field, frame, write_bytes, write_records

LOGS = Path(__file__).with_name("logs")
each_writer = pytest.mark.parametrize("writer", ["tf1", "tf2", "keras", "torch", "tensorboardx"])


def as_tensorboard_reads(writer):
    return json.loads((LOGS / f"{writer}.json").read_text())


def rows(paths, table="scalars", **keywords):
    return tfrkit.open(paths, **keywords).table(table).read_all().to_pylist()


def events(steps=3):
    values = ((step, tag) for step in range(steps) for tag in ("train/loss", "val/loss"))
    return [FIRST_EVENT, *(event(step, (tag, single(2, step / 2))) for step, tag in values)]


def session(**values):
    start = b"".join(entry(1, name, value) for name, value in values.items())
    plugin = field(1, field(1, b"hparams") + field(2, field(3, start)))
    return event(0, ("_hparams_/session_start_info", field(9, plugin)))


def write_run(folder, payloads=None):
    return write_records(folder / "events.out.tfevents.1.host", payloads or events())


@pytest.fixture
def sweep(tmp_path):
    for run in range(20):
        write_run(tmp_path / f"logs/run-{run}", [*events(), session(rate=double(2, run / 8))])
    return tmp_path / "logs"


@each_writer
def test_scalars_are_those_that_tensorboard_reads(writer):
    found = [
        [*map(row.get, ("run", "tag", "step", "wall_time")), repr(row["value"])]
        for row in rows(LOGS / writer)
    ]
    assert found and sorted(found) == as_tensorboard_reads(writer)["scalars"]


@each_writer
def test_hyperparameters_are_those_that_tensorboard_reads(writer):
    found = {
        row.pop("run"): {name: repr(value) for name, value in row.items() if value is not None}
        for row in rows(LOGS / writer, "hparams")
    }
    expected = as_tensorboard_reads(writer)["hparams"].items()
    assert len(found) == 2
    assert found == {run: {name: repr(each[name]) for name in each} for run, each in expected}


@each_writer
def test_schema_lists_the_tags_that_tensorboard_does(writer):
    runs = json.loads(tfr("schema", "--json", LOGS / writer).out)["runs"]
    found = {run: {name: tag["kind"] for name, tag in tags.items()} for run, tags in runs.items()}
    assert found == as_tensorboard_reads(writer)["kinds"]


def test_schema_gives_the_steps_of_selected_tags(sweep):
    result = tfr("schema", "--select", "val/*", sweep)
    assert result.err == "" and "20 runs with 1 tag" in result.out
    *_, last, _, advice = result.out.splitlines()
    assert " ".join(last.split()) == "run-19 val/loss scalars 3 0 to 2"
    assert "the tables scalars and hparams" in advice


def test_runs_with_the_same_tags_stay_apart(sweep):
    assert [row["run"] for row in rows(sweep)] == [f"run-{at // 6}" for at in range(120)]
    assert rows(sweep, "hparams") == [{"run": f"run-{at}", "rate": at / 8} for at in range(20)]


@pytest.mark.parametrize(
    ("inputs", "runs"),
    [
        (["run-1"], {"."}),
        (["run-1/events.out.tfevents.1.host"], {"."}),
        (["run-1", "run-2/"], {"run-1", "run-2"}),
        (["run-[12]"], {"run-1", "run-2"}),
        (["run-[12]/events*"], {"run-1", "run-2"}),
    ],
)
def test_runs_are_named_from_what_the_inputs_share(sweep, inputs, runs):
    assert {row["run"] for row in rows([f"{sweep}/{each}" for each in inputs])} == runs


def test_select_and_exclude_pick_tags_and_hyperparameters(sweep):
    assert {row["tag"] for row in rows(sweep, select="train/*")} == {"train/loss"}
    assert {row["tag"] for row in rows(sweep, exclude="train/*")} == {"val/loss"}
    assert list(rows(LOGS / "tf2", "hparams", select="*er*")[0]) == ["run", "layers", "optimizer"]
    with pytest.warns(UserWarning, match="select 'los' matched nothing"):
        assert rows(sweep, select="los") == []


@pytest.mark.filterwarnings("ignore:.*still being written")
def test_log_that_is_being_written_gives_its_whole_records(tmp_path):
    payloads = events(1)
    ends = [len(frame(*payloads[:count])) for count in (2, 3)]
    write_run(tmp_path / "b", events(1))
    for size in range(ends[-1] + 1):
        write_bytes(tmp_path / "a/events.out.tfevents.1.host", frame(*payloads)[:size])
        expected = ["a"] * sum(size >= end for end in ends) + ["b", "b"]
        assert [row["run"] for row in rows(tmp_path)] == expected


@pytest.mark.parametrize("arguments", [["schema"], ["stats", "--table", "scalars"]])
def test_unfinished_record_is_told_once_and_is_no_damage(tmp_path, arguments):
    write_bytes(tmp_path / "events.out.tfevents.1.host", frame(*events())[:-3])
    result = tfr(*arguments, tmp_path)
    assert (result.status, result.err.count("still being written")) == (0, 1)


def test_damage_inside_a_log_is_still_damage(tmp_path):
    data = frame(*events())
    write_bytes(tmp_path / "events.out.tfevents.1.host", data.replace(b"val", b"VAL", 1))
    with pytest.raises(DataError, match="record 2 .*checksum mismatch"):
        rows(tmp_path)
    with pytest.warns(tfrkit.DamageWarning):
        assert len(rows(tmp_path, on_damage="skip")) == 5


def test_data_beside_the_logs_is_passed_over(sweep):
    write_examples(sweep / "eval.tfrecord", [{"id": [1]}])
    with pytest.warns(UserWarning, match="eval.tfrecord: passed over"):
        assert len(rows(sweep)) == 120


def test_hyperparameters_of_several_types_become_text(tmp_path):
    listed = field(6, field(1, double(2, 1)) + field(1, field(3, b"x")))
    write_run(
        tmp_path / "a", [FIRST_EVENT, session(size=double(2, 2), run=field(3, b"x"), sizes=listed)]
    )
    write_run(tmp_path / "b", [FIRST_EVENT, session(size=field(3, b"auto"), run=b"\x08\x00")])
    with pytest.warns(tfrkit.LossWarning, match="'size'.* several types"):
        assert rows(tmp_path, "hparams") == [
            {"run": "a", "run_1": "x", "size": "2.0", "sizes": '[1.0, "x"]'},
            {"run": "b", "run_1": None, "size": "auto", "sizes": None},
        ]


def test_later_hyperparameters_of_a_run_are_told_of(tmp_path):
    write_run(tmp_path, [FIRST_EVENT, session(rate=double(2, 1)), session(rate=double(2, 2))])
    with pytest.warns(tfrkit.LossWarning, match="the first counts"):
        assert rows(tmp_path, "hparams") == [{"run": ".", "rate": 1}]


def test_hyperparameters_that_do_not_parse_name_their_record(tmp_path):
    write_run(tmp_path, [*events(1), session(rate=b"\x11\x00")])
    with pytest.raises(DataError, match="record 3 "):
        rows(tmp_path, "hparams")


def test_rows_say_where_they_came_from(tmp_path):
    path = write_run(tmp_path / "seed=4", [*events(1), session(rate=double(2, 1))])
    source = {"_file": path.as_posix(), "seed": 4}
    assert rows(tmp_path, with_source=True)[1].items() >= (source | {"_record": 2}).items()
    assert rows(tmp_path, "hparams", with_source=True) == [
        {"run": "seed=4", "rate": 1, "_record": 3, **source}
    ]


@pytest.mark.parametrize("table", ["scalars", "hparams", "steps", "loss"])
def test_table_that_the_data_does_not_have_is_refused(tmp_path, table):
    with pytest.raises(UsageError, match=table):
        rows(write_examples(tmp_path / "data", [{"id": [1]}]), table)


def test_records_are_the_table_that_parquet_gets(tmp_path):
    path = write_examples(tmp_path / "data", [{"id": [1], "name": ["a"]}, {"id": [2]}])
    assert tfrkit.open(path).table().read_all().to_pylist() == [
        {"id": 1, "name": "a"},
        {"id": 2, "name": None},
    ]


def test_rows_are_chosen_and_written_in_even_shards(sweep, tmp_path):
    needs.module("duckdb")
    report = tfrkit.convert(
        sweep, tmp_path / "out@2.parquet", table="scalars", where="step > 0", skip=6, limit=10
    )
    expected = [row for row in rows(sweep)[6:] if row["step"]][:10]
    assert report.records == 10
    assert [pq.read_table(path).to_pylist() for path in report.paths] == [
        expected[:5],
        expected[5:],
    ]


@pytest.mark.filterwarnings("ignore::tfrkit.LossWarning")
@pytest.mark.parametrize("suffix", ["csv", "jsonl", "arrow", "tfrecord"])
def test_table_goes_to_any_format(sweep, tmp_path, suffix):
    out = tmp_path / f"out.{suffix}"
    assert tfr("convert", sweep, "--table", "scalars", "-o", out).status == 0
    found = [(row["run"][0].decode(), row["value"][0]) for row in tfrkit.open(out)]
    assert found == [(row["run"], row["value"]) for row in rows(sweep)]


def test_log_on_a_pipe_is_a_table():
    result = command.tfr(
        "convert", "--table", "scalars", "--to", "jsonl", "-o", "-", stdin=frame(*events())
    )
    assert [line["step"] for line in result.lines] == [0, 0, 1, 1, 2, 2]


def test_stats_measure_rows(sweep):
    stats = json.loads(tfr("stats", "--json", "--table", "scalars", "-n", 10, sweep).out)
    assert (stats["records"], stats["sampled"], stats["features"]["value"]["max"]) == (10, True, 1)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT max(rate * value) AS n FROM Scalars JOIN hparams USING (run)", 19 / 8),
        ("CREATE TABLE t AS FROM hparams; SELECT count(*) AS n FROM t, records", 20 * 160),
        ("CREATE TABLE scalars AS SELECT 7 AS n; FROM scalars", 7),
        ("SELECT count(*) AS n FROM (PIVOT scalars ON tag USING max(value) GROUP BY run)", 20),
        ("WITH steps AS (SELECT step FROM records) SELECT max(step) AS n FROM steps", 2),
    ],
)
def test_sql_makes_the_tables_that_it_misses(sweep, query, expected):
    needs.module("duckdb")
    assert tfr("sql", query, sweep).lines == [{"n": expected}]


def test_log_folder_can_be_moved(tmp_path):
    assert repr(rows(shutil.copytree(LOGS / "torch", tmp_path / "größe"))) == repr(
        rows(LOGS / "torch")
    )


def float_tensor(plugin, *sizes):
    shape = b"".join(field(2, bytes([8, size])) for size in sizes)
    tensor = b"\x08\x01" + field(2, shape) + field(5, bytes(4))
    return field(8, tensor) + field(9, field(1, field(1, plugin)))


def test_scalar_is_kept_when_a_curve_has_its_tag(tmp_path):
    curve = event(0, ("precision", float_tensor(b"pr_curves", 6, 2)))
    write_run(tmp_path, [FIRST_EVENT, curve, event(1, ("precision", single(2, 0.5)))])
    assert [(row["step"], row["value"]) for row in rows(tmp_path)] == [(1, 0.5)]


def test_scalar_with_dimensions_is_left_out_with_a_message(tmp_path):
    write_run(tmp_path, [*events(1), event(1, ("rate", float_tensor(b"scalars", 1)))])
    with pytest.warns(tfrkit.LossWarning, match="tag 'rate': its values that are not scalars"):
        assert len(rows(tmp_path)) == 2
    assert len(rows(tmp_path, exclude="rate")) == 2
