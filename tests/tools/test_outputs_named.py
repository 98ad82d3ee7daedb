"""What an output's name and the flags make of it."""

import pytest

import tfrkit
from tfrkit._dataset.reader import Reader

from support import needs
from support.examples import write_examples
from support.in_process import tfr
from support.numbered import ids, payloads, write_numbered


@pytest.fixture
def source(tmp_path):
    return write_numbered(tmp_path / "in/data", range(10))


def in_array_record(path):
    return (
        needs.module("array_record.python.array_record_module")
        .ArrayRecordReader(str(path))
        .read_all()
    )


@pytest.mark.parametrize("job", ["convert", "reshard", "repair"])
@pytest.mark.parametrize("name", ["out.mp4", "out.PNG", "out@2.yaml", "out.tfrecord.zst"])
def test_records_never_get_the_suffix_of_another_format(source, tmp_path, job, name):
    result = tfr(job, source, "-o", tmp_path / name)
    assert (result.status, [each.name for each in tmp_path.iterdir()]) == (2, ["in"])


def test_reshard_writes_no_records_under_a_tables_name(source, tmp_path):
    assert tfr("reshard", source, "-o", tmp_path / "out.parquet").status == 2
    assert tfr("reshard", source, "-o", tmp_path / "out.parquet", "--to", "tfrecord").status == 0


def test_writer_warns_of_the_suffix_of_another_format(tmp_path):
    with pytest.warns(UserWarning, match="another format"):
        tfrkit.Writer(tmp_path / "out.mp4").close()


@pytest.mark.parametrize("job", [tfrkit.convert, tfrkit.reshard])
@pytest.mark.parametrize(("name", "to"), [("out@3.array_record", None), ("out@3", "array_record")])
def test_array_record_shards_open_in_their_library(source, tmp_path, job, name, to):
    needs.module("array_record")
    paths = job(source, tmp_path / name, to=to).paths
    assert list(map(in_array_record, paths)) == [
        payloads(range(4)),
        payloads(range(4, 7)),
        payloads(range(7, 10)),
    ]
    assert ids(tfrkit.open(tfrkit.reshard(paths, tmp_path / "back").paths)) == list(range(10))


def test_array_record_from_the_writer_is_a_grain_source(tmp_path):
    grain = needs.module("grain")
    with tfrkit.Writer(tmp_path / "out.array_record", max_shard_size=200) as writer:
        for payload in payloads(range(20)):
            writer.write_payload(payload)
    source = grain.sources.ArrayRecordDataSource(sorted(map(str, tmp_path.iterdir())))
    assert list(grain.MapDataset.source(source)) == payloads(range(20))


def test_array_record_takes_no_compression(source, tmp_path):
    for job in ("convert", "reshard"):
        assert (
            tfr(job, source, "-o", tmp_path / "a.array_record", "--compression", "gzip").status == 2
        )


@pytest.mark.parametrize("name", ["out", "out.jsonl", "out.parquet", "out.csv"])
def test_select_that_matches_nothing_leaves_no_output(source, tmp_path, name):
    result = tfr("convert", source, "-o", tmp_path / name, "--select", "typo", "--select", "other*")
    assert (result.status, (tmp_path / name).exists()) == (2, False)
    assert "'typo'" in result.err


@pytest.mark.parametrize("name", ["out", "out.jsonl"])
@pytest.mark.parametrize("row", [{"id": [0.5]}, {"id": [1], "new": [1]}])
def test_records_that_do_not_fit_the_schema_leave_no_output(source, tmp_path, name, row):
    other = write_examples(tmp_path / "other", [{"id": [1]}, row])
    with pytest.raises(tfrkit.Error, match="record 1"):
        tfrkit.convert(other, tmp_path / name, schema=tfrkit.open(source).schema())
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("name", ["out@2", "out@2.parquet"])
def test_input_that_changed_between_passes_leaves_no_output(source, tmp_path, monkeypatch, name):
    count = Reader.count

    def count_and_change(reader):
        counted = count(reader)
        source.write_bytes(source.read_bytes() * 2)
        return counted

    monkeypatch.setattr(Reader, "count", count_and_change)
    with pytest.raises(tfrkit.Error, match="changed"):
        tfrkit.convert(source, tmp_path / name)
    assert [each.name for each in tmp_path.iterdir()] == ["in"]
