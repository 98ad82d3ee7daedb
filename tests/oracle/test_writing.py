"""TensorFlow reads all that we write."""

import numpy as np
import pyarrow as pa
import pytest
import tensorflow as tf
import tensorflow_datasets as tfds

import tfrkit

from support import needs
from support.records import write_records
from support.shards import invert, numbered

MODES = {"none": "", "gzip": "GZIP", "zlib": "ZLIB"}
MESSAGES = {
    "Example": ("example", tf.train.Example),
    "SequenceExample": ("sequence_example", tf.train.SequenceExample),
}
every_compression = pytest.mark.parametrize("compression", MODES)


def read(paths, compression="none"):
    dataset = tf.data.TFRecordDataset(sorted(map(str, paths)), MODES[compression])
    return [payload for batch in dataset.batch(1000).as_numpy_iterator() for payload in batch]


@every_compression
@pytest.mark.parametrize(
    ("name", "options"), [("x", {}), ("x@9", {}), ("x", {"max_shard_size": 150})]
)
def test_parse_example_reads_rows_and_batches(tmp_path, compression, name, options):
    rows = [{"i": [-n, 2**62], "f": [n / 2], "b": [b"\xff\0" * n]} for n in range(6)]
    with tfrkit.Writer(tmp_path / name, compression=compression, **options) as writer:
        for row in rows[:3]:
            writer.write(row | {"none": None, "empty": np.zeros(0, np.int64)})
        writer.write_batch(pa.RecordBatch.from_pylist(rows[3:]))
    kinds = {"i": tf.int64, "f": tf.float32, "b": tf.string, "none": tf.int64, "empty": tf.int64}
    spec = {key: tf.io.RaggedFeature(kind) for key, kind in kinds.items()}
    parsed = tf.io.parse_example(read(tmp_path.iterdir(), compression), spec)
    for key in spec:
        assert parsed[key].to_list() == [row.get(key, []) for row in rows]


def test_parse_sequence_example_reads_steps(tmp_path):
    steps = np.arange(6, dtype=np.float32).reshape(3, 2)
    with tfrkit.Writer(tmp_path / "x", record="sequence_example") as writer:
        writer.write({"context": {"id": 4}, "feature_lists": {"xy": steps}})
    context, lists = tf.io.parse_single_sequence_example(
        read([tmp_path / "x"])[0],
        {"id": tf.io.FixedLenFeature([], tf.int64)},
        {"xy": tf.io.FixedLenSequenceFeature([2], tf.float32)},
    )
    assert (context["id"], lists["xy"].numpy().tolist()) == (4, steps.tolist())


@pytest.mark.parametrize("through", ["rows", "arrow"])
def test_corpus_files_are_written_back_as_equal_messages(tmp_path, through):
    files = [row for row in needs.manifest() if row["record_type"] in MESSAGES]
    assert len(files) > 10
    for file in files:
        record, message = MESSAGES[file["record_type"]]
        dataset = tfrkit.open(file["path"], record=record)
        with tfrkit.Writer(tmp_path / "x", record=record, overwrite=True) as writer:
            if through == "arrow":
                writer.write_batch(dataset)
            else:
                for row in dataset:
                    writer.write(row)
        compression = file["container"].replace("tfrecord", "none")
        before, after = (
            [message.FromString(data).SerializeToString(deterministic=True) for data in payloads]
            for payloads in (read([file["path"]], compression), read([tmp_path / "x"]))
        )
        assert before == after, file["path"]


@every_compression
@pytest.mark.filterwarnings("ignore::tfrkit.DamageWarning")
def test_repaired_and_resharded_files_are_read(tmp_path, compression):
    records = numbered(5000)
    source = invert(write_records(tmp_path / "in", records), 20)
    repaired = tfrkit.repair(source, tmp_path / "r", compression=compression).paths
    assert read(repaired, compression) == records[1:]
    options = {"shuffle": True, "memory": "64K", "compression": compression}
    shuffled = tfrkit.reshard(repaired, tmp_path / "s@3", **options).paths
    assert sorted(read(shuffled, compression)) == records[1:]


@pytest.mark.filterwarnings("ignore::tfrkit.DamageWarning")
def test_tfds_opens_a_repaired_folder(tmp_path, corpus):
    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    tfrkit.repair(corpus / "tfds/para_crawl/ende/1.2.0", tmp_path / "copy")
    whole = tfds.builder_from_directory(tmp_path / "copy").info.splits["train"].num_examples
    invert(tmp_path / "copy/para_crawl-train.tfrecord-00000-of-00001", 20)
    tfrkit.repair(tmp_path / "copy", tmp_path / "out")
    builder = tfds.builder_from_directory(tmp_path / "out")
    assert builder.info.splits["train"].num_examples == whole - 1
    assert len(list(builder.as_dataset("train"))) == whole - 1
