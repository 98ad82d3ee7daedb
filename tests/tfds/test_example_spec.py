import numpy as np
import pytest

import tfrkit
from tfrkit import FixedLenFeature, FixedLenSequenceFeature
from tfrkit.tfds import TensorInfo, to_example_spec


def test_nested_dict_gives_a_spec_for_each_branch():
    lengths = FixedLenSequenceFeature((), np.int64, allow_missing=True)
    infos = {
        "fixed": TensorInfo((2, 3), bool, default_value=1),
        "inner": {"open": TensorInfo((2, None, 3), "float64")},
        "ragged": TensorInfo((None, None, None, 4), str, b"?", sequence_rank=3),
    }
    assert to_example_spec(infos) == {
        "fixed": FixedLenFeature((2, 3), np.int64, 1),
        "inner": {"open": FixedLenSequenceFeature((2, 3), np.float32, allow_missing=True)},
        "ragged": {
            "ragged_row_lengths_0": lengths,
            "ragged_row_lengths_1": lengths,
            "ragged_flat_values": FixedLenSequenceFeature((4,), bytes, True, b"?"),
        },
    }


@pytest.mark.parametrize(
    "info", [TensorInfo((None, None), np.int32, sequence_rank=1), TensorInfo((), np.complex64)]
)
def test_tensor_that_tfds_cannot_store_is_named_in_an_error_of_both_kinds(info):
    with pytest.raises(NotImplementedError, match=r"^a: b: ") as caught:
        to_example_spec({"a": {"b": info}})
    assert isinstance(caught.value, tfrkit.Error)
