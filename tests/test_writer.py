import gc
import gzip
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given

import tfrkit

from support import needs, posix, strategies
from support.command import tfr
from support.examples import Empty, example, read_example, read_sequence_example
from support.records import frame, unframe, write_records
from support.shards import shard_payloads, small_disk


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def rows_in(path):
    return [read_example(payload) for payload in unframe(path.read_bytes())]


def write(path, rows, **options):
    with tfrkit.Writer(path, **options) as writer:
        for row in rows:
            writer.write(row)
    return path


def test_values_of_every_form_become_features(out):
    row = {
        "int": 3,
        "flag": True,
        "float": 0.5,
        "text": "é",
        "list": [1, -2],
        "grid": np.asfortranarray(np.arange(4, dtype=np.uint8).reshape(2, 2)),
        "none": None,
        "empty": np.zeros(0, np.float32),
        "image": {"size": {"width": np.int32(7)}},
    }
    assert rows_in(write(out, [row])) == [
        {
            "int": [3],
            "flag": [1],
            "float": [0.5],
            "text": ["é".encode()],
            "list": [1, -2],
            "grid": [0, 1, 2, 3],
            "none": None,
            "empty": Empty("float"),
            "image/size/width": [7],
        }
    ]


# An empty bytes list is read as a plain [], which has no kind to write.
@given(strategies.rows.filter(lambda row: Empty("bytes") not in row.values()))
def test_a_row_that_was_read_is_written_back_equal(tmp_path_factory, row):
    folder = tmp_path_factory.mktemp("again")
    source = write_records(folder / "in", [example(row)])
    assert rows_in(write(folder / "out", tfrkit.open(source))) == [row]


def test_bytes_stay_whole_and_apart_from_their_base64(out):
    values = [b"\xff\x00\x83", "/wCD", b"ends\0\0", b""]
    expected = [b"\xff\x00\x83", b"/wCD", b"ends\0\0", b""]
    assert rows_in(write(out, [{"a": values}, {"a": np.array(values, object)}])) == [
        {"a": expected},
        {"a": expected},
    ]


def test_sequence_examples_have_context_and_steps(out):
    row = {"context": {"id": 1}, "feature_lists": {"xy": np.ones((2, 2), "f"), "w": ["a", None]}}
    (payload,) = unframe(write(out, [row], record="sequence_example").read_bytes())
    lists = {"xy": [[1.0, 1.0], [1.0, 1.0]], "w": [[b"a"], None]}
    assert read_sequence_example(payload) == ({"id": [1]}, lists)


def test_later_ints_and_empty_lists_take_the_features_kind(out):
    rows = rows_in(write(out, [{"a": 0.5}, {"a": 2}, {"a": []}]))
    assert rows == [{"a": [0.5]}, {"a": [2.0]}, {"a": Empty("float")}]
    assert isinstance(rows[1]["a"][0], float)


def test_narrowing_is_told_once_a_feature_however_it_is_written(out):
    with pytest.warns(tfrkit.LossWarning) as told, tfrkit.Writer(out) as writer:
        for _ in range(3):
            writer.write({"a": 0.1, "b": np.array([1 / 3]), "exact": np.array([0.5, np.nan])})
            writer.write_batch(pa.record_batch({"a": [0.1], "c": [0.1]}))
    assert sorted(str(each.message).split("'")[1] for each in told) == ["a", "b", "c"]


@pytest.mark.parametrize(
    "bad",
    [
        {"new": 2**63},
        {"new": np.array([2**63], np.uint64)},
        {"new": [1, "one"]},
        {"new": []},
        {"new": object},
        {"new": 1e300},
        {"int": 0.5},
        {"int": "one"},
    ],
    ids=str,
)
def test_a_bad_row_is_named_and_changes_nothing(out, bad):
    with tfrkit.Writer(out) as writer:
        writer.write_payload(b"")
        writer.write({"int": 1})
        with pytest.raises(tfrkit.Error, match=rf"record 2: .*'{next(iter(bad))}'") as caught:
            writer.write({"other": 1} | bad)
        writer.write({"int": 2, "other": "text"})
    assert caught.value.record == 2
    assert rows_in(out) == [{}, {"int": [1]}, {"int": [2], "other": [b"text"]}]


