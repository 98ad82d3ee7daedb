import gzip
import io
import os
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tfrkit

from support import needs
from support.command import tfr
from support.examples import example
from support.reading import flipped, skipping, until_error
from support.records import frame, header, masked_crc, varint, write_bytes, write_records

RECORDS = frame(*(example({"a": [number]}) for number in range(20)))


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def as_zip(buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("data", RECORDS)


def as_tar(buffer):
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        member = tarfile.TarInfo("data")
        member.size = len(RECORDS)
        archive.addfile(member, io.BytesIO(RECORDS))


def image(form):
    return written(lambda buffer: needs.module("PIL.Image").new("RGB", (4, 4)).save(buffer, form))


FOREIGN = {
    "Git LFS pointer": lambda: b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n",
    "HTML": lambda: b"\n<!DOCTYPE html><title>404</title>",
    "XML": lambda: b'<?xml version="1.0"?><Error/>',
    "zip": lambda: written(as_zip),
    "tar": lambda: written(as_tar),
    "gzip data, it is a tar": lambda: gzip.compress(written(as_tar)),
    "compressed twice": lambda: gzip.compress(gzip.compress(RECORDS)),
    "Parquet": lambda: written(lambda buffer: pq.write_table(pa.table({"a": [1]}), buffer)),
    **{form: lambda form=form: image(form) for form in ("PNG", "JPEG", "GIF", "BMP", "TIFF")},
    "zeros": lambda: bytes(4096),
    "text": lambda: b"a,b\n1,2\n",
    "JSON": lambda: b'{"a": 1}\n',
    "LZ4": lambda: pa.compress(RECORDS, "lz4", asbytes=True),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_foreign_file_is_named_for_what_it_is(tmp_path, name):
    write_bytes(tmp_path / "data.tfrecord", FOREIGN[name]())
    empty = write_records(tmp_path / "first", [b""])
    result = tfr("count", empty, "data.tfrecord", cwd=tmp_path)
    assert (result.status, result.out) == (1, "")
    assert name in result.err


def test_skipped_foreign_file_is_lost_whole(tmp_path):
    archive = written(as_tar)
    payloads, [fault] = skipping(write_bytes(tmp_path / "data", archive))
    assert (payloads, fault.offset, fault.length) == ([], 0, len(archive))


def test_job_folder_gives_its_shards_and_a_damaged_one_is_damage(tmp_path):
    for name in ("_SUCCESS", ".part-0.crc", "x.idx", "README.md"):
        write_bytes(tmp_path / name, b"companion")
    write_bytes(tmp_path / "part-0", RECORDS)
    assert tfr("count", tmp_path).out == "20\n"
    write_bytes(tmp_path / "part-1", flipped(RECORDS, 0))
    assert tfr("count", tmp_path).status == 1
    skipped = tfr("count", "--skip-damaged", tmp_path)
    assert (skipped.status, skipped.out) == (3, "39\n")


def test_missing_shard_and_empty_glob_exit_4(tmp_path):
    for index in (0, 1, 3):
        write_bytes(tmp_path / f"train-0000{index}-of-00004", RECORDS)
    for given in (tmp_path, tmp_path / "train@4"):
        result = tfr("count", given)
        assert (result.status, result.out) == (4, "")
        assert "train-00002-of-00004" in result.err
    assert tfr(tmp_path / "nothing-*").status == 4


def test_empty_shard_has_no_records_and_an_empty_payload_is_one(tmp_path):
    write_bytes(tmp_path / "a", b"")
    write_records(tmp_path / "b", [b"", example({"a": [1]})])
    assert tfr("-f", tmp_path).out == '{}\n{"a":[1]}\n'


def test_record_of_65_mib(tmp_path):
    blob = os.urandom(1 << 20) * 65
    path = write_records(tmp_path / "data", [example({"blob": [blob]}), example({"a": [1]})])
    first, second = tfrkit.open(path)
    assert (first["blob"] == [blob], second["a"].tolist()) == (True, [1])


def test_offsets_past_4_gib(tmp_path):
    size = 1 << 24
    footer = masked_crc(bytes(size))
    with open(tmp_path / "sparse", "wb") as file:
        for _ in range(257):
            file.write(header(size))
            file.seek(size, os.SEEK_CUR)
            file.write(footer)
        file.write(flipped(frame(b"last"), 13))
    with pytest.raises(tfrkit.Error) as caught:
        tfrkit.open(tmp_path / "sparse").count()
    assert (caught.value.record, caught.value.offset) == (257, 257 * (size + 16))


def test_delimited_messages_need_the_flag(tmp_path):
    payloads = [example({"a": [b"\x00" * size]}) for size in (0, 200, 3)]
    path = write_bytes(tmp_path / "data", b"".join(varint(len(each)) + each for each in payloads))
    assert "--container delimited" in tfr(path).err
    assert list(tfrkit.open(path, container="delimited").payloads()) == payloads


@pytest.mark.parametrize(
    ("tail", "cause"),
    [(varint(1 << 42) + b"x", "limit"), (b"\x09abc", "truncated"), (b"\x80" * 11, "not a varint")],
)
def test_fault_in_a_delimited_file_costs_the_rest(tmp_path, tail, cause):
    path = write_bytes(tmp_path / "data", b"\x02ab" + tail)
    seen, error = until_error(tfrkit.open(path, container="delimited").payloads())
    assert (seen, error.record, error.offset) == ([b"ab"], 1, 3)
    assert cause in str(error)
    assert skipping(path, container="delimited")[1][0].length == len(tail)


def test_bare_message_is_one_record(tmp_path):
    path = write_bytes(tmp_path / "data", gzip.compress(example({"a": [1]})))
    assert tfr("-f", "--container", "message", path).lines == [{"a": [1]}]


def test_count_matches_the_manifest():
    listed = [row for row in needs.manifest() if row["record_count"].isdigit()]
    files = [row for row in listed if row["container"] != "other"]
    assert len(files) > 20
    for row in files:
        assert tfr("count", row["path"]).out == f"{row['record_count']}\n", row["path"]
