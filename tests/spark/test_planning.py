"""Drives the source as Spark's Python workers do, pickling between the steps, with no JVM."""

import datetime
import os
import pickle
import zlib
from inspect import signature
from types import SimpleNamespace

import pyarrow as pa
import pytest

import tfrkit

from support import needs, posix
from support.examples import example, read_example, sequence_example, write_examples
from support.numbered import flip, places, write_numbered, write_shards
from support.records import unframe, write_records

datasource = needs.module("pyspark.sql.datasource")
types = needs.module("pyspark.sql.types")
conversions = needs.module("pyspark.sql.pandas.types")
sources = needs.module("tfrkit.spark._source")


def source(path, **options):
    settings = {"spark.sql.files.maxPartitionBytes": "1kb", "spark.sql.files.openCostInBytes": "10"}
    made = sources.source_for(SimpleNamespace(conf=settings), "tfrecord")
    return made(datasource.CaseInsensitiveDict(options | {"path": str(path)}))


def sent(value):
    return pickle.loads(pickle.dumps(value))


def tasks(path, given=None, **options):
    opened = source(path, **options)
    schema = (
        conversions.from_arrow_schema(pa.schema(given), prefer_timestamp_ntz=True)
        if given
        else opened.schema()
    )
    zone = (
        {"timezone": "UTC"}
        if "timezone" in signature(conversions.to_arrow_schema).parameters
        else {}
    )
    reader, promised = opened.reader(schema), conversions.to_arrow_schema(schema, **zone)
    return [
        pa.Table.from_batches(list(sent(reader).read(sent(partition))), promised)
        for partition in reader.partitions()
    ]


def read(path, given=None, **options):
    return pa.concat_tables(tasks(path, given, **options)).to_pydict()


def write(path, *partitions, overwrite=False, **options):
    tables = [pa.table(columns) for columns in partitions]
    schema = conversions.from_arrow_schema(tables[0].schema)
    writer = source(path, **options).writer(schema, overwrite)
    sent(writer).commit([sent(sent(writer).write(iter(each.to_batches()))) for each in tables])
    return sorted(path.glob("part-*"))


def test_schema_covers_every_file(tmp_path):
    write_examples(tmp_path / "1", [{"a": [1]}])
    write_examples(tmp_path / "2", [{"a": [2, 3], "b": ["x"]}])
    assert read(f"file:{tmp_path}") == {"a": [[1], [2, 3]], "b": [None, "x"]}


def test_small_files_share_a_task_and_compressed_ones_stay_whole(tmp_path):
    assert len(tasks(write_shards(tmp_path / "small", [1] * 5))) == 1
    assert len(tasks(write_numbered(tmp_path / "gzip", range(2000), compress=True))) == 1


def test_mixed_kinds_are_refused_unless_left_out(tmp_path):
    path = write_examples(tmp_path / "in", [{"a*": [1], "ab": [1]}, {"a*": [2], "ab": [0.5]}])
    with pytest.raises(tfrkit.Error, match=r"(?s)record 1 .*'ab' holds float.*a schema"):
        read(path)
    assert read(path, {"a*": pa.int64()}) == {"a*": [1, 2]}


def test_skipping_loses_only_the_damaged_record_and_says_so(tmp_path, capsys):
    path = write_numbered(tmp_path / "in", range(100))
    flip(path, places(path)[60][0] + 13)
    assert read(path, onDamage="skip")["id"] == [*range(60), *range(61, 100)]
    assert "record 60 at byte" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("values", "given", "expected"),
    [
        ([1], pa.bool_(), True),
        ([0, 1], pa.list_(pa.bool_()), [False, True]),
        ([1], pa.date32(), datetime.date(1970, 1, 2)),
        ([1], pa.timestamp("us"), datetime.datetime(1970, 1, 1, microsecond=1)),
        ([-128], pa.list_(pa.int8()), [-128]),
        ([0.5], pa.float64(), 0.5),
        (["é"], pa.binary(), "é".encode()),
        (None, pa.string(), None),
    ],
)
def test_given_type_that_holds_the_value_is_used(tmp_path, values, given, expected):
    assert read(write_examples(tmp_path / "in", [{"a": values}]), {"a": given}) == {"a": [expected]}


@pytest.mark.parametrize(
    ("first", "second", "given"),
    [
        ([1], [2**31], pa.int32()),
        ([1], [0, 300], pa.list_(pa.int8())),
        ([1], [2], pa.bool_()),
        ([1], [1, 2], pa.int64()),
        ([1], [1.0], pa.int64()),
        (["a"], [b"\xff"], pa.string()),
        ([1], None, pa.field("a", pa.int64(), nullable=False)),
    ],
)
def test_value_that_the_given_type_cannot_hold_names_its_record(tmp_path, first, second, given):
    path = write_examples(tmp_path / "in", [{"a": first}, {"a": second}])
    with pytest.raises(tfrkit.Error, match="in: record 1 .*'a'"):
        read(path, [given if isinstance(given, pa.Field) else pa.field("a", given)])


