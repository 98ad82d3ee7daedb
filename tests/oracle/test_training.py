"""Samples and statistics of the bridge episodes, against a tf.data pipeline as labs write it."""

import numpy as np
import pytest
import tensorflow as tf

import tfrkit

from support import needs

FRAME, ACTION = "steps/observation/image_0", "steps/action"
SPEC = {
    FRAME: tf.io.FixedLenSequenceFeature([], tf.string, allow_missing=True),
    ACTION: tf.io.FixedLenSequenceFeature([7], tf.float32, allow_missing=True),
}


@pytest.fixture(scope="module")
def folder():
    return needs.corpus() / "tfds/bridge_dataset/1.0.0"


@pytest.fixture(scope="module")
def episodes(folder):
    shards = [str(path) for path in folder.glob("*-train.tfrecord-*")]
    return tf.data.TFRecordDataset(shards).map(lambda data: tf.io.parse_single_example(data, SPEC))


def test_statistics_are_those_of_all_steps(folder, episodes):
    actions = np.concatenate([episode[ACTION] for episode in episodes])
    found = tfrkit.tfds.open(folder, "train").statistics(ACTION)
    assert found.count == len(actions)
    for name in ("mean", "std", "min", "max"):
        np.testing.assert_allclose(getattr(found, name), getattr(actions, name)(0), 1e-5, 1e-7)
    for share, cut in found.quantiles.items():
        np.testing.assert_allclose(cut, np.quantile(actions, share, axis=0), 1e-6)


@pytest.mark.parametrize("size", [(224, 224), (40, 48)])
def test_samples_are_those_of_tf_data(folder, episodes, size):
    def cut(episode):
        count = tf.shape(episode[FRAME])[0]
        times = tf.range(count)[:, None] + tf.range(-1, 7)
        actions = tf.gather(episode[ACTION], tf.clip_by_value(times, 0, count - 1))
        return episode[FRAME], actions, (times >= 0) & (times < count)

    def decode(frame, actions, mask):
        pixels = tf.io.decode_jpeg(frame, 3, dct_method="INTEGER_ACCURATE")
        pixels = tf.image.resize(pixels, size, "lanczos3", antialias=True)
        return tf.saturate_cast(tf.round(pixels), tf.uint8), actions, mask

    expected = list(episodes.map(cut).unbatch().map(decode).as_numpy_iterator())
    dataset = tfrkit.tfds.open(folder, "train", image_size=size)
    samples = dataset.samples({FRAME: 0, ACTION: range(-1, 7)})
    assert len(samples) == len(expected)
    for item, (pixels, actions, mask) in zip(samples[:], expected, strict=True):
        np.testing.assert_array_equal(item["action"], actions)
        np.testing.assert_array_equal(item["mask"]["action"], mask)
        assert np.abs(item["observation"]["image_0"].astype(int) - pixels).mean() < 0.5
