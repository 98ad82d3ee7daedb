"""What a release wrote opens whole in every later one. Never write these files again."""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import tfrkit

from support import needs
from support.command import tfr
from support.examples import Empty, read_example, read_sequence_example
from support.numbered import ids
from support.records import unframe, write_bytes
from support.tfds import plain

FIRST = Path(__file__).with_name("stored") / "1"
SECOND = FIRST.with_name("2")
EXAMPLES = [
    {
        "i": [1, -2],
        "f": [0.10000000149011612, float("inf")],
        "b": [b"\xff\x00\x83"],
        "t": [b"text"],
        "s": None,
    },
    {"i": Empty("int64"), "f": [2.5], "t": [b"/wCD"]},
    {"i": None, "t": ["é".encode()], "s": None},
]
SEQUENCES = [({"a": [1]}, {"a": [[1.5], None, Empty("float")], "e": []})]
each_format = pytest.mark.parametrize(
    "suffix", ["tfrecord", "tfrecord.gz", "parquet", "arrow", "jsonl"]
)


def payloads(name):
    result = tfr("convert", FIRST / name, "--to", "tfrecord", "-o", "-")
    assert result.status == 0
    return unframe(result.data)


@each_format
def test_examples_open(suffix):
    assert list(map(read_example, payloads(f"examples.{suffix}"))) == EXAMPLES


@each_format
def test_sequence_examples_open(suffix):
    assert list(map(read_sequence_example, payloads(f"sequences.{suffix}"))) == SEQUENCES


def test_csv_opens():
    assert list(map(read_example, payloads("text.csv"))) == [{"t": row["t"]} for row in EXAMPLES]


def test_index_is_not_stale():
    assert (FIRST / "examples.tfrecord.idx").exists()
    assert tfrkit.verify(FIRST / "examples.tfrecord").faults == ()


def test_schema_file_opens():
    schema, data = FIRST / "examples.schema.json", FIRST / "examples.tfrecord"
    result = tfr("sql", "--schema", schema, "SELECT t FROM records", data)
    assert result.lines == [{"t": "text"}, {"t": "/wCD"}, {"t": "é"}]


def test_gzip_index_is_used():
    rows = tfrkit.open(SECOND / "numbered.tfrecord.gz").indexed()
    assert ids([rows[0], rows[400], rows[-1]]) == [0, 400, 699]
    assert tfrkit.verify(SECOND / "numbered.tfrecord.gz").faults == ()


@pytest.mark.filterwarnings("error")
def test_step_index_is_used(monkeypatch):
    monkeypatch.delattr("tfrkit.tfds._stored.index_steps")
    step = tfrkit.tfds.open(SECOND / "robot").steps()[4]
    assert (step["action"].tolist(), step["observation"]["image"].max()) == ([1, 1], 11)


def test_array_record_opens(tmp_path):
    """It is kept packed, since nearly all of it is padding."""
    needs.module("array_record.python.array_record_module")
    data = gzip.decompress((SECOND / "numbered.array_record.gz").read_bytes())
    assert ids(tfrkit.open(write_bytes(tmp_path / "file", data))) == list(range(30))


def test_tfds_folder_opens_with_what_it_keeps_for_lerobot(tmp_path):
    (episode,) = tfrkit.tfds.open(SECOND / "tfds")
    assert plain(episode["steps"]["grip"]) == [1, 0]
    assert tfrkit.verify(SECOND / "tfds").faults == ()
    tfrkit.convert(SECOND / "tfds", tmp_path / "out", to="lerobot")
    info = json.loads((tmp_path / "out/meta/info.json").read_text())
    assert (info["fps"], info["features"]["grip"]["dtype"]) == (5, "int64")


def test_older_lerobot_layout_opens():
    dataset = tfrkit.tfds.open(SECOND / "lerobot-v2.1")
    assert (dataset.class_names, dataset[0]["place"]) == (
        {"steps/grip": ["open", "shut"]},
        b"bench",
    )
    assert dataset[0]["steps"]["words"].tolist() == [[b"a", b"b"], [b"c", b"d"]]


@pytest.mark.parametrize("version", [1, 2])
def test_stream_resumes_from_its_state(version):
    streams, path = needs.module("tfrkit.torch"), SECOND / "numbered.tfrecord"
    rows = tfrkit.open(path).indexed()
    sources = {"files": path, "indexed": rows, "mix": [(path, 2), (rows, 1)]}
    for line in (SECOND / f"states-{version}.jsonl").read_text().splitlines():
        saved = json.loads(line)
        options = {"shuffle": True, "shuffle_buffer": 400, "seed": 3, "world_size": 2}
        stream = streams.RecordStream(sources[saved["source"]], rank=saved["rank"], **options)
        stream.load_state_dict(saved["state"])
        assert ids(stream) == saved["rest"]


def unpickled(name):
    """From the first release. Those that name a folder are text, so that it can be changed."""
    text = (SECOND / f"pickles/{name}.pickle").read_bytes()
    return pickle.loads(text.replace(b"{FOLDER}", str(SECOND).encode("raw-unicode-escape")))


# They name the modules of NumPy 2.
needs_numpy_2 = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.0.0", reason="NumPy 1")


@needs_numpy_2
def test_pickled_records_load():
    dataset, rows, schema, spec, report = unpickled("records")
    assert ids(dataset) == ids(dataset.parse(spec, 7)) == [0, 1, 2, 3, 4, *ids(rows)]
    assert (schema.records, report.records, len(rows)) == (30, 30, 25)
    assert unpickled("batch")["text"].to_list() == [[[b""]], [[b"xxxxxxx"]]]


@needs_numpy_2
def test_pickled_episodes_load():
    select = ["steps/action", "steps/observation"]
    now = tfrkit.tfds.open(SECOND / "robot", select=select, decode=False)
    fresh = now, now[1:], now.steps(), now.windows(2, stride=2, pad=True)
    for old, new in zip(unpickled("episodes"), fresh, strict=True):
        assert plain([*old, old[-1]]) == plain([*new, new[-1]])


@needs_numpy_2
def test_pickled_stream_loads():
    needs.module("torch")
    assert ids(unpickled("stream")) == list(range(30))
