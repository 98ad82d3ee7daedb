import math

import numpy as np
import pytest
import tensorflow as tf

import tfrkit

from support import needs
from support.command import tfr
from support.examples import plain_row, plain_values

COMPRESSIONS = {"tfrecord": "", "gzip": "GZIP", "zlib": "ZLIB"}


def in_tensorflow(record_type):
    """Each corpus file of that type, with its payloads as TensorFlow reads them."""
    for row in needs.manifest():
        if row["record_type"] == record_type:
            records = tf.data.TFRecordDataset(str(row["path"]), COMPRESSIONS[row["container"]])
            yield row["path"], list(records.as_numpy_iterator())


def values(feature):
    kind = feature.WhichOneof("kind")
    dtype = {"int64_list": np.int64, "float_list": np.float32}.get(kind)
    found = kind and list(getattr(feature, kind).value)
    return plain_values(np.array(found, dtype) if dtype else found)


def same(ours, theirs):
    """Equal, with NaN equal to NaN."""
    if isinstance(ours, dict):
        return ours.keys() == theirs.keys() and all(same(ours[key], theirs[key]) for key in ours)
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    return ours == theirs or (math.isnan(ours) and math.isnan(theirs))


def test_every_example_in_the_corpus_decodes_as_in_tensorflow():
    files = list(in_tensorflow("Example"))
    assert len(files) > 15
    for path, payloads in files:
        dataset = tfrkit.open(path)
        assert list(dataset.payloads()) == payloads
        for row, payload in zip(dataset, payloads, strict=True):
            features = tf.train.Example.FromString(payload).features.feature
            assert same(plain_row(row), {key: values(each) for key, each in features.items()}), path


def test_every_sequence_example_in_the_corpus_decodes_as_in_tensorflow():
    files = list(in_tensorflow("SequenceExample"))
    assert len(files) == 3
    for path, payloads in files:
        for row, payload in zip(tfrkit.open(path), payloads, strict=True):
            message = tf.train.SequenceExample.FromString(payload)
            context, lists = message.context.feature, message.feature_lists.feature_list
            assert same(plain_row(row["context"]), {key: values(context[key]) for key in context})
            assert same(
                {key: list(map(plain_values, each)) for key, each in row["feature_lists"].items()},
                {key: list(map(values, lists[key].feature)) for key in lists},
            )


@pytest.mark.parametrize("compression", COMPRESSIONS.values())
def test_what_tensorflow_writes_is_printed(tmp_path, compression):
    with tf.io.TFRecordWriter(str(tmp_path / "data"), compression) as writer:
        for number in range(3):
            example = tf.train.Example()
            example.features.feature["a"].float_list.value.append(number / 10)
            writer.write(example.SerializeToString())
    assert tfr("-f", tmp_path / "data").out == '{"a":[0.0]}\n{"a":[0.1]}\n{"a":[0.2]}\n'