def test_rows_batches_and_payloads_keep_their_order(out):
    buffer = bytearray(example({"a": [1]}))
    with tfrkit.Writer(out) as writer:
        writer.write({"a": 0})
        writer.write_payload(buffer)
        buffer[-1] = 99
        writer.write_batch(pa.table({"a": pa.chunked_array([[2], [3]])}))
        writer.write_payload(example({"a": [4]}))
        writer.write({"a": 5})
    assert rows_in(out) == [{"a": [number]} for number in range(6)]


def test_a_dataset_is_a_batch_stream(out, taxi):
    with tfrkit.Writer(out) as writer:
        writer.write_batch(tfrkit.open(taxi))
    assert rows_in(out) == rows_in(taxi)


def test_a_bad_batch_names_its_row(out):
    with tfrkit.Writer(out) as writer:
        writer.write({"b": 1})
        with pytest.raises(tfrkit.Error, match="record 2: .*'a'"):
            writer.write_batch(pa.record_batch({"a": pa.array([1, 2**63], pa.uint64())}))
    assert rows_in(out) == [{"b": [1]}]


def test_a_table_that_fails_half_way_cannot_be_committed(out):
    writer = tfrkit.Writer(out)
    with pytest.raises(tfrkit.Error, match="record 1"):
        writer.write_batch(pa.table({"a": pa.chunked_array([[1], [2**63]], pa.uint64())}))
    with pytest.raises(tfrkit.Error, match="nothing was saved"):
        writer.close()
    assert list(out.parent.iterdir()) == []


def test_key_order_and_process_do_not_change_the_bytes(tmp_path):
    rows = "[{'a': n, 'b': str(n) * 9} for n in range(20_000)]"
    script = f"import tfrkit\nwith tfrkit.Writer('1.gz') as w:\n for r in {rows}: w.write(r)"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    ours = write(tmp_path / "2.gz", ({"b": str(n) * 9, "a": n} for n in range(20_000)))
    assert ours.read_bytes() == (tmp_path / "1.gz").read_bytes()
    assert len(unframe(gzip.decompress(ours.read_bytes()))) == 20_000


def test_a_shard_set_is_dealt_round_robin(tmp_path):
    write(tmp_path / "x@2.tfrecord", ({"a": n} for n in range(3)))
    assert rows_in(tmp_path / "x-00000-of-00002.tfrecord") == [{"a": [0]}, {"a": [2]}]
    assert rows_in(tmp_path / "x-00001-of-00002.tfrecord") == [{"a": [1]}]


def test_a_size_limit_replaces_the_whole_old_set(tmp_path):
    write(tmp_path / "x@5", [{"a": 1}])
    with tfrkit.Writer(tmp_path / "x", record="raw", max_shard_size="1K", overwrite=True) as writer:
        for _ in range(3):
            writer.write_payload(bytes(496))
    sizes = {path.name: path.stat().st_size for path in tmp_path.iterdir()}
    assert sizes == {"x-00000-of-00002": 1024, "x-00001-of-00002": 512}


