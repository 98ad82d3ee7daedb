import gzip
import json
import shutil
import zlib

import pytest

import tfrkit

from support import command
from support.in_process import tfr
from support.records import frame, unframe, write_bytes, write_records
from support.shards import invert, numbered, shard_payloads, write_splits

RECORDS = numbered(10)
SIZE = len(frame(RECORDS[0]))
SAVED = RECORDS[:3] + RECORDS[4:]


def damaged(path):
    return invert(write_records(path, RECORDS), 3 * SIZE + 20)


def test_only_the_damaged_record_is_lost(tmp_path, taxi):
    path = invert(shutil.copyfile(taxi, tmp_path / "taxi"), 1_008_311)
    before = path.read_bytes()
    result = tfr("repair", path, "-o", tmp_path / "out")
    assert result.status == 3
    assert "record 1,880 at byte 1,007,915: checksum mismatch (481 bytes lost)" in result.out
    assert result.err == "tfr: 481 bytes lost in 1 place.\n"
    assert (tmp_path / "out").read_bytes() == before[:1_007_915] + before[1_007_915 + 481 :]
    assert path.read_bytes() == before


def test_a_sound_file_is_copied_whatever_its_payloads(tmp_path):
    path = write_records(tmp_path / "a", [b"", b"\xff", *RECORDS])
    assert tfr("repair", path, "-o", tmp_path / "b").status == 0
    assert (tmp_path / "b").read_bytes() == path.read_bytes()


def test_the_library_warns_and_reports(tmp_path):
    with pytest.warns(tfrkit.DamageWarning):
        report = tfrkit.repair(damaged(tmp_path / "a"), tmp_path / "b.gz")
    assert (report.paths, report.records, report.bytes_lost) == (
        (f"{tmp_path.as_posix()}/b.gz",),
        9,
        SIZE,
    )
    assert [(fault.record, fault.offset) for fault in report.faults] == [(3, 3 * SIZE)]
    assert unframe(gzip.decompress((tmp_path / "b.gz").read_bytes())) == SAVED


def test_every_lost_range_is_listed(tmp_path):
    path = write_records(tmp_path / "a", numbered(100))
    for record in range(0, 100, 2):
        invert(path, record * SIZE + 20)
    assert tfr("repair", path, "-o", tmp_path / "b").out.count("checksum mismatch") == 50


def test_a_folder_is_mirrored_with_its_names_and_compression(tmp_path):
    source, out = tmp_path / "in", tmp_path / "out.tfrecord"
    write_bytes(source / "a", b"<html>Not found</html>")
    write_bytes(source / "b/zipped", gzip.compress(frame(*RECORDS)))
    damaged(source / "c.gz")
    write_bytes(source / "d", zlib.compress(frame(*RECORDS)))
    write_bytes(source / "e", bytes(100))
    assert tfr("repair", source, "-o", out).status == 3
    assert unframe(gzip.decompress((out / "b/zipped").read_bytes())) == RECORDS
    assert unframe(zlib.decompress((out / "d").read_bytes())) == RECORDS
    assert shard_payloads(out, "[ace]*") == [[], SAVED, []]
    assert tfr("verify", out).status == 0


@pytest.mark.parametrize(
    ("out", "pattern", "counts"),
    [("new", "new/x-*", [9, 10]), ("new.tfrecord", "new*", [19]), ("new@3", "new*", [7, 6, 6])],
)
def test_the_outputs_name_says_whether_several_files_are_merged(tmp_path, out, pattern, counts):
    damaged(tmp_path / "x-00000-of-00002")
    write_records(tmp_path / "x-00001-of-00002", RECORDS)
    assert command.tfr("repair", "x@2", "-o", out, cwd=tmp_path).status == 3
    assert list(map(len, shard_payloads(tmp_path, pattern))) == counts


def test_a_pipe_carries_only_records(tmp_path):
    result = command.tfr("repair", "-o", "-", stdin=damaged(tmp_path / "a").read_bytes())
    assert (result.status, unframe(result.data)) == (3, SAVED)
    assert "record 3" in result.err


def test_a_tfds_folder_keeps_its_metadata_with_true_counts(tmp_path):
    source = write_splits(tmp_path / "in")
    damaged(source / "d-train.tfrecord-00001-of-00002")
    write_records(source / "d-test.tfrecord-00000-of-00002", RECORDS[:2])
    (source / "label.labels.txt").write_text("cat\n")
    assert tfr("repair", source, "-o", tmp_path / "out").status == 3
    assert json.loads((tmp_path / "out/dataset_info.json").read_text())["splits"] == [
        {"name": "train", "shardLengths": ["10", "9"]},
        {"name": "test", "shardLengths": ["2", "5"]},
    ]
    assert (tmp_path / "out/label.labels.txt").read_text() == "cat\n"
    assert tfrkit.verify(tmp_path / "out").faults == ()


def test_sizes_in_the_metadata_are_counted_as_tfds_counts_them(tmp_path, corpus):
    source = shutil.copytree(
        corpus / "tfds/bridge_dataset/1.0.0", tmp_path / "in", copy_function=shutil.copyfile
    )
    info = (source / "dataset_info.json").read_text()
    (source / "dataset_info.json").write_text(info.replace('"numBytes": "', '"numBytes": "9'))
    tfrkit.repair(source, tmp_path / "out")
    assert json.loads((tmp_path / "out/dataset_info.json").read_text()) == json.loads(info)


def test_one_whole_split_can_be_repaired_but_no_slice(tmp_path):
    source = write_splits(tmp_path / "in")
    for split in ("train[:50%]", "test[1:]"):
        assert tfr("repair", source, "--split", split, "-o", tmp_path / "out").status == 2
    tfrkit.repair(source, tmp_path / "out", split="test")
    assert tfrkit.open(tmp_path / "out").count() == 10


@pytest.mark.parametrize("name", ["in", "in/a"])
def test_the_input_is_never_the_output(tmp_path, name):
    before = damaged(tmp_path / "in/a").read_bytes()
    result = command.tfr("repair", name, "-o", name, "--force", cwd=tmp_path)
    assert result.status == 2
    assert [path.read_bytes() for path in (tmp_path / "in").iterdir()] == [before]


def test_a_foreign_file_is_named_and_not_repaired(tmp_path):
    path = write_bytes(tmp_path / "a", b"<html>Not found</html>")
    result = tfr("repair", path, "-o", tmp_path / "b")
    assert (result.status, "HTML" in result.err) == (1, True)
    assert list(tmp_path.iterdir()) == [path]


def test_too_much_damage_saves_nothing(tmp_path):
    path = damaged(tmp_path / "a")
    assert tfr("repair", path, "-o", tmp_path / "b", "--max-damaged", "1%").status == 1
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("job", ["repair", "reshard"])
def test_delimited_files_are_refused(tmp_path, corpus, job):
    result = tfr(job, corpus / "paddle/data_bin_part", "-o", tmp_path / "b")
    assert (result.status, "Paddle" in result.err) == (2, True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("job", [tfrkit.repair, tfrkit.reshard])
@pytest.mark.parametrize("keywords", [{"select": "a"}, {"record": "event"}, {"check_crc": False}])
def test_keywords_about_payloads_are_refused(tmp_path, job, keywords):
    with pytest.raises(tfrkit.Error, match="does not take"):
        job(damaged(tmp_path / "a"), tmp_path / "b", **keywords)
