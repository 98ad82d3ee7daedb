"""TensorFlow Datasets and RLDS folders, without TensorFlow."""

from tfrkit.tfds._dataset import open
from tfrkit.tfds._example_spec import TensorInfo, to_example_spec

__all__ = ["TensorInfo", "open", "to_example_spec"]
