"""Files that TensorFlow and TFDS stored in their rarer ways."""

import random

import pytest
import tensorflow as tf
import tensorflow_datasets as tfds

import tfrkit

SMALL = [b"record %d " % number * 9 for number in range(9000)]
LARGE = [b"small", random.Random(0).randbytes(300_000) + bytes(900_000), b""]


@pytest.mark.parametrize("payloads", [SMALL, LARGE], ids=["small", "large"])
def test_snappy_file_gives_its_records(tmp_path, payloads):
    writer = tf.data.experimental.TFRecordWriter(str(tmp_path / "data"), "SNAPPY")
    writer.write(tf.data.Dataset.from_tensor_slices(payloads))
    assert tfrkit.verify(tmp_path / "data", record="raw").layouts[0].compression == "snappy"
    assert list(tfrkit.open(tmp_path / "data").payloads()) == payloads


def test_parquet_shards_give_their_examples(tmp_path):
    tfds.core.utils.gcs_utils._is_gcs_disabled = True

    class Toy(tfds.core.GeneratorBasedBuilder):
        VERSION = "1.0.0"

        def _info(self):
            features = tfds.features.FeaturesDict({"id": tfds.features.Scalar(tf.int32)})
            return tfds.core.DatasetInfo(builder=self, features=features, disable_shuffling=True)

        def _split_generators(self, _):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            # No more, since TFDS 4.9.10 leaves later examples out of a Parquet shard.
            return ((number, {"id": number}) for number in range(100))

    Toy(data_dir=tmp_path, file_format="parquet").download_and_prepare()
    dataset = tfrkit.tfds.open(tmp_path / "toy")
    assert [item["id"] for item in dataset] == list(range(100))
    assert dataset[73]["id"] == 73