def test_feature_list_is_never_read_as_an_absent_feature(tmp_path):
    path = write_records(tmp_path / "in", [sequence_example({}, {"a": [[1], [2]]})])
    assert read(path, {"a": pa.list_(pa.list_(pa.int32()))}) == {"a": [[[1], [2]]]}
    with pytest.raises(tfrkit.Error, match="'a'"):
        read(path, {"a": pa.list_(pa.int64())})


def test_given_feature_that_no_record_has_is_null_and_told(tmp_path, capsys):
    assert read(write_numbered(tmp_path / "in", [1]), {"idd": pa.int64()}) == {"idd": [None]}
    assert "the column 'idd' matched nothing" in capsys.readouterr().err


def test_folders_become_columns_of_a_type_that_keeps_their_text(tmp_path):
    write_numbered(tmp_path / "n=2/zip=007/on=2024-01-31/a%3Ab=x%2Fy/part", [0])
    write_numbered(tmp_path / "n=10/zip=__HIVE_DEFAULT_PARTITION__/part", [1])
    columns = read(tmp_path)
    assert {name: columns[name] for name in list(columns)[2:]} == {
        "n": [2, 10],
        "zip": ["007", None],
        "on": [datetime.date(2024, 1, 31), None],
        "a:b": ["x/y", None],
    }
    assert read(tmp_path, {"n": pa.string()}) == {"n": ["2", "10"]}


def test_folder_with_a_features_name_is_refused(tmp_path):
    write_numbered(tmp_path / "id=1/part", [0])
    with pytest.raises(tfrkit.Error, match="'id' is both a feature and the key of a folder"):
        read(tmp_path)


def test_raw_payloads_are_one_binary_column(tmp_path):
    path = write_records(tmp_path / "in", [b"\xff\xff", b""])
    assert read(path, recordType="bytearray") == {"byteArray": [b"\xff\xff", b""]}
    assert read(path) == {"payload": [b"\xff\xff", b""]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recordTyp": "Example"}, "no option 'recordtyp'"),
        ({"recordType": "Event"}, "Example, SequenceExample, ByteArray"),
        ({"codec": "snappy"}, "gzip, deflate"),
        ({"recordType": "ByteArray"}, "one column"),
        ({"onDamage": "skip"}, "for reading"),
    ],
)
def test_wrong_option_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(tfrkit.Error, match=message):
        write(tmp_path / "out", {"a": [1]}, **options)
    assert os.listdir(tmp_path) == []


@posix.links
def test_append_keeps_and_overwrite_replaces_everything(tmp_path):
    kept = write_numbered(tmp_path / "linked/part", [0])
    write_numbered(tmp_path / "out/day=1/part", [0])
    write(tmp_path / "out", {"a": [1]})
    assert len(write(tmp_path / "out", {"a": [2]})) == 2
    (tmp_path / "out/link").symlink_to(kept.parent)
    [part] = write(tmp_path / "out", {"a": [3]}, overwrite=True)
    assert unframe(part.read_bytes()) == [example({"a": [3]})]
    assert sorted(os.listdir(tmp_path / "out")) == ["_SUCCESS", part.name]
    assert kept.exists()


def test_no_rows_give_one_empty_file(tmp_path):
    nothing = {"a": pa.array([], pa.int64())}
    assert [part.read_bytes() for part in write(tmp_path, nothing, nothing)] == [b""]
    assert read(tmp_path, {"a": pa.int64()}) == {"a": []}


def test_deflate_is_a_zlib_stream(tmp_path):
    [part] = write(tmp_path, {"a": [1]}, codec="deflate")
    assert part.suffix == ".deflate"
    assert unframe(zlib.decompress(part.read_bytes())) == [example({"a": [1]})]


def test_narrowing_is_told_once_by_the_driver(tmp_path, capsys):
    parts = write(tmp_path, {"a": [0.1], "b": [0.5]}, {"a": [0.2], "b": [0.5]})
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("tfrkit: feature 'a': values are narrowed to float32")
    assert read_example(*unframe(parts[0].read_bytes()))["b"] == [0.5]


@pytest.mark.parametrize(
    ("values", "options"),
    [([1.0, 1e300], {}), ([[1], [None]], {}), ([b"", None], {"recordType": "ByteArray"})],
)
def test_row_that_cannot_be_a_record_is_named(tmp_path, values, options):
    with pytest.raises(tfrkit.Error, match="row 1 of a partition"):
        write(tmp_path, {"a": values}, **options)
