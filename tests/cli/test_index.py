import zlib

import tfrkit

from support import command
from support.in_process import tfr
from support.numbered import flip, ids, index_text, places, write_numbered, write_shards
from support.stores import s3

__all__ = ["s3"]


def names(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )


def test_index_is_hidden_beside_each_file(tmp_path):
    write_shards(tmp_path, [3, 0, 40])
    result = tfr("index", tmp_path)
    assert (result.status, result.out) == (0, "")
    for path in tmp_path.glob("part-*"):
        assert path.with_name(f".{path.name}.idx").read_text() == index_text(path)
    assert len(names(tmp_path)) == 6


def test_index_in_a_folder_is_found_by_index_dir(tmp_path):
    path = write_numbered(tmp_path / "data/deep/train@4", range(9))
    assert tfr("index", tmp_path / "data", "-o", tmp_path / "new").status == 0
    assert (tmp_path / "new/train@4.idx").read_text() == index_text(path)
    write_numbered(path, range(8))
    assert "stale" in tfr("--skip", 2, "--index-dir", tmp_path / "new", path).err


def test_files_of_one_name_keep_their_folders(tmp_path):
    write_numbered(tmp_path / "data/a/part", range(3))
    write_numbered(tmp_path / "data/b/part", range(3, 9))
    assert tfr("index", tmp_path / "data", "-o", tmp_path / "out").status == 0
    assert names(tmp_path / "out") == ["a/part.idx", "b/part.idx"]
    result = tfr("-f", "--skip", 8, "--index-dir", tmp_path / "out", tmp_path / "data")
    assert (result.lines[0]["id"], result.err) == ([8], "")
    clash = tfr("index", tmp_path / "data/*/part", "-o", tmp_path / "other")
    assert clash.status == 2
    assert "2 files are named part" in clash.err


def test_existing_index_needs_force(tmp_path):
    path = write_numbered(tmp_path / "data", range(3))
    tfr("index", path)
    write_numbered(path, range(5))
    assert tfr("index", path).status == 2
    assert tfr("index", "--force", path).status == 0
    assert (tmp_path / ".data.idx").read_text() == index_text(path)


def test_zlib_file_is_refused_before_anything_is_written(tmp_path):
    plain = write_numbered(tmp_path / "a", range(3))
    (tmp_path / "b").write_bytes(zlib.compress(plain.read_bytes()))
    result = tfr("index", tmp_path)
    assert (result.status, names(tmp_path)) == (2, ["a", "b"])
    assert "zlib" in result.err
    assert "tfr convert" in result.err


def test_pipe_is_refused(tmp_path):
    result = command.tfr("index", stdin=write_numbered(tmp_path / "a", range(3)).read_bytes())
    assert result.status == 2
    assert "pipe" in result.err


def test_damaged_file_gets_no_index(tmp_path):
    write_shards(tmp_path, [5, 5])
    flip(tmp_path / "part-0", places(tmp_path / "part-0")[3][0] + 14)
    stopped = tfr("index", tmp_path)
    assert (stopped.status, names(tmp_path)) == (1, ["part-0", "part-1"])
    assert "record 3" in stopped.err
    skipped = tfr("index", "--skip-damaged", tmp_path)
    assert (skipped.status, names(tmp_path)) == (3, [".part-1.idx", "part-0", "part-1"])


def test_index_in_a_bucket_serves_random_access(tmp_path, s3):
    path = write_numbered(tmp_path / "data", range(50))
    s3.put("set/data", path.read_bytes())
    assert tfr("index", s3.url("set")).status == 0
    assert s3.names() == ["set/.data.idx", "set/data"]
    assert s3.get("set/.data.idx").decode() == index_text(path)
    rows = tfrkit.open(s3.url("set")).indexed()
    assert ids(rows.__getitems__([49, 3, 4, 20])) == [49, 3, 4, 20]


def test_an_index_longer_than_is_printed_at_once_has_every_line(tmp_path):
    path = write_numbered(tmp_path / "part", range(2 * 65_536 + 1))
    assert tfr("index", path).status == 0
    assert (tmp_path / ".part.idx").read_text() == index_text(path)