def test_threads_may_share_a_writer(out):
    with tfrkit.Writer(out, compression="gzip") as writer, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: writer.write({"n": n, "pad": bytes(9999)}), range(1000)))
    rows = map(read_example, unframe(gzip.decompress(out.read_bytes())))
    assert sorted(row["n"][0] for row in rows) == list(range(1000))


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("x", {"record": "event"}, "record must be"),
        ("x", {"compression": "zstd"}, "compression must be"),
        ("x", {"max_shard_size": 0}, "max_shard_size must be"),
        ("x@2", {"max_shard_size": "1M"}, "not both"),
    ],
)
def test_wrong_options_leave_nothing(tmp_path, name, options, cause):
    with pytest.raises(tfrkit.Error, match=cause):
        tfrkit.Writer(tmp_path / "new" / name, **options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("method", "value"), [("write_payload", "text"), ("write_payload", 5), ("write_batch", {})]
)
def test_a_wrong_type_of_argument_is_refused(out, method, value):
    with tfrkit.Writer(out) as writer, pytest.raises(tfrkit.Error, match=type(value).__name__):
        getattr(writer, method)(value)


def test_a_closed_writer_takes_no_more(out):
    with tfrkit.Writer(out) as writer:
        writer.close()
    with pytest.raises(tfrkit.Error, match="closed"):
        writer.write({})
    assert out.read_bytes() == b""


def test_an_existing_file_needs_overwrite(out):
    write_records(out, [b"old"])
    with pytest.raises(tfrkit.Error, match="overwrite=True"):
        tfrkit.Writer(out)


def test_an_exception_leaves_what_was_there(out):
    write_records(out, [b"old"])
    with pytest.raises(KeyboardInterrupt), tfrkit.Writer(out, overwrite=True) as writer:
        writer.write_payload(bytes(3 << 20))
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in out.parent.iterdir()] == [frame(b"old")]


def test_a_forgotten_writer_says_so_and_leaves_nothing(out):
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        tfrkit.Writer(out).write({"a": 1})
        gc.collect()
    assert "never closed" in str(told[0].message)
    assert list(out.parent.iterdir()) == []


def test_a_kill_leaves_the_old_set(tmp_path):
    write(tmp_path / "x@2", [{"a": 1}, {"a": 2}])
    script = """if True:
        import tfrkit
        with tfrkit.Writer("x@3", overwrite=True) as writer:
            for _ in range(9):
                writer.write_payload(bytes(1 << 20))
            print(flush=True)
            input()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as process:
        assert process.stdout.readline().isspace()
        process.kill()
    assert shard_payloads(tmp_path) == [[example({"a": [1]})], [example({"a": [2]})]]
    assert tfr("count", tmp_path).out == "2\n"


@posix.limits
def test_a_full_disk_cannot_be_committed_even_if_the_error_is_caught(out):
    write_records(out, [b"old"])
    script = """if True:
        import tfrkit
        with tfrkit.Writer("out", overwrite=True) as writer:
            try:
                writer.write_payload(bytes(2 << 20))
            except OSError as error:
                print(error)
    """
    command = [sys.executable, "-B", "-c", script]
    done = subprocess.run(command, cwd=out.parent, preexec_fn=small_disk, capture_output=True)
    assert done.stdout == b"out: file too large.\n"
    assert b"nothing was saved" in done.stderr
    assert [path.read_bytes() for path in out.parent.iterdir()] == [frame(b"old")]


@pytest.mark.parametrize("values", [[1, "x"], [2**70], [1j]])
def test_a_frame_that_arrow_cannot_hold_is_refused(tmp_path, values):
    frame = needs.module("pandas").DataFrame({"a": values})
    with tfrkit.Writer(tmp_path / "out") as writer, pytest.raises(tfrkit.Error, match="DataFrame"):
        writer.write_batch(frame)


def test_pixels_are_stored_as_integers_with_one_pointer_to_the_tfds_writer(tmp_path):
    row = {"steps": {"image": np.ones((2, 4, 4, 3), np.uint8)}}
    with (
        pytest.warns(UserWarning, match="'steps/image'.*tfrkit.tfds.Writer") as told,
        tfrkit.Writer(tmp_path / "out") as writer,
    ):
        writer.write(row)
        writer.write(row)
    assert len(told) == 1
    assert [each["steps/image"].tolist() for each in tfrkit.open(tmp_path / "out")] == [
        [1] * 96
    ] * 2
