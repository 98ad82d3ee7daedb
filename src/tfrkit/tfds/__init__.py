"""TensorFlow Datasets and RLDS folders, without TensorFlow."""
