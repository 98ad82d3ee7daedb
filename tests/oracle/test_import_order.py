"""tfrkit and TensorFlow in one process. `.ci/stack` runs this beside older TensorFlow too."""

import importlib
import subprocess
import sys

import numpy as np
import pytest

CAMERAS = [f"image_{camera}" for camera in range(4)]


@pytest.mark.parametrize("first", ["tfrkit", "tensorflow"])
def test_either_may_come_first_and_both_read_the_same_values(corpus, first):
    folder = corpus / "tfds/bridge_dataset/1.0.0"
    done = subprocess.run([sys.executable, __file__, first, folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 1000


def leaves(value, path=""):
    if isinstance(value, dict):
        for name in sorted(value):
            yield from leaves(value[name], f"{path}/{name}")
    else:
        yield path, value.encode() if isinstance(value, str) else value


def read_with_tfrkit(folder):
    import tfrkit

    for split in ("train", "val"):
        for episode in tfrkit.tfds.open(folder, split):
            yield from leaves(episode["episode_metadata"])
        for step in tfrkit.tfds.open(folder, split).steps():
            yield from leaves(step)


def read_with_tensorflow(folder):
    import tensorflow as tf
    import tensorflow_datasets as tfds

    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    # TensorFlow's default for JPEG is an approximation.
    accurate = tfds.decode.make_decoder()(
        lambda file, _: tf.io.decode_jpeg(file, dct_method="INTEGER_ACCURATE")
    )
    decoders = {"steps": {"observation": {name: accurate() for name in CAMERAS}}}
    builder = tfds.builder_from_directory(folder)
    for split in ("train", "val"):
        episodes = list(tfds.as_numpy(builder.as_dataset(split, decoders=decoders)))
        for episode in episodes:
            yield from leaves(episode["episode_metadata"])
        for episode in episodes:
            for step in episode["steps"]:
                yield from leaves(step)


def compare(first, folder):
    """Returns the number of values. The first library has done its work before the second loads."""
    readers = {"tfrkit": read_with_tfrkit, "tensorflow": read_with_tensorflow}
    if first == "tfrkit":  # Reading TFDS alone would not load these.
        for name in ("google.protobuf.descriptor_pool", "ml_dtypes", "pyarrow"):
            importlib.import_module(name)
    earlier = list(readers.pop(first)(folder))
    [later] = readers.values()
    for (path, value), (other_path, other) in zip(earlier, later(folder), strict=True):
        assert path == other_path
        np.testing.assert_array_equal(value, other, path, strict=True)
    return len(earlier)


if __name__ == "__main__":
    print(compare(*sys.argv[1:]))
