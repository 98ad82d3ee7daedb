"""TensorFlow Datasets and RLDS folders, without TensorFlow."""

from tfrkit.tfds._dataset import open
from tfrkit.tfds._example_spec import TensorInfo, to_example_spec
from tfrkit.tfds._features import ClassLabel, Image
from tfrkit.tfds._writer import Writer

__all__ = ["ClassLabel", "Image", "TensorInfo", "Writer", "open", "to_example_spec"]
